"""Combine the members' predictions, as model.json says."""

from typing import TYPE_CHECKING

from heldout.ensemble.members import load_members
from heldout.ensemble.predictor import Ensemble
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    samples = load_partition(
        job.input("samples"), job.input("assignment"), job.partition, columns=[]
    )
    ensemble = Ensemble.load(job.input("model"))
    predictions = ensemble.predictor.combine(load_members(job.inputs("members"), samples))
    ensemble.save_predictions(job.output("ensemble"), samples.ids, predictions, job.provenance)
