"""Predict a partition, or an external set, with one member."""

from typing import TYPE_CHECKING

from heldout.data.preprocessing import Preprocessing
from heldout.evaluation.ledger import load_opening
from heldout.learners.member import predict_member
from heldout.predictions.members import Member, save_member
from heldout.selection.grid import weights_to_use
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    samples = load_partition(job.input("samples"), job.input("assignment"), job.partition)
    predictions = predict_member(
        weights_to_use(job.inputs("weights"), job.inputs("grid")),
        Preprocessing.load(job.input("preprocessing")),
        samples.table,
        job.settings["device"],
        job.threads,
    )
    for opening in job.inputs("opening"):
        load_opening(opening).require_same_files(job.read)
    member = Member(job.split, job.model, job.seed, predictions)
    save_member(job.output("predictions"), samples, member, job.provenance)
