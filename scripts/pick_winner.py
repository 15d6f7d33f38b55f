"""Pick the winner of one model's grid."""

from typing import TYPE_CHECKING

from heldout.config.select import Select
from heldout.predictions.members import load_members
from heldout.selection.weights import Judge
from heldout.selection.winners import pick_winner
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    samples = load_partition(job.input("samples"), job.input("assignment"), "validation", [])
    select = Select(**job.settings["select"])
    judge = Judge(str(select.metric), samples.labels, select.threshold)
    members = load_members(job.inputs("members"), samples)
    pick_winner(job.settings["candidates"], members, judge).save(job.output("grid"), job.provenance)
