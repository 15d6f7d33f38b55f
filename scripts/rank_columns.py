"""Score the permuted rows, for each model and for the ensemble."""

from typing import TYPE_CHECKING

from heldout.config.stages import Ranking
from heldout.explain.importance import rank_columns
from heldout.explain.rows import HeldOutRows
from heldout.report.spreadsheets import write_importance
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.settings(Ranking)
    rows = HeldOutRows.load(job.inputs, settings.split, job.partition, settings.cluster, settings)
    ranked = rank_columns(settings, job.inputs, rows)
    ranked.save(job.output("ranked"), job.provenance)
    write_importance(job.output("table"), ranked)
