"""Apply the frozen choices to the members' predictions."""

from typing import TYPE_CHECKING

from heldout.ensemble.applying import frozen_ensemble
from heldout.ensemble.members import load_members
from heldout.ensemble.record import Choices, Selection
from heldout.ensemble.tables import save_ensemble
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    samples = load_partition(
        job.input("samples"), job.input("assignment"), job.partition, columns=[]
    )
    selections = [Selection.load(path) for path in job.inputs("selections")]
    ensemble = frozen_ensemble(selections, load_members(job.inputs("members"), samples))
    choices = Choices.load(job.input("choices"))
    save_ensemble(job.output("ensemble"), samples.ids, ensemble, choices, job.provenance)
