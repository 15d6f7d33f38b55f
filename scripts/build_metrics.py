"""Score a set of rows, in one split or in all of them together."""

from typing import TYPE_CHECKING

from heldout.config.stages import Scoring
from heldout.evaluation.labelled import load_labelled
from heldout.evaluation.scoring import build_metrics
from heldout.study.ledger import LookCount
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    scoring = job.settings(Scoring)
    labelled = load_labelled(scoring, job.inputs)
    metrics = build_metrics(labelled, scoring.evaluate.bootstrap)
    for looks in job.inputs("looks"):
        metrics = metrics.with_looks(**dict(LookCount.load(looks)))
    metrics.save(job.output("metrics"), job.provenance)
