"""Train one member."""

from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from heldout.config.models import Model
from heldout.data.prepared import load_prepared
from heldout.training.devices import set_up_device
from heldout.training.member import train_member
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    model: Model = TypeAdapter(Model).validate_python(job.settings["model"])
    trained = train_member(
        model,
        seed=int(job.wildcards["seed"]),
        device=set_up_device(model.train.device, job.threads),
        train=load_prepared(job.input("train")),
        validation=load_prepared(job.input("validation")),
    )
    trained.save(job.output("checkpoint"), job.output("history"), job.output("run"), job.provenance)
