"""Read the table."""

from typing import TYPE_CHECKING

from heldout.config.data import Data
from heldout.config.split import SplitColumns
from heldout.data.reading import read_samples
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    samples = read_samples(Data(**job.settings["data"]), SplitColumns(**job.settings["split"]))
    samples.save(job.output("samples"), job.provenance)
