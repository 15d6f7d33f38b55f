"""Gather the folds' test predictions."""

from typing import TYPE_CHECKING

from heldout.config.stages import Splitting
from heldout.ensemble.members import pool_folds
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    repeats = job.settings(Splitting).split.repeats
    pool_folds(job.output("pooled"), job.inputs("ensembles"), repeats, job.provenance)
