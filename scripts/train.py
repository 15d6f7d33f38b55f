"""Train one network with one seed."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from heldout.config.models import AnyNetwork, Torch
from heldout.data.prepared import load_prepared
from heldout.data.preprocessing import Preprocessing
from heldout.models.watching import imported_files
from heldout.splits.assignment import load_partition
from heldout.training.devices import explaining_memory, set_up_device
from heldout.training.member import train_member
from heldout.training.resuming import Resumer
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    model: AnyNetwork = TypeAdapter(AnyNetwork).validate_python(job.settings["model"])
    data = {name: load_prepared(job.input(name)) for name in ("train", "validation")}
    if isinstance(model, Torch) and model.dataset:
        preprocessing = Preprocessing.load(job.input("preprocessing"))
        for name, prepared in data.items():
            samples = load_partition(job.input("samples"), job.input("assignment"), name)
            data[name] = replace(prepared, rows=preprocessing.raw(samples.table))
    device = set_up_device(model.train.device, job.threads)
    state = job.output("checkpoint").with_name("resume.pt")
    resumer = Resumer(state, job.fingerprint, snakemake.params.checkpoint_seconds)
    with explaining_memory(model.train.batch_size):
        trained = train_member(
            model, int(job.wildcards["seed"]), device=device, resumer=resumer, **data
        )
    job.also_reads(*imported_files(model.files))
    trained.save(job.output("checkpoint"), job.output("history"), job.output("run"), job.provenance)

resumer.discard()
