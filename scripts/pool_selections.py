"""Make the choices for the mean of all splits."""

from typing import TYPE_CHECKING

from heldout.config.select import Select
from heldout.members import load_aligned
from heldout.selection.choosing import pool
from heldout.selection.record import Selection
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    validations = [
        load_partition(job.input("samples"), path, "validation", columns=[])
        for path in job.inputs("assignments")
    ]
    verdict = pool(
        Select(**job.settings["select"]),
        [Selection.load(path) for path in job.inputs("selections")],
        [validation.labels for validation in validations],
        list(map(load_aligned, job.inputs("ensembles"), validations)),
    )
    verdict.save(job.output("selection"), job.provenance)
