"""Predict every split's test rows with one model and seed, for the record of a try."""

from typing import TYPE_CHECKING

from heldout.config.stages import Predicting
from heldout.core.samples import load_samples
from heldout.ensemble.members import save_by_split
from heldout.ensemble.predictor import Ensemble, Loader
from heldout.splits.assignment import Assignment
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    samples, tables = load_samples(job.input("samples")), {}
    load = Loader(device=job.settings(Predicting).device, threads=job.threads)
    for model, assignment in zip(job.inputs("models"), job.inputs("assignments"), strict=True):
        for member in Ensemble.load(model).predictor.pruned().members_of(job.key):
            rows = samples.where(Assignment.load(assignment, samples).rows("test"))
            tables[member.split] = member.predict(rows.table, load).to_table(rows.ids)
    save_by_split(job.output("predictions"), job.key, samples, tables, job.provenance)
