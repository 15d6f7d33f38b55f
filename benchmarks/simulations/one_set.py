"""The intervals and paired tests of one scored set, against a known truth.

The methods were chosen on `--seed 1`, without the cases marked as fresh. The manual reports the
default seed. The count of blocks in time was chosen on the cases of `--tuning`. Don't tune the
seed or the settings below to a result.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.signal import lfilter
from scipy.special import ndtri

from heldout.core.arrays import Floats, Integers
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import Task, task_for
from heldout.evaluation.comparisons import compare
from heldout.evaluation.dependence import Dependence
from heldout.metrics.bootstrap import LEVEL, Bootstrap
from heldout.metrics.scores import score_all
from heldout.metrics.targets import scorer_for
from heldout.phrases import counted

WITHIN_GROUP = 0.5  # The correlation of two samples' noise in one group.
BETWEEN_MODELS = 0.5  # The correlation of two models' noise on one sample.
TAIL_FREEDOM = 5  # Heavy tails are Student's t.
WORSE = 1.5  # The noise of a worse model, as a multiple.
POPULATION = 2_000_000  # The truth is the score on this many independent samples.

CLASSIFIED = (
    "roc_auc",
    "average_precision",
    "accuracy",
    "balanced_accuracy",
    "recall",
    "specificity",
    "precision",
    "npv",
    "f1",
    "mcc",
    "brier_score",
    "log_loss",
)
REGRESSED = ("rmse", "mae", "r2", "spearman")


@dataclass(frozen=True)
class Case:
    name: str
    rows: int
    kind: str = "binary"
    prevalence: float = 0.3
    separation: float = 1.2  # Between the classes' means, in standard deviations: an AUC of 0.80.
    heavy_tails: bool = False
    groups: int = 0
    unequal: bool = False
    groups_ignored: bool = False
    autocorrelation: float | None = None  # From one row to the next, if the rows are in time.
    months: int = 0  # A panel has a row for each group in each month.
    shock: float = 0  # The share of the noise that all rows of a month have in common.
    targets: int = 0

    @cached_property
    def task(self) -> Task:
        one = task_for(self.kind, classes=("a", "b", "c") if self.kind == "multiclass" else ())
        targets = {f"target {at}": one for at in range(self.targets)}
        return task_for(self.kind, targets=targets) if targets else one

    @cached_property
    def group_of_rows(self) -> Integers:
        positions = (np.arange(self.rows) + 0.5) / self.rows
        places = positions ** (2 if self.unequal else 1) * (self.groups or self.rows)
        return np.unique(places.astype(int), return_inverse=True)[1]

    @cached_property
    def times(self) -> Integers | None:
        if self.months:
            return np.arange(self.rows) % self.months
        return None if self.autocorrelation is None else np.arange(self.rows)

    @property
    def metrics(self) -> list[str]:
        return [name for name in (*CLASSIFIED, *REGRESSED) if name in self.task.metric_names]


SHARED = [
    *(Case(f"{rows} rows", rows) for rows in (17, 30, 100, 500)),
    Case("10 groups of 10", 100, groups=10),
    Case("50 groups of 10", 500, groups=50),
    Case("400 rows in time, correlated at 0.7", 400, autocorrelation=0.7),
]
FRESH = [
    Case("6 groups of 30 (fresh)", 180, groups=6),
    Case("20 groups of unequal size (fresh)", 300, groups=20, unequal=True),
    Case("100 rows in time, correlated at 0.5 (fresh)", 100, autocorrelation=0.5),
    Case("100 rows in time, correlated at 0.9 (fresh)", 100, autocorrelation=0.9),
    Case("50 rows, 3 targets (fresh)", 50, targets=3),
    Case("50 groups of 10, not declared (fresh)", 500, groups=50, groups_ignored=True),
]


def panel(customers: int, months: int, detail: str = "", **more: Any) -> Case:
    name = f"{customers} customers in {counted(months, 'month')}{detail} (fresh)"
    return Case(name, customers * months, groups=customers, months=months, **more)


# A case's place decides its draws, so new ones go last.
LATER = [
    Case("100 rows in time, uncorrelated (fresh)", 100, autocorrelation=0),
    Case("1,000 rows in time, correlated at 0.97 (fresh)", 1000, autocorrelation=0.97),
    panel(300, 1),
    panel(100, 3),
    panel(50, 12),
    panel(50, 12, ", not declared", groups_ignored=True),
    panel(100, 3, ", with shocks", shock=0.05),
]
TUNING = [
    Case(f"{rows} rows in time, correlated at {rho}", rows, autocorrelation=rho)
    for rows, rho in [(70, 0.85), (200, 0.95), (150, 0.8), (150, 0.4), (150, 0), (600, 0.9)]
]
CLASSIFICATIONS = [
    *SHARED,
    Case("100 rows, 5% positive", 100, prevalence=0.05),
    *(Case(f"{rows} rows, AUC 0.98", rows, separation=3) for rows in (17, 30, 100)),
    Case("10 groups of 10, AUC 0.98", 100, groups=10, separation=3),
    Case("60 rows, 10% positive, AUC 0.92 (fresh)", 60, prevalence=0.1, separation=2),
    Case("200 rows, AUC 0.998 (fresh)", 200, separation=4),
    Case("50 rows, 3 classes (fresh)", 50, "multiclass", separation=2),
    *FRESH,
    *LATER,
]
REGRESSIONS = [
    replace(case, kind="regression")
    for case in [
        *SHARED,
        *(Case(f"{rows} rows, heavy tails", rows, heavy_tails=True) for rows in (17, 30, 100, 500)),
        *FRESH,
        *LATER,
    ]
]


class RememberedBootstrap(Bootstrap):
    """A study always draws with one seed, so every run of a case has the same draws."""

    def counts(self) -> Iterator[Floats]:
        return iter(self._drawn)

    @cached_property
    def _drawn(self) -> list[Floats]:
        return list(super().counts())


@cache
def remembered(codes: bytes, resamples: int) -> Bootstrap:
    return RememberedBootstrap(np.frombuffer(codes, np.intp), resamples)


def bootstrap_for(case: Case, labels: Floats, model: Predictions, resamples: int) -> Bootstrap:
    """A panel's groups are clusters, since they go on beyond the scored months."""
    singly = np.arange(case.rows)
    declared = singly if case.groups_ignored else case.group_of_rows
    groups, clusters = (singly, declared) if case.months else (declared, None)
    times = None if case.times is None else pa.chunked_array([1.0 * case.times])
    found = Dependence.of(pa.chunked_array([groups]), times, clusters, Outcome(labels), model)
    return remembered(found.codes.tobytes(), resamples)


def noise(case: Case, random: np.random.Generator, columns: int) -> Floats:
    """Return values of shape (rows, columns), with mean 0 and variance 1."""
    if case.heavy_tails:
        return random.standard_t(TAIL_FREEDOM, (case.rows, columns)) * (1 - 2 / TAIL_FREEDOM) ** 0.5
    own = random.normal(size=(case.rows, columns))
    if case.autocorrelation:
        own[1:] *= (1 - case.autocorrelation**2) ** 0.5
        return lfilter([1], [1, -case.autocorrelation], own, axis=0)
    if not case.groups:
        return own
    of_group = random.normal(size=(case.groups, columns))[case.group_of_rows]
    own = WITHIN_GROUP**0.5 * of_group + (1 - WITHIN_GROUP) ** 0.5 * own
    if not case.shock:
        return own
    of_month = random.normal(size=(case.months, columns))[case.times]
    return case.shock**0.5 * of_month + (1 - case.shock) ** 0.5 * own


def simulate(case: Case, random: np.random.Generator) -> tuple[Floats, list[Predictions]]:
    """Return labels, and the predictions of two equally good models and of a worse one."""
    width = case.task.n_outputs
    latent = noise(case, random, width)
    if case.kind == "regression":
        labels = 2 * latent
    elif case.kind == "multiclass":
        labels = 1.0 * latent.argmax(axis=1, keepdims=True)
    else:
        labels = 1.0 * (latent < ndtri(case.prevalence))
    is_class = labels == (np.arange(width) if case.kind == "multiclass" else 1)

    def errors() -> Floats:
        if case.kind == "regression":
            return noise(case, random, width)
        # A group shifts each class on its own, so a model separates some groups better.
        return np.where(is_class, noise(case, random, width), noise(case, random, width))

    def model(scale: float) -> Predictions:
        error = scale * (shared + (1 - BETWEEN_MODELS) ** 0.5 * errors())
        if case.kind == "regression":
            return Predictions.from_outputs(case.task, labels + error)
        evidence = case.separation * (is_class - 0.5) + error
        return Predictions.from_outputs(case.task, case.separation / scale**2 * evidence)

    shared = BETWEEN_MODELS**0.5 * errors()
    return labels if case.targets else labels[:, 0], [model(1), model(1), model(WORSE)]


@cache
def truths(case: Case) -> list[dict[str, float]]:
    """Return the true scores of a model, and of the worse one."""
    labels, (model, _, worse) = simulate(case, np.random.default_rng(0))
    everyone = np.ones((1, case.rows))
    values = (
        scorer_for(Outcome(labels), its, 0.5).measure(everyone, case.metrics)
        for its in (model, worse)
    )
    return [{name: value[0] for name, value in its.metrics.items()} for its in values]


def outcomes(
    case: Case, random: np.random.Generator, resamples: int
) -> Iterator[tuple[str, str, float]]:
    """Yield (table, metric, outcome) for one data set. What is undefined in it is left out."""
    population = Case("", POPULATION, case.kind, case.prevalence, case.separation, case.heavy_tails)
    truth, of_worse = truths(replace(population, targets=case.targets))
    labels, models = simulate(case, random)
    bootstrap = bootstrap_for(case, labels, models[0], resamples)
    a, b, worse = score_all(
        Outcome(labels), [(model, case.metrics) for model in models], 0.5, bootstrap
    )
    for name in case.metrics:
        if interval := a.score.intervals.get(name):
            yield "covered", name, interval[0] <= truth[name] <= interval[1]
            yield "width", name, interval[1] - interval[0]
            yield "miss", name, abs(a.score.metrics[name] - truth[name])
        if (
            p_value := compare(("a", a), ("b", b), name, Outcome(labels), bootstrap).p_unadjusted
        ) is not None:
            yield "rejected", name, p_value < 1 - LEVEL
        if interval := compare(("a", a), ("b", worse), name, Outcome(labels), bootstrap).interval:
            yield "difference", name, interval[0] <= truth[name] - of_worse[name] <= interval[1]

    if "roc_auc" in case.metrics:
        _, (unrelated, *_) = simulate(case, random)
        constant = Predictions.from_outputs(case.task, np.zeros_like(unrelated.values))
        bootstrap = bootstrap_for(case, labels, unrelated, resamples)
        a, b = score_all(
            Outcome(labels), [(its, ["roc_auc"]) for its in (unrelated, constant)], 0.5, bootstrap
        )
        p_value = compare(("a", a), ("b", b), "roc_auc", Outcome(labels), bootstrap).p_unadjusted
        if p_value is not None:
            yield "rejected", "against chance", p_value < 1 - LEVEL


TITLES = {
    "covered": "Intervals that held the true score, in %",
    "width": "Median width, over that of a fixed-width interval that covers exactly 95%",
    "rejected": "Tests that rejected a true null at 5%, in %",
    "difference": "Intervals that held the true difference from a worse model, in %",
}


def cells(case: Case, random: np.random.Generator, runs: int, resamples: int) -> dict:
    """Return the text for each (table, metric)."""
    found = defaultdict(list)
    for _ in range(runs):
        for table, name, outcome in outcomes(case, random, resamples):
            found[table, name].append(outcome)
    return {
        (table, name): f"{np.median(values) / (2 * np.quantile(found['miss', name], LEVEL)):.2f}"
        if table == "width"
        else f"{100 * np.mean(values):.1f}"
        for (table, name), values in found.items()
    }


def show(rows: dict[str, dict]) -> None:
    for table, title in TITLES.items():
        columns = [*CLASSIFIED, *REGRESSED, "against chance"]
        columns = [name for name in columns if any((table, name) in row for row in rows.values())]
        print(f"{title}\n\n| Set | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
        for case, row in rows.items():
            print(f"| {case} | {' | '.join(row.get((table, name), '') for name in columns)} |")
        print(flush=True)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("coverage.py one_set", description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--resamples", type=int, default=500, help="a study draws 2,000")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="run the cases whose name has this text")
    parser.add_argument("--skip", help="leave out the cases whose name has this text")
    parser.add_argument("--tuning", action="store_true", help="run the cases that chose the blocks")
    options = parser.parse_args(arguments)

    tuning = [TUNING, [replace(case, kind="regression") for case in TUNING]]
    for family, cases in enumerate(tuning if options.tuning else [CLASSIFICATIONS, REGRESSIONS]):
        rows = {}
        for number, case in enumerate(cases):
            if options.only in case.name and not (options.skip and options.skip in case.name):
                random = np.random.default_rng([options.seed, family, number])
                rows[case.name] = cells(case, random, options.runs, options.resamples)
        if rows:
            show(rows)
    minutes = time.process_time() / 60
    print(f"{options.runs:,} runs of {options.resamples:,} resamples: {minutes:.1f} CPU minutes")
