"""Paired comparisons, on one split or over several: is a difference more than noise?"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Literal

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtr, stdtrit

from heldout.core.arrays import Floats
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.scoring import Metric
from heldout.evaluation.results import NO_DIFFERENCE, Comparison
from heldout.metrics.across_splits import ScoredAcross
from heldout.metrics.bootstrap import LEVEL, Bootstrap, Interval
from heldout.metrics.classification import RANKED, ZERO_IF_EMPTY, DeLong, delong
from heldout.metrics.estimates import Estimate
from heldout.metrics.intervals import within
from heldout.metrics.scores import Scored
from heldout.metrics.wilson import Wilson

# Two ways to average the same members differ by this share of a score, steadily enough to test.
_ROUNDING = 1e-10
# With fewer samples of a class, DeLong's normal approximation rejects too often.
_DELONG_CLASS = 20

_FAR = 1000.0  # Times the 95% margin.

_Test = tuple[Interval | None, float | None]
"""An interval, and the p-value that is under 0.05 exactly if it excludes 0."""


def pairs_to_compare(
    models: Sequence[str], best_model: str | None, reference: str | None = None
) -> list[tuple[str, str]]:
    """Pair each model and the ensemble with the reference, by default the best model."""
    names = [f"models.{model}" for model in models]
    if best_model is None or not models:
        return [("ensemble", other) for other in [*names, "baseline"]]
    best, against = f"models.{best_model}", f"models.{reference or best_model}"
    rivals = [(name, against) for name in names if name != against]
    return [*rivals, *(("ensemble", other) for other in dict.fromkeys([against, best, "baseline"]))]


def with_p_values(comparisons: Sequence[Comparison], *, tested: bool) -> list[Comparison]:
    """Add Holm's adjustment or, for data that the choices were made on, remove the p-values."""
    if not tested:
        return [c.model_copy(update={"p_value": None, "p_unadjusted": None}) for c in comparisons]
    firsts = [_first_alike(comparison, comparisons) for comparison in comparisons]
    family = sorted(
        (c.p_unadjusted, position)
        for position, c in enumerate(comparisons)
        if c.p_unadjusted is not None and not c.is_with_itself and firsts[position] == position
    )
    adjusted, floor = {}, 0.0
    for rank, (p_value, position) in enumerate(family):
        floor = adjusted[position] = max(floor, min(1.0, (len(family) - rank) * p_value))
    return [
        c.model_copy(update={"p_value": adjusted.get(first, c.p_unadjusted)})
        for first, c in zip(firsts, comparisons, strict=True)
    ]


def distinct(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Leave out those that repeat an earlier one, since the ensemble is just one of the models."""
    return [its for at, its in enumerate(comparisons) if _first_alike(its, comparisons) == at]


def _first_alike(comparison: Comparison, among: Sequence[Comparison]) -> int:
    """Return its position or, where the ensemble is just one model, that of the same test of it."""
    own = next(at for at, other in enumerate(among) if other is comparison)
    if comparison.a != "ensemble":
        return own
    renamed = (other.model_copy(update={"a": "ensemble"}) for other in among)
    return next((at for at, other in enumerate(renamed) if other == comparison), own)


# Within one split


def compare(
    a: tuple[str, Scored],
    b: tuple[str, Scored],
    metric: str,
    outcome: Outcome,
    bootstrap: Bootstrap,
) -> Comparison:
    """Compare two named predictors on the same samples, with an unadjusted p-value."""
    (a_name, first), (b_name, second) = a, b
    values = np.array([first.score.metrics[metric], second.score.metrics[metric]], float)
    difference = None if np.isnan(values).any() else float(_minus(*values))
    interval, method, p_value = None, None, None
    if difference is not None and (test := _delong(first, second, metric, outcome, bootstrap)):
        is_kept = bootstrap.resamples or test.interval == NO_DIFFERENCE
        interval, method, p_value = test.interval if is_kept else None, "delong", test.p_value
    elif difference is not None and metric in first.resampled:
        method = "bootstrap"
        if _is_fixed(first, metric) != _is_fixed(second, metric):
            interval, p_value = _against_fixed(first, second, metric, bootstrap)
        else:
            resampled = _paired(first.resampled[metric], second.resampled[metric], metric)
            interval, p_value = _paired_t(difference, resampled, [first, second], metric, bootstrap)
    if interval:
        interval = within(interval, _possible(first, [second], metric))
    return Comparison(
        a=a_name,
        b=b_name,
        metric=metric,
        difference=difference,
        interval=interval or _without_resampling(difference, [first, second], metric),
        method=method,
        p_unadjusted=p_value,
    )


def compare_with_members(
    a: tuple[str, Scored],
    b: tuple[str, Sequence[Sequence[Scored]]],
    metric: str,
    bootstrap: Bootstrap,
) -> Comparison:
    """Compare an ensemble with the mean score of its members, which `b` lists by model."""
    (a_name, ensemble), (b_name, members) = a, b

    def mean(values_of: Callable[[Scored], Floats]) -> Floats:
        by_model = [np.mean([values_of(member) for member in its], axis=0) for its in members]
        return np.asarray(np.mean(by_model, axis=0))

    def point(scored: Scored) -> Floats:
        return np.array(scored.score.metrics[metric], float)

    difference, interval = float(_minus(point(ensemble), mean(point))), None
    if math.isnan(difference):
        return Comparison(a=a_name, b=b_name, metric=metric, difference=None)
    everyone = [ensemble, *chain(*members)]
    if metric in ensemble.resampled:
        means = mean(lambda member: member.resampled[metric])
        if metric in ZERO_IF_EMPTY:  # The mean is then undefined only if every member is.
            is_known = mean(lambda member: np.isfinite(member.resampled[metric]) * 1.0) > 0
            means = np.where(is_known, mean(lambda m: np.nan_to_num(m.resampled[metric])), np.nan)
        resampled = _paired(ensemble.resampled[metric], means, metric)
        interval, _ = _paired_t(difference, resampled, everyone, metric, bootstrap)
    if interval:
        interval = within(interval, _possible(ensemble, everyone[1:], metric))
    method: Literal["bootstrap"] | None = "bootstrap" if interval else None
    interval = interval or _without_resampling(difference, everyone, metric)
    return Comparison(
        a=a_name, b=b_name, metric=metric, difference=difference, interval=interval, method=method
    )


def _delong(
    first: Scored, second: Scored, metric: str, outcome: Outcome, bootstrap: Bootstrap
) -> DeLong | None:
    """Return DeLong's test, where its variance can be trusted."""
    positives = outcome.values.sum()
    task, fewest = first.predictions.task, min(positives, len(outcome) - positives)
    if (
        metric != "roc_auc"
        or not task.has_threshold
        or task.targets
        or outcome.is_weighted
        or bootstrap.n_units < len(outcome)
        or fewest < _DELONG_CLASS
        or _is_fixed(first, metric) != _is_fixed(second, metric)
    ):
        return None
    test = delong(
        outcome.values == 1, first.predictions.scores[:, 0], second.predictions.scores[:, 0]
    )
    # That variance vanishes as an AUC comes within one sample of a bound.
    reach = max(abs((scored.score.metrics[metric] or 0) - 0.5) for scored in (first, second))
    is_sound = (0.5 - reach) * fewest >= 1 and test.standard_error > _ROUNDING
    return test if is_sound or _are_same([first, second], metric) else None


def _paired_t(
    difference: float,
    resampled: Floats,
    predictors: Sequence[Scored],
    metric: str,
    bootstrap: Bootstrap,
) -> _Test:
    """Return Student's interval and test, on the standard error of the resampled differences."""
    if (error := bootstrap.standard_error(resampled)) is None:
        return None, None
    freedom: float = bootstrap.freedom
    if not _are_same(predictors, metric):
        for scored in predictors:
            if size := scored.sizes.get(metric):
                error = max(error, _smallest_error(scored, metric, bootstrap))
                freedom = min(freedom, max(size - 1, 1))
    p_value = _t_test(difference, error, freedom)
    margin = float(stdtrit(freedom, (1 + LEVEL) / 2)) * error
    return None if p_value is None else (difference - margin, difference + margin), p_value


def _smallest_error(scored: Scored, metric: str, bootstrap: Bootstrap) -> float:
    """Two predictors can agree on every sample at hand, and still differ on the next one.

    That sample would move a metric of decisions by a whole step. Other metrics move by degrees,
    so for them the step counts only where it is large beside the score's own standard error.
    """
    low, high = scored.predictions.task.metric(metric).bounds
    step = (high - low) / scored.sizes[metric]
    if scored.predictions.task.metric(metric).needs_threshold or not step:
        return step
    error = bootstrap.standard_error(scored.resampled[metric]) or 0
    return step**3 / (step**2 + error**2)


def _against_fixed(first: Scored, second: Scored, metric: str, bootstrap: Bootstrap) -> _Test:
    """Against a score that can't vary, a difference is the other score's own interval, moved."""
    sign, free, fixed = (1, first, second) if _is_fixed(second, metric) else (-1, second, first)
    estimate, null = free.score.metrics[metric], fixed.score.metrics[metric]
    error = bootstrap.standard_error(free.resampled[metric])
    if estimate is None or null is None or error is None:
        return None, None
    bounds = free.predictions.task.metric(metric).bounds
    wilson = Wilson.of(estimate, bounds, error, free.sizes[metric], bootstrap.freedom)
    low, high = sorted(sign * (end - null) for end in wilson.interval())
    return (low, high), wilson.p_value(null)


def _is_fixed(scored: Scored, metric: str) -> bool:
    return scored.sizes.get(metric) == math.inf


def _possible(first: Scored, others: Sequence[Scored], metric: str) -> Interval:
    """Return the differences that keep each score in its range, given the other's interval."""
    low, high = first.predictions.task.metric(metric).bounds

    def ends_of(scored: Scored) -> Interval:
        is_zero_by_custom = metric in scored.score.undefined
        return (0, 0) if is_zero_by_custom else scored.score.intervals.get(metric, (low, high))

    first_low, first_high = ends_of(first)
    ends = [end for other in others for end in ends_of(other)]
    return max(low - max(ends), first_low - high), min(high - min(ends), first_high - low)


def _without_resampling(
    difference: float | None, predictors: Sequence[Scored], metric: str
) -> Interval | None:
    """Equal predictions tie on any sample. Equal scores may tie by chance, and get no interval."""
    return NO_DIFFERENCE if difference == 0 and _are_same(predictors, metric) else None


def _are_same(predictors: Sequence[Scored], metric: str) -> bool:
    first, *others = (scored.predictions for scored in predictors)
    return all(_are_alike(first, other, metric) for other in others)


def _paired(first: Floats, second: Floats, metric: str) -> Floats:
    """Return the difference per resample, NaN where it is undefined."""
    if metric not in ZERO_IF_EMPTY:
        return _minus(first, second)
    # A predictor that never says yes scores 0 against one that does, as in the point estimates.
    differences = _minus(np.nan_to_num(first), np.nan_to_num(second))
    return np.where(np.isnan(first) & np.isnan(second), np.nan, differences)


def _t_test(difference: float, error: float | None, freedom: float) -> float | None:
    """Return a two-sided p-value. Without any spread, only "no difference" can be said."""
    if error is None or error <= 1e-12 * abs(difference):
        return 1.0 if error == difference == 0 else None
    return float(2 * stdtr(freedom, -abs(difference) / error))


# Over several splits


def compare_across(
    a: tuple[str, ScoredAcross],
    b: tuple[str, ScoredAcross],
    metric: str,
) -> Comparison:
    """Compare two named predictors from one call of `score_across`, with an unadjusted p-value."""
    (a_name, first), (b_name, second) = a, b
    one, other = first.score.metrics[metric], second.score.metrics[metric]
    if one is None or other is None:
        return Comparison(a=a_name, b=b_name, metric=metric, difference=None)
    difference, interval, p_value = float(_minus(one, other)), None, None
    pairs = zip(first.predictions, second.predictions, strict=True)
    if difference == 0 and all(_are_alike(*pair, metric) for pair in pairs):
        interval, p_value = NO_DIFFERENCE, 1.0
    elif (left := _estimate(first, second, metric)) and (right := _estimate(second, first, metric)):
        interval, p_value = _test(left, right, first.predictions[0].task.metric(metric))
    return Comparison(
        a=a_name,
        b=b_name,
        metric=metric,
        difference=difference,
        interval=interval,
        method="across_splits" if interval else None,
        p_unadjusted=p_value,
    )


def _estimate(scored: ScoredAcross, rival: ScoredAcross, metric: str) -> Estimate | None:
    """A score that is 0 by custom, as the baseline's MCC is, has no interval but can be beaten."""
    if metric in scored.estimates:
        return scored.estimates[metric]
    if metric in scored.score.undefined and metric in rival.estimates:
        return replace(rival.estimates[metric], value=0.0, pooled=0.0, size=math.inf)
    return None


def _test(a: Estimate, b: Estimate, metric: Metric) -> tuple[Interval, float]:
    """Combine the two scores' own margins, and find the level at which the result reaches 0.

    The margins lean away from the bounds, so the difference implies no impossible score.
    """
    shrinkage = _shrinkage(a, b, metric)
    centres = float(_minus(a.value, b.value)), float(_minus(a.pooled, b.pooled))

    def interval(stretch: float) -> Interval:
        (a_low, a_high), (b_low, b_high) = a.around(a.value, stretch), b.around(b.value, stretch)
        low = min(centres) - shrinkage * math.hypot(a.value - a_low, b_high - b.value)
        high = max(centres) + shrinkage * math.hypot(a_high - a.value, b.value - b_low)
        (a_low, a_high), (b_low, b_high) = a.interval(stretch), b.interval(stretch)
        low, high = max(low, a_low - b_high), min(high, a_high - b_low)
        return min(low, centres[0]), max(high, centres[0])

    def clearance(stretch: float) -> float:
        low, high = interval(stretch)
        return max(low, -high)

    reach = 0.0
    if clearance(0) > 0:
        reach = _FAR if clearance(_FAR) > 0 else brentq(clearance, 0, _FAR)
    return interval(1), float(2 * stdtr(a.variation.freedom, -reach * a.variation.critical))


def _shrinkage(a: Estimate, b: Estimate, metric: Metric) -> float:
    """Return the paired standard error, over that of two independent scores."""
    if a.is_fixed or b.is_fixed:
        return 1.0
    paired, independent = a.variation.minus(b.variation).variance, 0.0
    for estimate in (a, b):
        low, high = estimate.bounds
        variance = estimate.variation.variance
        step = ((high - low) / estimate.size) ** 2 if estimate.size else 0.0
        independent += variance + step / 2
        # Two predictors can agree on every row at hand, and differ on the next. That row moves a
        # metric of decisions by a whole step, and others by less, unless they are at a bound.
        if step:
            paired = max(
                paired,
                step if metric.needs_threshold else step**3 / (step + variance) ** 2,
            )
    return math.sqrt(paired / independent) if independent else 1.0


# For both


def _are_alike(first: Predictions, second: Predictions, metric: str) -> bool:
    """Say whether they predict the same or, for a metric of ranks, rank the samples the same."""

    def ranks(predictions: Predictions) -> np.ndarray:
        return np.array([np.unique(its, return_inverse=True)[1] for its in predictions.scores.T])

    is_equal = not _minus(first.values, second.values).any()
    return is_equal or (metric in RANKED and np.array_equal(ranks(first), ranks(second)))


def _minus(first: Floats | float, second: Floats | float) -> Floats:
    return np.where(np.isclose(first, second, rtol=_ROUNDING, atol=0), 0.0, first - second)
