"""Read the table."""

from typing import TYPE_CHECKING

from heldout.config.stages import Reading
from heldout.reading.images import files_of
from heldout.reading.samples import read_samples
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, data="tables") as job:
    settings = job.settings(Reading)
    samples = read_samples(settings.data, settings.split)
    job.has_opened(files_of(samples))
    samples.save(job.output("samples"), job.provenance)
