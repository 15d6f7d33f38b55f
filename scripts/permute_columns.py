"""Predict held-out rows with each column permuted, with one model and seed in every split."""

from typing import TYPE_CHECKING

from heldout.config.stages import PredictingCopies
from heldout.ensemble.members import save_by_split
from heldout.ensemble.predictor import Loader
from heldout.explain.copies import ensembles_of, predict_copies
from heldout.explain.importance import permuted_columns
from heldout.explain.rows import HeldOutRows
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.settings(PredictingCopies)
    rows = HeldOutRows.load(job.inputs, settings.split, job.partition)
    predictors = [ensemble.predictor for ensemble in ensembles_of(rows, job.inputs)]
    load = Loader(device=settings.device, threads=job.threads)
    tables = predict_copies(job.key, load, predictors, rows, permuted_columns)
    job.require_the_opened_files()
    save_by_split(job.output("predictions"), job.key, rows.samples, tables, job.provenance)
