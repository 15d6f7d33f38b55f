"""Store a member's out-of-fold predictions as its validation predictions."""

from typing import TYPE_CHECKING

from heldout.core.predictions import average
from heldout.ensemble.grid import shares_of
from heldout.ensemble.members import load_aligned, save_member
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    samples = load_partition(job.input("samples"), job.input("assignment"), "validation", [])
    shares = shares_of(job.inputs("out_of_fold"), job.inputs("grids"))
    each = [load_aligned(file, samples) for file in shares]
    predictions = average(each, list(shares.values()))
    save_member(job.output("predictions"), samples, job.key, predictions, job.provenance)
