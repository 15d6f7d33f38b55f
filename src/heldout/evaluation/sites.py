"""Each site's score with its precision, and the sites' scores pooled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Self

import numpy as np

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.predictions import Predictions
from heldout.core.scoring import Metric, Values
from heldout.core.task import Task, Threshold
from heldout.evaluation.labelled import LabelledSet
from heldout.evaluation.results import NO_DIFFERENCE, Comparison
from heldout.metrics.across_splits import Pool, ranked_alike
from heldout.metrics.bootstrap import Bootstrap, Interval
from heldout.metrics.intervals import Basis, basis_of, within
from heldout.metrics.meta_analysis import ANY_NUMBER, Pooled, pool, pool_unbounded
from heldout.metrics.scores import NO_INTERVAL, Score, mean_score
from heldout.metrics.variation import HalfSamples, deviations
from heldout.splits.units import codes_of

# The sites' weights rest on these half-samples, so `evaluate.bootstrap` must not set their number.
_COLUMNS = 127

_Test = tuple[Interval, float | None] | None
"""An interval, and its p-value."""


@dataclass(frozen=True)
class SiteScore:
    """One predictor at one site. With repeats, each list has an entry for each."""

    score: Score
    replicates: Sequence[Values]
    bases: Sequence[Basis]
    units: int
    rows: int
    expected: float
    """The sum of the predictions, over the effective number of rows."""

    @classmethod
    def of(cls, repeats: Sequence[Pool], names: Sequence[str], units: Integers) -> Self:
        rows = np.unique(np.concatenate([its.rows for its in repeats]))
        own = codes_of(units[rows])
        own = own if own.any() else np.arange(len(own))  # What all share shows between the sites.
        halves, replicates, bases = HalfSamples.of(Bootstrap(own, _COLUMNS)), [], []
        for repeat in repeats:
            scorer, places = repeat.scorer(), rows.searchsorted(repeat.rows)
            replicates.append(halves.measure(scorer, places, repeat.outcome.weights, names))
            bases.append(basis_of(scorer, codes_of(own[places])))
        score = mean_score([repeat.score(names) for repeat in repeats], where_defined=True)
        expected = fmean(
            float((its.outcome.effective_weights @ its.predictions.values).sum()) for its in repeats
        )
        return cls(of_both_classes(score), replicates, bases, halves.units, len(rows), expected)

    def part(self, name: str) -> Self:
        """Return that of one class or target."""
        return replace(
            self,
            score=of_both_classes((self.score.classes or self.score.targets or {})[name]),
            replicates=[Values(values.parts[name]) for values in self.replicates],
            bases=[basis.parts.get(name, Basis()) for basis in self.bases],
        )

    def has(self, metric: str) -> bool:
        return metric not in self.score.undefined

    def is_fixed(self, metric: str) -> bool:
        """Say whether no rows could change it, as with the AUC of a constant."""
        return all(basis.sizes.get(metric) == math.inf for basis in self.bases)

    def deviations(self, metric: str) -> Floats:
        """Their squares add up to its variance, and those of two predictors pair up."""
        each = [deviations(values.metrics[metric], self.units) for values in self.replicates]
        return np.asarray(np.mean(each, axis=0))

    def size(self, metric: Metric) -> float:
        """Return what a metric rests on. Unlike its variance, that doesn't follow its value."""
        name = metric.name
        if metric.needs_many_rows and name not in NO_INTERVAL:
            return self.expected or 1e-12
        sizes = [
            float(its.losses[name].weights.sum()) if name in its.losses else its.sizes.get(name, 0)
            for its in self.bases
        ]
        return fmean([size for size in sizes if 0 < size < math.inf] or [self.rows])


def of_both_classes(score: Score) -> Score:
    """With one class, balanced accuracy is just that class's accuracy, which would mislead."""
    name, why = "balanced_accuracy", score.undefined.get("roc_auc")
    if not why or name not in score.metrics:
        return score
    changes = {
        "metrics": score.metrics | {name: None},
        "undefined": score.undefined | {name: why},
        "intervals": {key: ends for key, ends in score.intervals.items() if key != name},
    }
    return score.model_copy(update=changes)


def pools_of(
    labelled: LabelledSet,
    predictions: Sequence[Predictions],
    thresholds: Sequence[Threshold],
    rows: Mask,
) -> list[Pool]:
    """Return some rows in each repeat that scores any, with its folds joined."""
    found = []
    for numbers in labelled.design.rounds:
        folds = []
        for at in numbers:
            if (kept := rows[labelled.splits[at].rows]).any():
                own = labelled.splits[at].rows[kept]
                given = labelled.outcome[own], predictions[at].take(kept), thresholds[at]
                folds.append(Pool(own, *given))
        if folds:
            found.append(Pool.join(ranked_alike(folds)) if len(folds) > 1 else folds[0])
    return found


@dataclass(frozen=True)
class PooledSites:
    score: Score
    sites: Sequence[SiteScore]
    pooled: Mapping[str, Pooled]
    """Each metric that any site has."""
    has_intervals: bool

    @classmethod
    def of(cls, sites: Sequence[SiteScore], task: Task, *, has_intervals: bool) -> Self:
        summed = mean_score([site.score for site in sites], where_defined=True)
        names = [name for name in summed.metrics if name not in summed.undefined]
        pooled = {name: _pool(sites, task.metric(name)) for name in names}
        intervals = {
            name: (its.value,) * 2 if _is_fixed(sites, name) else its.interval()
            for name, its in pooled.items()
            if has_intervals and name not in NO_INTERVAL
        }
        changes: dict[str, Any] = {
            "metrics": summed.metrics | {name: its.value for name, its in pooled.items()},
            "intervals": {name: ends for name, ends in intervals.items() if ends},
        }
        if labelled := [s.score.samples for s in sites if s.score.samples is not None]:
            changes["samples"] = sum(labelled)
        for kind in ("classes", "targets"):
            if not (parts := getattr(summed, kind)):
                continue
            changes[kind] = {
                name: cls.of([s.part(name) for s in sites], task, has_intervals=has_intervals).score
                for name in parts
            }
            changes[f"{kind}_averaged"] = {
                name: sum(name not in its.undefined for its in parts.values())
                for name in getattr(summed, f"{kind}_averaged")
            }
        return cls(summed.model_copy(update=changes), sites, pooled, has_intervals)

    @property
    def counts(self) -> dict[str, int]:
        return {name: its.sites for name, its in self.pooled.items()}

    @property
    def new_site(self) -> dict[str, Interval]:
        varying = (name for name, (low, high) in self.score.intervals.items() if low < high)
        found = {name: self.pooled[name].prediction_interval() for name in varying}
        return {name: ends for name, ends in found.items() if ends}


def _is_fixed(sites: Sequence[SiteScore], metric: str) -> bool:
    """So is one that is 0 by convention everywhere, as the baseline's MCC is."""
    return all(site.is_fixed(metric) for site in sites if site.has(metric))


def _pool(sites: Sequence[SiteScore], metric: Metric) -> Pooled:
    sites = [site for site in sites if site.has(metric.name)]
    values = np.array([site.score.metrics[metric.name] for site in sites], float)
    variances = np.array([np.square(site.deviations(metric.name)).sum() for site in sites])
    sizes = np.array([site.size(metric) for site in sites])
    # Not for a metric of the user's: if its variance rose with it, high sites would count less.
    if metric.bounds == ANY_NUMBER and metric.needs_many_rows:
        return pool_unbounded(values, variances, sizes)
    return pool(values, variances, sizes, metric.bounds)


def compare_pooled(
    a: tuple[str, PooledSites], b: tuple[str, PooledSites], metric: Metric, *, are_same: bool
) -> Comparison:
    """Compare two named predictors at the same sites, with an unadjusted p-value."""
    (a_name, first), (b_name, second), name = a, b, metric.name
    one, other = first.score.metrics[name], second.score.metrics[name]
    if one is None or other is None:
        return Comparison(a=a_name, b=b_name, metric=name, difference=None)
    difference = one - other
    test: _Test = None
    if are_same:
        difference, test = 0.0, (NO_DIFFERENCE, 1.0)
    elif first.has_intervals and name not in NO_INTERVAL:
        if _is_fixed(second.sites, name):
            test = _against_fixed(first, other, name, sign=1)
        elif _is_fixed(first.sites, name):
            test = _against_fixed(second, one, name, sign=-1)
        else:
            test = _paired(first.sites, second.sites, metric, difference)
    interval, p_value = test or (None, None)
    return Comparison(
        a=a_name,
        b=b_name,
        metric=name,
        difference=difference,
        interval=interval,
        method="meta_analysis" if interval else None,
        p_unadjusted=p_value,
    )


def _against_fixed(free: PooledSites, null: float, metric: str, sign: int) -> _Test:
    """Against a score that can't vary, a difference is the other score's own interval, moved."""
    if _is_fixed(free.sites, metric) or not (ends := free.score.intervals.get(metric)):
        return None
    low, high = sorted(sign * (end - null) for end in ends)
    return (low, high), free.pooled[metric].p_value(null)


def _paired(
    first: Sequence[SiteScore], second: Sequence[SiteScore], metric: Metric, difference: float
) -> _Test:
    """Pool the sites' differences. The interval holds for that, and for the one that is shown."""
    name, width = metric.name, metric.bounds[1] - metric.bounds[0]
    pairs = [(a, b) for a, b in zip(first, second, strict=True) if a.has(name) and b.has(name)]
    if not pairs:
        return None
    values = np.array([[its.score.metrics[name] for its in pair] for pair in pairs], float)
    variances = np.array(
        [np.square(a.deviations(name) - b.deviations(name)).sum() for a, b in pairs]
    )
    sizes = np.array([min(its.size(metric) for its in pair) for pair in pairs])
    # Two predictors can agree on every row here, and not on the next.
    if metric.needs_threshold and metric.bounds != ANY_NUMBER:
        variances += (width if math.isfinite(width) else 1) ** 2 / len(pairs) / sizes**2
    found = pool(values[:, 0] - values[:, 1], variances, sizes, ANY_NUMBER)
    if not (ends := found.interval()):
        return None
    shift = difference - found.value
    interval = ends[0] + min(shift, 0), ends[1] + max(shift, 0)
    p_values = (found.p_value(null) or 0 for null in (0, -shift))
    return within(interval, (-width, width)), max(p_values) if difference * found.value > 0 else 1.0
