"""Give each member of a split its own file, from the predictions that it has already made."""

from typing import TYPE_CHECKING

from heldout.ensemble.grid import out_of_fold
from heldout.ensemble.members import of_one_split, save_member
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    samples = load_partition(job.input("samples"), job.input("assignment"), job.partition, [])
    for key, predictions, sources in (
        *out_of_fold(job.inputs("out_of_fold"), samples, job.inputs("grids")),
        *of_one_split(job.inputs("folds"), samples, job.key.split or 0),
    ):
        made = job.provenance_of(*sources, *job.inputs("opening"), job.input("assignment"))
        save_member(job.layout.predictions(job.partition, *key), samples, key, predictions, made)
