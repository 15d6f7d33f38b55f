"""Wilson's interval for any bounded score, and the effective number of samples behind it.

One more mistake moves a score by about its range over that size. An infinite size marks a score
that no sample can move, such as the AUC of a constant.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtr, stdtrit

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.outcome import effective_size
from heldout.metrics.bootstrap import LEVEL, Interval

_PRIOR = 0.5  # Half a sample, which could move the score by 1 / size.
FEW_EQUAL_UNITS = 20


@dataclass(frozen=True)
class Wilson:
    estimate: float
    bounds: Interval
    trials: float
    """The number of independent trials whose proportion would vary as the score does."""
    freedom: float

    @classmethod
    def of(cls, estimate: float, bounds: Interval, error: float, size: float, freedom: int) -> Self:
        """Take the bootstrap's standard error, and the number of samples that the score rests on.

        Near a bound the resamples agree, so the error says little. The prior then moves `trials`
        to `size`. For a plain proportion, the two are equal anyway.
        """
        low, high = bounds
        share = min(max((estimate - low) / (high - low), 0), 1)
        variance = (error / (high - low)) ** 2
        trials = (share * (1 - share) + _PRIOR / size) / (variance + _PRIOR / size**2)
        # The error of a score that rests on a few of the samples is itself less certain.
        return cls(estimate, bounds, trials, min(freedom, 2 * size))

    def interval(self) -> Interval:
        low, high = self.bounds
        below, above = max(self.estimate - low, 0), max(high - self.estimate, 0)
        pull = float(stdtrit(self.freedom, (1 + LEVEL) / 2)) ** 2 / self.trials
        shift = pull * (above - below) / 2
        margin = math.sqrt(pull * below * above + (pull * (high - low) / 2) ** 2)
        # At a bound, rounding could leave the estimate just outside.
        return (
            self.estimate + (shift - margin) / (1 + pull) if below else low,
            self.estimate + (shift + margin) / (1 + pull) if above else high,
        )

    def p_value(self, null: float) -> float:
        """Return the score test's two-sided p-value. The interval holds what it doesn't reject."""
        low, high = self.bounds
        error = math.sqrt((null - low) * (high - null) / self.trials)
        return float(2 * stdtr(self.freedom, -abs(self.estimate - null) / error))


class EffectiveSize:
    """Counts rows, and discounts them for unequal weights and for errors alike within a unit.

    The errors are continuous, so they show that resemblance even if no decision is wrong.
    """

    def __init__(self, errors: Floats, weights: Floats, units: Integers) -> None:
        self._weights, self._units = weights, units
        self._is_independent = units.max() + 1 == len(units)
        self._ranks = np.zeros(len(units)) if self._is_independent else _ranks(errors)

    def of(self, rows: Mask) -> float:
        weights = self._weights[rows]
        return self._if_equal(rows) * (effective_size(weights) / (len(weights) or 1))

    def _if_equal(self, rows: Mask) -> float:
        count = int(rows.sum())
        if self._is_independent or not count:
            return count
        units, centred = self._units[rows], self._ranks[rows] - self._ranks[rows].mean()
        fewest = kish_count(units)
        if fewest == 1 or not centred.any():
            return fewest
        totals = np.bincount(units, centred)
        design_effect = (totals @ totals) / (1 - 1 / fewest) / (count * centred.var(ddof=1))
        return max(fewest, count / max(float(design_effect), 1))

    def of_all(self) -> float:
        return self.of(np.ones(len(self._units), bool))


def kish_count(units: Integers) -> float:
    """Return how many equal units these are worth, if each unit's rows are copies."""
    return effective_size(np.bincount(units).astype(np.float64))


def size_of_mean(sizes: Iterable[float]) -> float:
    """Return the size of a mean over classes or targets. Those without samples don't count."""
    steps = [1 / size for size in sizes if size]
    if not any(steps):
        return math.inf if steps else 0
    return len(steps) / math.hypot(*steps)


def class_sizes(
    size: EffectiveSize, truth: Mask, decided: Mask, scores: Floats
) -> dict[str, float]:
    """Return the sizes for one class against the rest."""
    positives, negatives = size.of(truth), size.of(~truth)
    said_yes, said_no = size.of(decided), size.of(~decided)
    both = size_of_mean([positives, negatives])
    is_constant = bool(positives and negatives and (scores == scores[0]).all())
    return {
        "roc_auc": (math.inf if is_constant else both) if positives and negatives else 0,
        "average_precision": positives,
        "balanced_accuracy": math.inf if is_constant and not (said_yes and said_no) else both,
        "precision": said_yes,
        "recall": positives,
        "specificity": negatives,
        "npv": said_no,
        "f1": size.of(truth | decided),
        "mcc": both,
    }


def unseen_log_loss(size: float) -> dict[str, float]:
    """By the rule of three, a set can lack 3 mistakes that it was due. Each costs about 1."""
    return {"log_loss": 3 / size}


def _ranks(values: Floats) -> Floats:
    """Equal values share their mean rank. Importing scipy.stats for this takes half a second."""
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[levels])


def share_interval(hits: Mask, weights: Floats, units: Integers, size: float) -> Interval | None:
    """Return Wilson's interval, with the error that the units' totals show. One unit shows none.

    `size` is the effective number of rows. Repeats steady the share, but they add no rows, so it
    never rests on more trials than that.
    """
    units = np.unique(units, return_inverse=True)[1]
    count, share = int(units.max()) + 1, float(np.average(hits, weights=weights))
    if count < 2:
        return None
    totals = np.bincount(units, weights * (hits - share))
    error = math.sqrt(totals @ totals * count / (count - 1)) / float(weights.sum())
    wilson = Wilson.of(share, (0, 1), error, size, count - 1)
    return replace(wilson, trials=min(wilson.trials, size)).interval()
