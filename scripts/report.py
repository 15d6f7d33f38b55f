"""Sum up a partition, or an external set, as a page, figures and tables."""

from typing import TYPE_CHECKING

from heldout.report.evidence import SOURCES, load_evidence
from heldout.report.figures.gallery import draw_all
from heldout.report.latex import write_latex
from heldout.report.page import write_page
from heldout.report.spreadsheet import write_csv
from heldout.report.text import write_text
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    hashes = job.hashes(*SOURCES)
    evidence = load_evidence(job.inputs, hashes, job.key.external, job.warnings_upstream())

    evidence.summary.save(job.output("record"), {**job.provenance, "inputs": hashes})
    write_csv(job.output("table"), evidence.summary)
    write_text(job.output("text"), evidence)
    write_latex(job.output("latex"), evidence)
    gallery = draw_all(evidence)
    gallery.save(job.output("figures"))
    write_page(job.output("page"), evidence, gallery)
