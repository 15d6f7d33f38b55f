"""Check another tool's predictions, and store them as a member's."""

from typing import TYPE_CHECKING

from heldout.evaluation.ledger import load_opening
from heldout.predictions.imported import Columns, import_predictions
from heldout.predictions.members import Member, save_member
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    assignment = job.input("assignment")
    samples = load_partition(job.input("samples"), assignment, job.partition, columns=[])
    columns = Columns(job.settings["id_column"], job.settings["value_column"])
    reference = f"the rows marked {job.partition!r} in {assignment}"
    predictions = import_predictions(job.input("given"), columns, samples, reference)
    for opening in job.inputs("opening"):
        load_opening(opening).require_same_files(job.read)
    member = Member(job.split, job.model, job.seed, predictions)
    save_member(job.output("predictions"), samples, member, job.provenance)
