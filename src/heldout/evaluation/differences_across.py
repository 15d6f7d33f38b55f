"""Paired comparisons over several splits."""

import math
from dataclasses import replace

from scipy.optimize import brentq
from scipy.special import stdtr

from heldout.evaluation.comparisons import are_alike, minus
from heldout.evaluation.results import NO_DIFFERENCE, Comparison
from heldout.metrics.across_splits import ScoredAcross
from heldout.metrics.bootstrap import Interval
from heldout.metrics.estimate import Estimate
from heldout.tasks.metric_names import DECIDED

_FAR = 1000.0  # Times the 95% margin.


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
    difference, interval, p_value = _minus(one, other), None, None
    pairs = zip(first.predictions, second.predictions, strict=True)
    if difference == 0 and all(are_alike(*pair, metric) for pair in pairs):
        interval, p_value = NO_DIFFERENCE, 1.0
    elif (left := _estimate(first, second, metric)) and (right := _estimate(second, first, metric)):
        interval, p_value = _test(left, right, metric)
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


def _test(a: Estimate, b: Estimate, metric: str) -> tuple[Interval, float]:
    """Combine the two scores' own margins, and find the level at which the result reaches 0.

    The margins lean away from the bounds, so the difference implies no impossible score.
    """
    shrinkage = _shrinkage(a, b, metric)
    centres = _minus(a.value, b.value), _minus(a.pooled, b.pooled)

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


def _shrinkage(a: Estimate, b: Estimate, metric: str) -> float:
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
            paired = max(paired, step if metric in DECIDED else step**3 / (step + variance) ** 2)
    return math.sqrt(paired / independent) if independent else 1.0


def _minus(first: float, second: float) -> float:
    return float(minus(first, second))
