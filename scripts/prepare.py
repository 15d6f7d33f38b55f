"""Fit the preprocessing, and encode the training and validation rows."""

from typing import TYPE_CHECKING

from heldout.data.prepared import save_prepared
from heldout.data.preprocessing import Preprocessing
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    train, validation = (
        load_partition(job.input("samples"), job.input("assignment"), partition)
        for partition in ("train", "validation")
    )
    preprocessing = Preprocessing.fit(train)
    preprocessing.save(job.output("preprocessing"), job.provenance)
    save_prepared(job.output("train"), train, preprocessing)
    save_prepared(job.output("validation"), validation, preprocessing)
