"""Record the study."""

from typing import TYPE_CHECKING

from heldout.config.stages import Recording
from heldout.data.study import record_study
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    record_study(
        job.output("study"),
        job.settings(Recording).model_dump(),
        job.input("samples"),
        job.provenance,
    )
