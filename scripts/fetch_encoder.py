"""Copy an encoder into the study."""

from typing import TYPE_CHECKING

from heldout.config.stages import Fetching
from heldout.encoders import fetch
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    files = job.layout.encoder(str(job.key.encoder)).files
    fetch(job.settings(Fetching).name, files, job.output("record"))
    job.has_kept([files])
