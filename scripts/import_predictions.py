"""Check another tool's predictions, and store them as a member's."""

from typing import TYPE_CHECKING

from heldout.config.stages import Importing
from heldout.evaluation.ledger import load_opening
from heldout.predictions.imported import Columns, import_predictions
from heldout.predictions.members import save_member
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    assignment = job.input("assignment")
    samples = load_partition(job.input("samples"), assignment, job.partition, columns=[])
    settings = job.settings(Importing)
    columns = Columns(settings.id_column, settings.value_column)
    reference = f"the rows marked {job.partition!r} in {assignment}"
    predictions = import_predictions(job.input("given"), columns, samples, reference)
    for opening in job.inputs("opening"):
        load_opening(opening).require_same_files(job.read)
    save_member(job.output("predictions"), samples, job.key, predictions, job.provenance)
