"""Open the test set, or an external set."""

from typing import TYPE_CHECKING

from heldout.looks import LookSettings, describe_look, open_test_set
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    look = describe_look(
        LookSettings(**job.settings), job.inputs, job.hashes("files"), job.external
    )
    open_test_set(look, job.output("opening"), job.provenance)
