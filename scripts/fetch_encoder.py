"""Copy an encoder into the study."""

from typing import TYPE_CHECKING

from heldout.config.stages import Fetching
from heldout.encoders import fetch
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    fetch(job.settings(Fetching).name, job.output("files"), job.output("record"))
