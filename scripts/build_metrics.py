"""Score a partition, or an external set."""

from typing import TYPE_CHECKING

from heldout.ledger import Count
from heldout.scoring.building import build_metrics
from heldout.scoring.loading import Scoring, load_contest
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    scoring = Scoring(**job.settings)
    contest = load_contest(scoring, job.inputs)
    metrics = build_metrics(contest, scoring.evaluate.bootstrap)
    for looks in job.inputs("looks"):
        metrics = metrics.with_looks(Count.load(looks))
    metrics.save(job.output("metrics"), job.provenance)
