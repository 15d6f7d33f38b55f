"""Write the private page of a set's worst errors and near copies."""

from typing import TYPE_CHECKING

from heldout.report.examples import write_examples
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    write_examples(job.output("page"), job.inputs, job.key)
