"""Make one split, and audit it."""

from typing import TYPE_CHECKING

from heldout.audit.splits import audit_split
from heldout.config.split import Split
from heldout.data.samples import open_samples
from heldout.splits.methods import make_split
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    samples, split = open_samples(job.input("samples")), Split(**job.settings["split"])
    assignment = make_split(samples, split, job.split)
    assignment.save(job.output("assignment"), job.provenance)
    audit = audit_split(samples, assignment, split, trains=job.settings["trains"])
    audit.save(job.output("audit"), job.provenance)
