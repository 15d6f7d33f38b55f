"""Score a partition, or an external set."""

from typing import TYPE_CHECKING

from heldout.config.stages import Scoring
from heldout.evaluation.building import build_metrics
from heldout.evaluation.loading import load_labelled
from heldout.study.ledger import Count
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    scoring = job.settings(Scoring)
    labelled = load_labelled(scoring, job.inputs)
    metrics = build_metrics(labelled, scoring.evaluate.bootstrap)
    for looks in job.inputs("looks"):
        metrics = metrics.with_looks(Count.load(looks))
    metrics.save(job.output("metrics"), job.provenance)
