"""Sum up a partition, or an external set."""

from typing import TYPE_CHECKING

from heldout.audit.record import Audit
from heldout.config.split import Split
from heldout.metrics.results import Metrics
from heldout.report.spreadsheet import write_csv
from heldout.report.summary import summarise
from heldout.report.text import write_text
from heldout.selection.record import Selection
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    summary = summarise(
        [Metrics.load(path) for path in job.inputs("metrics")],
        [Audit.load(path) for path in job.inputs("audits")],
        [Selection.load(path) for path in job.inputs("selections")],
        Split(**job.settings),
    )
    summary.save(job.output("record"), job.provenance)
    write_csv(job.output("table"), summary)
    write_text(job.output("text"), summary, external=job.wildcards.get("name"))
