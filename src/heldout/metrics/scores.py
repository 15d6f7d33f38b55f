"""Predictors' scores with their intervals, from the same samples and the same resamples."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from heldout.core.added_metrics import Cut
from heldout.core.arrays import Floats
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.scoring import Values
from heldout.core.task import Task, Threshold
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.classification import ZERO_IF_EMPTY
from heldout.metrics.intervals import Basis, Intervals, basis_of
from heldout.metrics.targets import reported, scorer_for
from heldout.storage.records import Record

# Resampling adds noise to every bin, so the bootstrap overstates it.
NO_INTERVAL = {"ece"}
_WHY_NULL = {
    "roc_auc": "the labels have one class",
    "average_precision": "the labels have one class",
    "calibration_slope": "the scores of the two classes don't overlap, or are all equal",
    "calibration_intercept": "the labels have one class, or every probability is about 0 or 1",
    "observed_expected": "every probability is 0",
    "net_benefit": "the threshold is 1",
    "r2": "the labels are all equal",
    "spearman": "the labels or the predictions are all equal",
}


class Score(Record):
    metrics: dict[str, float | None]
    confusion: dict[str, Any] | None = None
    intervals: dict[str, tuple[float, float]] = {}
    undefined: dict[str, str] = {}
    """Why a metric is null, or is 0 by convention."""
    undefined_resamples: dict[str, int] = {}
    """How many resamples each interval had to leave out."""
    classes: dict[str, "Score"] | None = None
    classes_averaged: dict[str, int] | None = None
    """How many classes each macro mean is over."""
    targets: dict[str, "Score"] | None = None
    targets_averaged: dict[str, int] | None = None
    samples: int | None = None
    """Of a target: how many have its label."""


def spread(values: Sequence[float | None]) -> tuple[float | None, float | None]:
    """Return the mean and the sample standard deviation. No value can be left out of them."""
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        return None, None
    return statistics.fmean(known), statistics.stdev(known) if len(known) > 1 else None


@dataclass(frozen=True)
class Scored:
    predictions: Predictions
    score: Score
    resampled: Mapping[str, Floats]
    """Each metric per resample, for paired comparisons."""
    sizes: Mapping[str, float] = field(default_factory=dict)
    """The effective number of samples behind each bounded metric."""


def score_all(
    outcome: Outcome,
    predictors: Sequence[tuple[Predictions, Sequence[str]]],
    threshold: Threshold | Floats,
    bootstrap: Bootstrap,
) -> list[Scored]:
    """Score each of (predictions, metric names). Equal predictors are measured once."""
    keys = [(predictions.digest(), tuple(names)) for predictions, names in predictors]
    distinct = {key: predictions for key, (predictions, _) in zip(keys, predictors, strict=True)}
    shared = {digest: scorer_for(outcome, its, threshold) for (digest, _), its in distinct.items()}
    scorers = {key: shared[key[0]] for key in distinct}
    # A model with one seed is its own member, which is asked for fewer metrics.
    resampled_names: dict[bytes, set[str]] = {digest: set() for digest in shared}
    for digest, names in distinct:
        resampled_names[digest] |= set(names) - NO_INTERVAL

    intervals = {}
    for key, scorer in scorers.items():
        basis = basis_of(scorer, bootstrap.units) if bootstrap.resamples else Basis()
        intervals[key] = Intervals(
            distinct[key].task, basis, key[1], bootstrap, is_weighted=outcome.is_weighted
        )
    studentising = [its for its in intervals.values() if its.needs_counts]

    chunks: dict[bytes, list[Values]] = {digest: [] for digest in shared}
    for counts in bootstrap.counts():
        weighted = counts * outcome.weights
        for digest, scorer in shared.items():
            chunks[digest].append(scorer.measure(weighted, resampled_names[digest]))
        if studentising:
            of_units = bootstrap.by_unit(counts)
            for its in studentising:
                its.add(of_units)

    scored = {}
    for key, scorer in scorers.items():
        point = scorer.measure(outcome.weights[None], key[1])
        resampled = Values.join(chunks[key[0]]).only(key[1]) if chunks[key[0]] else Values({})
        has_targets, confusion = distinct[key].task.targets, scorer.confusion()
        its = intervals[key]
        score = _score(point.metrics, resampled.metrics, None if has_targets else confusion, its)
        if has_targets:
            score = _with_targets(score, point, resampled, confusion or {}, its)
        elif point.parts:
            score = _with_classes(score, point, resampled, its)
        scored[key] = Scored(distinct[key], score, resampled.metrics, its.sizes)
    return [scored[key] for key in keys]


def _score(
    point: Mapping[str, Floats],
    resampled: Mapping[str, Floats],
    confusion: dict[str, Any] | None,
    intervals: Intervals,
) -> Score:
    undefined = {
        name: _why(name, intervals.task)
        for name, value in point.items()
        if not np.isfinite(value[0])
    }
    usable = {name: values for name, values in resampled.items() if name not in undefined}
    found = {name: intervals.of(name, float(point[name][0]), v) for name, v in usable.items()}
    left_out = {name: int((~np.isfinite(values)).sum()) for name, values in usable.items()}
    return Score(
        metrics=reported(point),
        confusion=confusion,
        intervals={name: interval for name, interval in found.items() if interval},
        undefined=undefined,
        undefined_resamples={name: count for name, count in left_out.items() if count},
    )


def _why(name: str, task: Task) -> str:
    if own := task.added.own.get(name):
        return f"{own.function} gives no finite number for these rows"
    if name in ZERO_IF_EMPTY:
        return f"reported as 0: its denominator is zero, because {ZERO_IF_EMPTY[name]}"
    if Cut.named(name):
        return _WHY_NULL["roc_auc"]
    return task.terms.why_undefined or _WHY_NULL.get(name, "it is too large to compute")


def _with_targets(
    score: Score, point: Values, resampled: Values, counts: Mapping[str, Any], intervals: Intervals
) -> Score:
    targets = {}
    for name, values in point.parts.items():
        samples, confusion = counts[name]
        changes: dict[str, Any] = {"samples": samples}
        if not samples:
            changes["metrics"] = dict.fromkeys(values)
            changes["undefined"] = dict.fromkeys(values, "no sample has this label")
        its = _score(values, resampled.parts.get(name, {}), confusion, intervals.part(name))
        targets[name] = its.model_copy(update=changes)
    averaged = {
        metric: sum(its.metrics[metric] is not None for its in targets.values())
        for metric in point.metrics
    }
    return score.model_copy(update={"targets": targets, "targets_averaged": averaged})


def _with_classes(score: Score, point: Values, resampled: Values, intervals: Intervals) -> Score:
    matrix = np.array((score.confusion or {})["matrix"])
    tp, actual, decided = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    cells = {
        "tn": actual.sum() - actual - decided + tp,
        "fp": decided - tp,
        "fn": actual - tp,
        "tp": tp,
    }
    classes = {
        name: _score(
            values,
            resampled.parts.get(name, {}),
            {cell: int(counts[at]) for cell, counts in cells.items()},
            intervals.part(name),
        )
        for at, (name, values) in enumerate(point.parts.items())
    }
    occurring = int(np.count_nonzero(actual + decided))
    averaged = {
        metric: occurring
        if metric in ZERO_IF_EMPTY
        else sum(metric not in of_class.undefined for of_class in classes.values())
        for metric in next(iter(point.parts.values()))
    }
    return score.model_copy(update={"classes": classes, "classes_averaged": averaged})


def mean_score(scores: Sequence[Score], *, where_defined: bool = False) -> Score:
    """Average each metric, also of each class and target, and add up the counts.

    A metric that is null in one score is null in the mean, unless `where_defined`.
    """
    first, metrics, undefined = scores[0], {}, {}
    for name in first.metrics:
        defined = [score for score in scores if name not in score.undefined]
        counted = defined if where_defined and defined else scores
        metrics[name] = spread([score.metrics[name] for score in counted])[0]
        if reasons := [score.undefined[name] for score in counted if name in score.undefined]:
            where = f"in {len(reasons)} of {len(scores)} splits, " if defined else ""
            undefined[name] = where + reasons[0]

    def of_parts(parts: Sequence[Mapping[str, Score] | None]) -> dict[str, Score]:
        return {
            name: mean_score([its[name] for its in parts if its], where_defined=where_defined)
            for name in parts[0] or {}
        }

    parts: dict[str, Any] = {}
    if first.classes:
        parts["classes"] = of_parts([score.classes for score in scores])
        parts["classes_averaged"] = _fewest([score.classes_averaged for score in scores])
    if first.targets:
        parts["targets"] = of_parts([score.targets for score in scores])
        parts["targets_averaged"] = _fewest([score.targets_averaged for score in scores])
    confusion = _summed([score.confusion for score in scores if score.confusion])
    return Score(metrics=metrics, confusion=confusion, undefined=undefined, **parts)


def _fewest(counts: Sequence[Mapping[str, int] | None]) -> dict[str, int]:
    return {name: min(its[name] for its in counts if its) for name in counts[0] or {}}


def _summed(confusions: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    if not confusions:
        return None
    return {
        key: value if key == "classes" else np.sum([c[key] for c in confusions], axis=0).tolist()
        for key, value in confusions[0].items()
    }
