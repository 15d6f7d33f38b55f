"""Pick the winner of one model's grid."""

from typing import TYPE_CHECKING

from heldout.config.stages import Picking
from heldout.ensemble.grid import pick_winner
from heldout.ensemble.members import load_members
from heldout.ensemble.weights import Judge
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    samples = load_partition(job.input("samples"), job.input("assignment"), "validation", [])
    settings = job.settings(Picking)
    judge = Judge(str(settings.select.metric), samples.outcome, settings.select.threshold)
    members = load_members(job.inputs("members"), samples)
    grid = pick_winner(settings.candidates, members, judge, settings.select.weights)
    grid.save(job.output("grid"), job.provenance)
