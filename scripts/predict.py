"""Predict one set of rows with one member."""

from typing import TYPE_CHECKING

from heldout.config.stages import Predicting
from heldout.evaluation.ledger import load_opening
from heldout.learners.predicting import predict_checked
from heldout.predictions.members import save_member
from heldout.selection.grid import weights_to_use
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.settings(Predicting)
    samples = load_partition(job.input("samples"), job.input("assignment"), job.partition)
    files = weights_to_use(job.inputs("weights"), job.inputs("grid")), job.input("preprocessing")
    predictions = predict_checked(
        settings.kind, *files, samples.table, settings.device, job.threads
    )
    for opening in job.inputs("opening"):
        load_opening(opening).require_same_files(job.read)
    save_member(job.output("predictions"), samples, job.key, predictions, job.provenance)
