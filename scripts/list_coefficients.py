"""List the coefficients of each glm."""

from typing import TYPE_CHECKING

from heldout.report.runs import load_glms
from heldout.report.spreadsheets import write_coefficients
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    write_coefficients(job.output("table"), load_glms(job.inputs))
