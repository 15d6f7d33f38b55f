"""Make one split, and audit it."""

from typing import TYPE_CHECKING

from heldout.audit.splits import audit_split
from heldout.config.stages import Splitting
from heldout.core.samples import open_samples
from heldout.splits.feasibility import make_feasible_split
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    samples, settings = open_samples(job.input("samples")), job.settings(Splitting)
    split, number = settings.split, job.key.split or 0
    assignment = make_feasible_split(samples, split, number)
    # The opening changes with any choice, and new bytes here would train the refit again.
    provenance = job.provenance_without("opening")
    assignment.save(job.output("assignment"), provenance)
    audit = audit_split(
        samples, assignment, split, number, trains=settings.trains, cluster=settings.cluster
    )
    audit.save(job.output("audit"), provenance)
