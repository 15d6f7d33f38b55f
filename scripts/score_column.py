"""Store a column of the table as a member's predictions."""

from typing import TYPE_CHECKING

from heldout.config.stages import ScoringAColumn
from heldout.core.predictions import Identified
from heldout.ensemble.members import MemberKey, save_member
from heldout.models.column import column_predictions
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    samples = load_partition(job.input("samples"), job.input("assignment"), job.partition, [])
    predictions = column_predictions(job.settings(ScoringAColumn), job.inputs, job.partition)
    Identified(samples.ids, predictions, f"The column of {job.key.model}").check_values()
    save_member(
        job.output("predictions"), samples, MemberKey.of(job.key), predictions, job.provenance
    )
