"""Describe the rows behind one report."""

from typing import TYPE_CHECKING

from heldout.evaluation.characteristics import describe_rows
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    characteristics = describe_rows(job.inputs, is_sealed=job.key.is_sealed)
    characteristics.save(job.output("characteristics"), job.provenance)
