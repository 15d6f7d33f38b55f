"""Stop at the audits' errors, and gather the rest."""

from typing import TYPE_CHECKING

from heldout.audit.record import Overview, load_passing_audit
from heldout.core.samples import load_schema
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    audits = [load_passing_audit(path) for path in job.inputs("audits")]
    overview = Overview.of(load_schema(job.input("samples")).types, audits)
    overview.save(job.output("overview"), job.provenance)
