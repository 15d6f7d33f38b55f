"""Paired comparisons over several splits."""

import math

from scipy.optimize import brentq
from scipy.special import stdtr

from heldout.evaluation.results import NO_DIFFERENCE, Comparison
from heldout.metrics.across_splits import Design, ScoredAcross
from heldout.metrics.bootstrap import Bootstrap, Interval
from heldout.metrics.estimate import Estimate

_ROUNDING = 1e-10
_FAR = 40.0  # Standard errors.


def compare_across(
    a: tuple[str, ScoredAcross],
    b: tuple[str, ScoredAcross],
    metric: str,
    design: Design,
    bootstrap: Bootstrap,
) -> Comparison:
    """Compare two named predictors from one call of `score_across`, with an unadjusted p-value."""
    (a_name, first), (b_name, second) = a, b
    one, other = first.score.metrics[metric], second.score.metrics[metric]
    if one is None or other is None:
        return Comparison(a=a_name, b=b_name, metric=metric, difference=None)
    difference, interval, p_value = _minus(one, other), None, None
    if first.digest == second.digest:
        interval, p_value = NO_DIFFERENCE, 1.0
    elif metric in first.estimates and metric in second.estimates:
        interval, p_value = _test(first.estimates[metric], second.estimates[metric])
    return Comparison(
        a=a_name,
        b=b_name,
        metric=metric,
        difference=difference,
        interval=interval,
        method="across_splits" if interval else None,
        p_unadjusted=p_value,
    )


def _test(a: Estimate, b: Estimate) -> tuple[Interval, float]:
    paired = a.variation.minus(b.variation)
    own = a.variation.variance, b.variation.variance
    share = math.sqrt(paired.variance / sum(own)) if sum(own) else 1.0
    centres = _minus(a.value, b.value), _minus(a.pooled, b.pooled)

    def interval(critical: float) -> Interval:
        a_low, a_high = a.around(a.value, critical, own[0])
        b_low, b_high = b.around(b.value, critical, own[1])
        low = min(centres) - share * math.hypot(a.value - a_low, b_high - b.value)
        high = max(centres) + share * math.hypot(a_high - a.value, b.value - b_low)
        (a_low, a_high), (b_low, b_high) = a.span(critical, own[0]), b.span(critical, own[1])
        return max(low, a_low - b_high), min(high, a_high - b_low)

    def clearance(critical: float) -> float:
        low, high = interval(critical)
        return max(low, -high)

    if clearance(0) <= 0:
        return interval(paired.critical), 1.0
    reach = _FAR if clearance(_FAR) > 0 else brentq(clearance, 0, _FAR)
    return interval(paired.critical), float(2 * stdtr(paired.freedom, -reach))


def _minus(first: float, second: float) -> float:
    return 0.0 if math.isclose(first, second, rel_tol=_ROUNDING) else first - second
