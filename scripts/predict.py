"""Predict a partition, or an external set, with one member."""

from typing import TYPE_CHECKING

from heldout.data.preprocessing import Preprocessing
from heldout.predictions import save_predictions
from heldout.splits.assignment import load_partition
from heldout.training.checkpoints import Checkpoint
from heldout.training.devices import set_up_device
from heldout.training.predicting import predict
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    preprocessing = Preprocessing.load(job.input("preprocessing"))
    samples = load_partition(
        job.input("samples"), job.input("assignment"), job.partition, list(preprocessing.features)
    )
    device = set_up_device(job.settings["device"], job.threads)
    predictions = predict(
        Checkpoint.load(job.input("checkpoint")), preprocessing, samples.table, device
    )
    member = {
        "split": int(job.wildcards["split"]),
        "model": job.wildcards["model"],
        "seed": int(job.wildcards["seed"]),
    }
    header = {"member": member, "provenance": job.provenance}
    save_predictions(job.output("predictions"), samples.ids, predictions, header)
