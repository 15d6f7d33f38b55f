"""Train one network with one seed."""

from typing import TYPE_CHECKING

from heldout.config.models import network_of
from heldout.learners.network.devices import set_up_device
from heldout.learners.network.loading import load_rows
from heldout.learners.network.memory import explaining_memory
from heldout.learners.network.resuming import Resumer
from heldout.learners.network.training import train_member
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    model = network_of(job.settings["model"])
    train, validation = load_rows(model, job.inputs)
    device = set_up_device(model.train.device, job.threads)
    state = job.output("checkpoint").with_name("resume.pt")
    resumer = Resumer(state, job.fingerprint, snakemake.params.checkpoint_seconds)
    with explaining_memory(model.train.batch_size):
        trained = train_member(model, job.seed, train, validation, device, resumer)
    trained.save(job.output("checkpoint"), job.output("history"), job.output("run"), job.provenance)

resumer.discard()
