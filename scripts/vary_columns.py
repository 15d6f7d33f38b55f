"""Predict held-out rows with each leading column at each value of its grid."""

from typing import TYPE_CHECKING

from heldout.config.stages import PredictingCopies
from heldout.ensemble.members import save_by_split
from heldout.ensemble.predictor import Loader
from heldout.explain.dependence import Sweep
from heldout.explain.explanation import Explanation
from heldout.explain.rows import HeldOutRows
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.settings(PredictingCopies)
    rows = HeldOutRows.load(job.inputs, settings.split, job.partition)
    sweep = Sweep.of(rows, Explanation.load(job.input("ranked")))
    load = Loader(device=settings.device, threads=job.threads)
    tables = sweep.predicted_by(job.key, load, job.inputs)
    job.require_the_opened_files()
    save_by_split(job.output("predictions"), job.key, rows.samples, tables, job.provenance)
