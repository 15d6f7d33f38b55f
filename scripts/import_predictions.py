"""Check another tool's predictions, and store them as a member's."""

from typing import TYPE_CHECKING

from heldout.config.stages import Importing
from heldout.ensemble.members import MemberKey, save_member
from heldout.reading.predictions import Columns, import_predictions
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    assignment = job.input("assignment")
    samples = load_partition(job.input("samples"), assignment, job.partition, columns=[])
    settings = job.settings(Importing)
    columns = Columns(settings.id_column, settings.value_column)
    marked = "that have an inner_fold" if settings.is_out_of_fold else f"marked {job.partition!r}"
    reference = f"the rows {marked} in {assignment}"
    predictions = import_predictions(job.input("given"), columns, samples, reference)
    job.require_the_opened_files()
    save_member(
        job.output("predictions"), samples, MemberKey.of(job.key), predictions, job.provenance
    )
