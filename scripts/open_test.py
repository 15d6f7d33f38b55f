"""Open the test set."""

from typing import TYPE_CHECKING

from heldout.data.samples import open_samples
from heldout.looks import describe_look, open_test_set
from heldout.selection.record import Selection
from heldout.splits.assignment import Assignment
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    samples = open_samples(job.input("samples"))
    look = describe_look(
        job.settings,
        samples,
        [Assignment.load(path, samples) for path in job.inputs("assignments")],
        [Selection.load(path) for path in job.inputs("selections")],
        job.hashes("files"),
    )
    open_test_set(look, job.output("opening"), job.provenance)
