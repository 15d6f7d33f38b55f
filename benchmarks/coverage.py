"""How often 95% intervals hold a known truth, and paired tests reject a true "no difference".

    OMP_NUM_THREADS=1 python benchmarks/coverage.py

Don't tune the seed or the settings below to a result.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from heldout.arrays import Floats
from heldout.config.evaluate import Evaluate
from heldout.evaluation.comparisons import compare
from heldout.metrics.bootstrap import LEVEL, Bootstrap
from heldout.metrics.scores import score_all
from heldout.predictions.values import Predictions
from heldout.tasks import task_for

SEED = 0
SAMPLES, GROUP_SIZE = 500, 10
WITHIN_GROUP = 0.5  # The correlation of two samples' noise in one group.
BETWEEN_MODELS = 0.5  # The correlation of two models' noise on one sample.
PREVALENCE = 0.3
SEPARATION = 1.2  # Between the classes' mean logits, in standard deviations.
TAIL_FREEDOM = 5  # Heavy tails are Student's t.

TRUTH = {"roc_auc": ndtr(SEPARATION / 2**0.5), "accuracy": ndtr(SEPARATION / 2), "rmse": 1.0}


@dataclass(frozen=True)
class Case:
    metric: str
    clustered: bool = False
    groups_ignored: bool = False
    heavy_tails: bool = False

    def __str__(self) -> str:
        groups = f"{SAMPLES // GROUP_SIZE} groups of {GROUP_SIZE}"
        samples = groups if self.clustered else f"{SAMPLES} independent"
        extras = ", groups ignored" * self.groups_ignored + ", heavy tails" * self.heavy_tails
        return f"`{self.metric}` | {samples}{extras}"


INTERVALS = [
    *(Case(metric) for metric in TRUTH),
    *(Case(metric, clustered=True) for metric in TRUTH),
    *(Case(metric, clustered=True, groups_ignored=True) for metric in TRUTH),
    Case("rmse", heavy_tails=True),
]
TESTS = [case for case in INTERVALS if not case.heavy_tails]


class RememberedBootstrap(Bootstrap):
    """A study always draws with one seed, so every run of a case has the same draws."""

    def counts(self) -> Iterator[Floats]:
        return iter(self._drawn)

    @cached_property
    def _drawn(self) -> list[Floats]:
        return list(super().counts())


def noise(case: Case, random: np.random.Generator) -> Floats:
    """Return a value per sample, with mean 0 and variance 1."""
    if case.heavy_tails:
        return random.standard_t(TAIL_FREEDOM, SAMPLES) * (1 - 2 / TAIL_FREEDOM) ** 0.5
    own = random.normal(size=SAMPLES)
    if not case.clustered:
        return own
    of_group = random.normal(size=SAMPLES // GROUP_SIZE).repeat(GROUP_SIZE)
    return WITHIN_GROUP**0.5 * of_group + (1 - WITHIN_GROUP) ** 0.5 * own


def simulate(
    case: Case, random: np.random.Generator, models: int
) -> tuple[Floats, list[Predictions]]:
    """Return labels, and the predictions of models whose true score is the same."""
    if case.metric == "rmse":
        task, labels = task_for("regression"), 2 * noise(case, random)
        signal = labels
    else:
        task, labels = task_for("binary"), 1.0 * (noise(case, random) < ndtri(PREVALENCE))
        signal = SEPARATION * (labels - 0.5)

    def errors() -> Floats:
        if task.kind == "regression":
            return noise(case, random)
        # A group shifts each class on its own, so a model separates some groups better.
        return np.where(labels == 1, noise(case, random), noise(case, random))

    shared = BETWEEN_MODELS**0.5 * errors() if models > 1 else 0
    own = (1 - BETWEEN_MODELS) ** 0.5 if models > 1 else 1
    outputs = [signal + shared + own * errors() for _ in range(models)]
    return labels, [Predictions.from_outputs(task, output[:, None]) for output in outputs]


def bootstrap_for(case: Case, resamples: int) -> Bootstrap:
    size = GROUP_SIZE if case.clustered and not case.groups_ignored else 1
    return RememberedBootstrap(np.arange(SAMPLES) // size, resamples)


def coverage(case: Case, random: np.random.Generator, runs: int, resamples: int) -> str:
    bootstrap, below, above = bootstrap_for(case, resamples), 0, 0
    for _ in range(runs):
        labels, (predictions,) = simulate(case, random, models=1)
        (scored,) = score_all(labels, [(predictions, [case.metric])], 0.5, bootstrap)
        low, high = scored.score.intervals[case.metric]
        below += TRUTH[case.metric] < low
        above += TRUTH[case.metric] > high
    return (
        f"| {case} | {1 - (below + above) / runs:.1%} | {below / runs:.1%} | {above / runs:.1%} |"
    )


def rejection(case: Case, random: np.random.Generator, runs: int, resamples: int) -> str:
    bootstrap, rejected = bootstrap_for(case, resamples), 0
    for _ in range(runs):
        labels, models = simulate(case, random, models=2)
        a, b = score_all(labels, [(model, [case.metric]) for model in models], 0.5, bootstrap)
        comparison = compare(("a", a), ("b", b), case.metric, labels, bootstrap)
        rejected += comparison.p_unadjusted < 1 - LEVEL
    return f"| {case} | {comparison.method} | {rejected / runs:.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=4000)
    parser.add_argument("--resamples", type=int, default=Evaluate().bootstrap)
    options = parser.parse_args()

    tables = [
        (coverage, INTERVALS, ["Covered", "Truth below", "Truth above"]),
        (rejection, TESTS, ["Method", "Rejected"]),
    ]
    for table, (measure, cases, columns) in enumerate(tables):
        header = ["Metric", "Samples", *columns]
        print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
        for number, case in enumerate(cases):
            random = np.random.default_rng([SEED, table, number])
            print(measure(case, random, options.runs, options.resamples), flush=True)
        print()
    minutes = time.process_time() / 60
    print(f"{options.runs:,} runs of {options.resamples:,} resamples: {minutes:.1f} CPU minutes")


if __name__ == "__main__":
    main()
