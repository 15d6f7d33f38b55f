"""Open the test set, or an external set."""

from typing import TYPE_CHECKING

from heldout.config.stages import Opening
from heldout.study.opening import describe_look, open_test_set, refuse_if_stale
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    refuse_if_stale(snakemake.params.stale)
    look = describe_look(
        job.settings(Opening), job.inputs, job.users_files("files"), job.key.external
    )
    open_test_set(look, job.inputs, job.layout, job.key.set, job.provenance)
