"""Score the validation or test rows of all splits together."""

from typing import TYPE_CHECKING

from heldout.config.stages import Pooling
from heldout.evaluation.loading import load_splits
from heldout.evaluation.pooling import pool_metrics
from heldout.study.ledger import Count
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.settings(Pooling)
    splits = load_splits(settings, job.inputs)
    metrics = pool_metrics(splits, settings.scoring.evaluate.bootstrap)
    for looks in job.inputs("looks"):
        metrics = metrics.with_looks(Count.load(looks))
    metrics.save(job.output("metrics"), job.provenance)
