"""DeLong's test for two AUCs on the same independent samples."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from heldout.arrays import Floats, Mask
from heldout.metrics.bootstrap import LEVEL, Interval


@dataclass(frozen=True)
class DeLong:
    difference: float
    """The first AUC less the second."""
    interval: Interval
    standard_error: float
    z: float
    p_value: float
    """Two-sided. With a standard error of 0, it is 1 for equal AUCs and NaN otherwise."""


def delong(is_positive: Mask, first: Floats, second: Floats) -> DeLong:
    """Compare two scores. Each class has at least two samples."""
    gaps = [
        _share_below(first[side], first[~side]) - _share_below(second[side], second[~side])
        for side in (is_positive, ~is_positive)
    ]
    difference = float(gaps[0].mean())
    error = math.sqrt(sum(gap.var(ddof=1) / len(gap) for gap in gaps))
    z = difference / error if error > 1e-15 else math.nan if abs(difference) > 1e-15 else 0.0
    margin = float(ndtri((1 + LEVEL) / 2)) * error
    # A constant has an AUC of exactly 0.5. Any other score can lie up to 0.5 from that.
    limit = sum(0.5 for scores in (first, second) if (scores != scores[0]).any())
    interval = max(difference - margin, -limit), min(difference + margin, limit)
    return DeLong(difference, interval, error, z, float(2 * ndtr(-abs(z))))


def _share_below(scores: Floats, others: Floats) -> Floats:
    """Return the share of `others` that each score beats, with ties as halves."""
    others = np.sort(others)
    ranks = np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")
    return ranks / (2 * len(others))
