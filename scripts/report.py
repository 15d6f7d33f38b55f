"""Sum up a set of rows as tables, as a page with its figures, or as both."""

from typing import TYPE_CHECKING

from heldout.report.evidence import SOURCES, load_evidence
from heldout.report.files import write_pages, write_tables
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    hashes = job.hashes(*SOURCES)
    evidence = load_evidence(job.inputs, hashes, job.key.external, job.warnings_upstream())
    folder = job.layout.set(job.key.set)
    if job.outputs("table"):
        write_tables(folder, evidence, {**job.provenance, "inputs": hashes})
    if job.outputs("page"):
        write_pages(folder, evidence)
