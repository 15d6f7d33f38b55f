"""From a score's variation over rows and splits to its interval.

docs/cross-validated-interval.md has the simulations that chose these rules.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from heldout.arrays import Floats
from heldout.metrics.bootstrap import LEVEL, Interval

INFLATION = 1.35
NO_VARIANCE = 1e-24  # Relative to the square of a score. Rounding leaves less.


@dataclass(frozen=True)
class Variation:
    """Deviations whose squares add up to variances. Those of two predictors pair up."""

    rows: Floats
    """Of each round's score, in shape (rounds, replicates)."""
    splits: Floats
    """Of the mean, from leaving out each split."""
    units: int
    splits_differ: bool
    """Whether the splits are sites or periods, and not draws from the same rows."""

    def minus(self, other: Self) -> Self:
        rows, splits = self.rows - other.rows, self.splits - other.splits
        return type(self)(rows, splits, self.units, self.splits_differ)

    @property
    def variance(self) -> float:
        of_rows = float(np.square(self.rows.mean(axis=0)).sum())
        if self.splits_differ:
            return max(of_rows, float(np.square(self.splits).sum()))
        return INFLATION**2 * of_rows

    @property
    def freedom(self) -> int:
        return (len(self.splits) if self.splits_differ else self.units) - 1

    @property
    def critical(self) -> float:
        return float(stdtrit(self.freedom, (1 + LEVEL) / 2))


@dataclass(frozen=True)
class Estimate:
    value: float
    pooled: float
    """The same from each round's rows together, where a mean over small folds is biased."""
    variation: Variation
    limits: Interval
    trials: float
    """As a proportion, how many independent trials it rests on."""

    def interval(self) -> Interval:
        return self.span(self.variation.critical, self.variation.variance)

    def prediction_interval(self) -> Interval:
        """Return where the score of one more split would fall."""
        splits = len(self.variation.splits)
        return self.span(self.variation.critical, self.variation.variance * (splits + 1))

    def span(self, critical: float, variance: float) -> Interval:
        ends = [self.around(centre, critical, variance) for centre in (self.value, self.pooled)]
        return min(self.value, *(e[0] for e in ends)), max(self.value, *(e[1] for e in ends))

    def around(self, centre: float, critical: float, variance: float) -> Interval:
        """Return an interval that leans away from the ends of the metric's range."""
        lowest, highest = self.limits
        if math.isfinite(highest - lowest):
            width = highest - lowest
            low, high = _wilson(
                (centre - lowest) / width, variance / width**2, critical, self.trials
            )
            return lowest + width * low, lowest + width * high
        margin = critical * math.sqrt(variance)
        if math.isinf(lowest) and math.isinf(highest):
            return centre - margin, centre + margin
        end = lowest if math.isfinite(lowest) else highest
        if centre == end:
            return end, end
        factor = math.exp(min(margin / abs(centre - end), 50))
        near, far = end + (centre - end) / factor, end + (centre - end) * factor
        return min(near, far), max(near, far)


def _wilson(share: float, variance: float, critical: float, trials: float) -> Interval:
    """Wilson's interval, at the number of trials that would give this variance."""
    spread = share * (1 - share)
    pull = critical**2 * (variance / spread if spread > 1e-12 else 1 / trials)
    margin = math.sqrt(pull * max(spread, 0) + pull**2 / 4)
    low, high = ((share + pull / 2 + side * margin) / (1 + pull) for side in (-1, 1))
    return max(low, 0.0), min(high, 1.0)
