"""Add the ensemble's partial dependence to the columns' importance."""

from typing import TYPE_CHECKING

from heldout.config.stages import Explaining
from heldout.explain.dependence import Sweep
from heldout.explain.explanation import Explanation
from heldout.explain.rows import HeldOutRows
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    rows = HeldOutRows.load(job.inputs, job.settings(Explaining).split, job.partition)
    ranked = Explanation.load(job.input("ranked"))
    explanation = Sweep.of(rows, ranked).added_to(ranked, job.inputs)
    explanation.save(job.output("explanation"), job.provenance)
