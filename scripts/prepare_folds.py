"""Set the training rows apart, with their inner folds."""

from typing import TYPE_CHECKING

from heldout.audit.record import load_passing_audit
from heldout.splits.training_rows import TrainingRows
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    for audit in job.inputs("own_audit"):
        load_passing_audit(audit)
    TrainingRows.of(job.input("samples"), job.input("assignment")).save(job.output("rows"))
