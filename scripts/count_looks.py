"""Add a look's result to the ledger, and count the looks at its rows."""

from typing import TYPE_CHECKING

from heldout.study.ledger import history_digest, load_opening, record_result
from heldout.study.opening import result_digest
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    look = load_opening(job.input("opening"))
    count = record_result(job.layout.ledger, look, result_digest(job.inputs("members")))
    job.has_counted(look.look, history_digest(job.layout.ledger, look.look))
    count.save(job.output("looks"), job.provenance)
