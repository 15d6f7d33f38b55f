"""Fit the preprocessing, and encode the training and validation rows."""

from typing import TYPE_CHECKING

from heldout.data.prepared import save_prepared, save_rows
from heldout.data.preprocessing import Preprocessing
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    files = job.input("samples"), job.input("assignment")
    samples = load_partition(*files, "train")
    preprocessing = Preprocessing.fit(samples)
    preprocessing.save(job.output("preprocessing"), job.provenance)
    for name in ("train", "validation"):
        if name == "validation":
            del samples  # One partition in memory at a time.
            samples = load_partition(*files, name)
        save_prepared(job.output(name), samples, preprocessing)
        if job.has_output(f"{name}_rows"):
            save_rows(job.output(f"{name}_rows"), samples, preprocessing)
