"""Pick the winner of one model's grid."""

from typing import TYPE_CHECKING

from heldout.config.stages import Picking
from heldout.ensemble.grid import out_of_fold, pick_winner
from heldout.ensemble.weights import Judge
from heldout.reading.metric_columns import load_for_metrics
from heldout.splits.assignment import partition_of
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.settings(Picking)
    everyone = load_for_metrics(job.input("samples"), settings)
    samples = partition_of(everyone, job.input("assignment"), "validation")
    metric = samples.schema.task.metric(str(settings.select.metric))
    judge = Judge(metric, samples.outcome, settings.select.threshold)
    members = {key: its for key, its, _ in out_of_fold(job.inputs("out_of_fold"), samples)}
    grid = pick_winner(settings.candidates, members, judge, settings.select.weights)
    grid.save(job.output("grid"), job.provenance)
