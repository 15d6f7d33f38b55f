"""How often the interval over several splits holds the true score of the refitted model.

    OMP_NUM_THREADS=1 python benchmarks/coverage.py cross_validation

Don't tune the seed or the settings to a result.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from benchmarks.simulations.cross_validation_settings import EVERY_METRIC, MAIN, OTHERS, TUNING
from benchmarks.simulations.cross_validation_studies import THRESHOLD, Population, Setting, Study
from heldout.core.outcome import Outcome
from heldout.core.scoring import Values
from heldout.evaluation.comparisons import compare_across
from heldout.metrics.across_splits import Pool, score_across
from heldout.metrics.bootstrap import LEVEL, Bootstrap, Interval
from heldout.metrics.estimates import Estimate
from heldout.metrics.scores import NO_INTERVAL

METHODS = ("heldout", "corrected t", "bootstrap")
RIVAL_RESAMPLES = 200


@dataclass(frozen=True)
class Result:
    setting: Setting
    metric: str
    figures: dict[str, float]


def corrected_t(estimate: Estimate, ratio: float) -> Interval:
    """Nadeau and Bengio's interval."""
    count = len(estimate.variation.splits)
    variance = np.square(estimate.variation.splits).sum() * (1 + count * ratio)
    margin = stdtrit(count - 1, (1 + LEVEL) / 2) * variance**0.5
    return estimate.value - margin, estimate.value + margin


def out_of_fold_bootstrap(study: Study, model: int, metrics: list[str]) -> dict[str, Interval]:
    """Percentile intervals from the first repeat's predictions, as if they were one test set's."""
    rows, predictions = study.design.rows, study.predictions[model]
    first = study.design.rounds[0]
    pool = Pool.join(
        [Pool(rows[k], Outcome(study.labels[rows[k]]), predictions[k], THRESHOLD) for k in first]
    )
    units = np.unique(study.units[pool.rows], return_inverse=True)[1]
    bootstrap, scorer = Bootstrap(units, RIVAL_RESAMPLES), pool.scorer()
    values = Values.join([scorer.measure(counts, metrics) for counts in bootstrap.counts()])
    return {name: bootstrap.interval(its) for name, its in values.metrics.items()}


def observe(
    study: Study, metrics: list[str], resamples: int, *, pooled: bool
) -> Iterator[tuple[str, str, tuple]]:
    """Yield each metric, what was observed of it, and the numbers."""
    design, bootstrap = study.design, Bootstrap(study.units, resamples)
    predictors = [(predictions, metrics) for predictions in study.predictions]
    thresholds = [THRESHOLD] * len(design.rows)
    scored = score_across(
        Outcome(study.labels), predictors, thresholds, design, bootstrap, pooled=pooled
    )
    truths = [{name: np.nanmean(its[name]) for name in metrics} for its in study.truths]
    for model, its in enumerate(scored):
        rival = out_of_fold_bootstrap(study, model, metrics)
        for name, estimate in its.estimates.items():
            corrected = None if pooled else corrected_t(estimate, design.scored_to_fitted)
            found = its.score.intervals[name], corrected, rival[name]
            for method, interval in zip(METHODS, found, strict=True):
                if interval:
                    yield name, method, (*interval, estimate.value, truths[model][name])
    for name in metrics:
        test = compare_across(("a", scored[0]), ("b", scored[1]), name)
        if test.interval and not test.is_with_itself:
            low, high = test.interval
            yield name, "rejected", (test.p_unadjusted < 1 - LEVEL,)
            yield name, "difference", (low <= truths[0][name] - truths[1][name] <= high,)


def measure(setting: Setting, family: str, runs: int, resamples: int) -> Iterator[Result]:
    metrics = metrics_of(setting, every=family.startswith("every metric"))
    seen = {name: defaultdict(list) for name in metrics}
    for study in Population(setting).studies(runs, metrics):
        for name, what, numbers in observe(study, metrics, resamples, pooled="pooled" in family):
            seen[name][what].append(numbers)
    for name, its in seen.items():
        figures = {what: np.mean(rows) for what, rows in its.items() if what not in METHODS}
        for method in METHODS:
            low, high, value, truth = np.array(its[method]).reshape(-1, 4).T
            if len(low):
                figures[method] = np.mean((low <= truth) & (truth <= high))
                exact = 2 * np.quantile(np.abs(value - truth), LEVEL)
                figures[f"{method} width"] = np.mean(high - low) / exact
        if figures:
            yield Result(setting, name, figures)


def metrics_of(setting: Setting, *, every: bool) -> list[str]:
    if not every:
        return ["roc_auc", "brier_score", "accuracy"] if setting.positives else ["rmse"]
    names = [metric.name for metric in setting.task.metrics]
    return [name for name in names if name not in NO_INTERVAL]


def line(names: list[str], results: list[Result]) -> str:
    """Give each figure's mean and, of several results, the worst."""
    cells = list(names)
    for column in COLUMNS:
        values = [result.figures[column] for result in results if column in result.figures]
        form = "{:.2f}" if column.endswith("width") else "{:.1%}"
        worst = max if column.endswith(("width", "rejected")) else min
        cell = form.format(np.mean(values)) if values else ""
        cells.append(cell + (f" ({form.format(worst(values))})" if len(values) > 1 else ""))
    return f"| {' | '.join(cells)} |"


COLUMNS = [*(f"{m}{w}" for m in METHODS for w in ("", " width")), "rejected", "difference"]


def main(arguments: list[str]) -> None:
    families = {"main": MAIN, **OTHERS, "every metric": EVERY_METRIC}
    families |= {"every metric, pooled": EVERY_METRIC, "tuning": TUNING}
    parser = argparse.ArgumentParser(
        "coverage.py cross_validation", description=__doc__.splitlines()[0]
    )
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--resamples", type=int, default=127, help="the default is for speed")
    parser.add_argument("--only", nargs="+", choices=families, default=list(families)[:-1])
    options = parser.parse_args(arguments)

    header = (
        f"| Family | Setting | Metric | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 3)}|"
    )
    print(header)
    summaries = []
    for family in options.only:
        results = []
        for setting in families[family]:
            for result in measure(setting, family, options.runs, options.resamples):
                print(line([family, str(setting), result.metric], [result]), flush=True)
                results.append(result)
        summaries.append(line([family, "mean (worst)", "all"], results))
        for learner in ("ridge", "tree") if family == "main" else ():
            its = [result for result in results if result.setting.learner == learner]
            summaries.append(line([family, learner, "all"], its))
    print("", header, *summaries, sep="\n")
    print(f"\n{options.runs:,} runs of each setting: {time.process_time() / 60:.1f} CPU minutes")
