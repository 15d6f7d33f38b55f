"""How many rows it takes to validate a model: enough for narrow intervals of its measures.

Riley et al., Statistics in Medicine 40 (2021) 4230 for a binary outcome, and Archer et al.,
Statistics in Medicine 40 (2021) 133 for a continuous one.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping

import numpy as np

from heldout.core.arrays import Floats
from heldout.core.links import SMALLEST_PROBABILITY, logit

WIDTHS = {"observed_expected": 0.2, "calibration_slope": 0.2, "roc_auc": 0.1, "r2": 0.1}
"""Of each measure's 95% interval."""
RESIDUAL_VARIANCE = "residual_variance"
_FOR_THE_RESIDUAL_VARIANCE = 235
_MORE_THAN_ANY_TABLE = 10**12


def _variance(metric: str) -> float:
    return (WIDTHS[metric] / (2 * 1.96)) ** 2


def for_risks(risks: Floats, share: float, auc: float | None = None) -> dict[str, int]:
    """`share` of the rows have the outcome. As in the paper, the model counts as calibrated."""
    if not 0 < share < 1:
        return {}
    needs = {"observed_expected": math.ceil((1 - share) / share / _variance("observed_expected"))}
    risks = risks.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    log_odds, weights = logit(risks), risks * (1 - risks)
    # One row's information on the slope, given that the intercept is estimated too.
    information = np.mean(weights * (log_odds - np.average(log_odds, weights=weights)) ** 2)
    if information > 1e-9:
        needs["calibration_slope"] = math.ceil(1 / (information * _variance("calibration_slope")))
    if auc is not None and 0 < auc < 1:
        needs["roc_auc"] = _for_an_auc(auc, share)
    return needs


def _for_an_auc(auc: float, share: float) -> int:
    def precision(rows: int) -> float:
        """The inverse of Newcombe's variance."""
        pairs = 1 + (rows / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
        return rows**2 * share * (1 - share) / (auc * (1 - auc) * pairs)

    sizes = range(2, _MORE_THAN_ANY_TABLE)
    return sizes[bisect_left(sizes, 1 / _variance("roc_auc"), key=precision)]


def for_a_mean(r2: float | None) -> dict[str, int]:
    """The paper's fourth criterion, for the mean error, needs a margin in the outcome's units."""
    needs = {RESIDUAL_VARIANCE: _FOR_THE_RESIDUAL_VARIANCE}
    if r2 is not None and 0 < r2 < 1:
        needs["r2"] = math.ceil(4 * r2 * (1 - r2) ** 2 / _variance("r2"))
        needs["calibration_slope"] = math.ceil((1 - r2) / r2 / _variance("calibration_slope") + 1)
    return needs


def from_intervals(rows: int, intervals: Mapping[str, tuple[float, float]]) -> dict[str, int]:
    """Scale the intervals that `rows` gave, whose widths fall with the root of their number.

    Censoring leaves no formula. Riley et al. (2022) simulate cohorts, and here the resamples of the
    cohort at hand stand in for those.
    """
    needs = {}
    for metric in (name for name in WIDTHS if name in intervals):
        low, high = intervals[metric]
        if metric == "observed_expected":  # Its criterion is on the logarithm.
            low, high = math.log(low) if low > 0 else -math.inf, math.log(high) if high else 0
        if 0 < high - low < math.inf:
            needs[metric] = math.ceil(rows * ((high - low) / WIDTHS[metric]) ** 2)
    return needs
