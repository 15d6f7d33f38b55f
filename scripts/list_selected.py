"""List how often each column was kept, by a screen or by a lasso."""

from typing import TYPE_CHECKING

from heldout.report.signatures import load_signatures
from heldout.report.spreadsheets import write_selected
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    write_selected(job.output("table"), load_signatures(job.inputs))
