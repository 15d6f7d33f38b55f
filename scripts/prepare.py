"""Set apart the rows that training sees, and fit any preprocessing that all fits share."""

from typing import TYPE_CHECKING

from heldout.audit.record import load_passing_audit
from heldout.config.stages import Preparing
from heldout.features.preprocessing import Preprocessing
from heldout.models.training_rows import save_training_rows
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    for audit in job.inputs("own_audit"):
        load_passing_audit(audit)
    settings, files = job.settings(Preparing), (job.input("samples"), job.input("assignment"))
    shared = None
    for path in job.outputs("preprocessing"):
        shared = Preprocessing.fit(load_partition(*files, "train"), settings.named_levels)
        shared.save(path, job.provenance)
    save_training_rows(job.output("rows"), *files, shared)
