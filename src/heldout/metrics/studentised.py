"""The studentised bootstrap, for means of losses.

Losses are skewed: a set that lacks the rare large ones has both a low mean and a small standard
error. Percentiles miss that link, and the resamples' own t statistics show it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from heldout.arrays import Floats, Integers
from heldout.metrics.bootstrap import LEVEL, Interval
from heldout.metrics.values import ratio

MOST_UNITS = 5000
"""Beyond this, a mean is nearly normal, and percentiles spare the time and the memory."""
# A resample of equal losses has no standard error, and would make the interval endless.
_SMALLEST_ERROR = 0.25  # As a share of the whole set's.


@dataclass(frozen=True)
class Loss:
    """A metric as `offset + sign * (sum of losses / sum of weights) ** power`, by unit."""

    losses: Floats
    weights: Floats
    power: float = 1
    sign: float = 1
    offset: float = 0

    @classmethod
    def mean_of(cls, losses: Floats, units: Integers, power: float = 1) -> Self:
        return cls(sums_by(units, losses), sums_by(units, np.ones(len(units))), power)

    @property
    def mean(self) -> float:
        return float(ratio(self.losses.sum(), self.weights.sum()))

    def as_metric(self, mean: float) -> float:
        return self.offset + self.sign * math.pow(mean, self.power)

    def linearised(self) -> Floats:
        """Return a value per unit whose plain mean moves as `mean ** power` does."""
        if not (mean := self.mean):
            return np.zeros(len(self.losses))
        shares = (self.losses / mean - self.weights) / self.weights.mean()
        return np.asarray(math.pow(mean, self.power) * (1 + self.power * shares))


def sums_by(units: Integers, values: Floats, count: int = 0) -> Floats:
    return np.asarray(np.bincount(units, values, count), np.float64)


def mean_over_targets(targets: Sequence[Loss]) -> Loss:
    losses = np.mean([target.linearised() for target in targets], axis=0)
    return Loss(losses, np.ones(len(losses)), 1, targets[0].sign, targets[0].offset)


class Studentised:
    """Collects one loss's t statistics, a chunk of resamples at a time."""

    def __init__(self, loss: Loss) -> None:
        self._loss, self._statistics = loss, list[Floats]()
        # Both sum to 1, so the mean is 1 and no square can overflow.
        losses, weights = loss.losses / loss.losses.sum(), loss.weights / loss.weights.sum()
        gaps = losses - weights
        self._terms = np.stack([gaps, weights, gaps**2, gaps * weights, weights**2])
        self._error = math.sqrt(gaps @ gaps)

    @property
    def has_spread(self) -> bool:
        return self._error > 1e-12

    def add(self, counts: Floats) -> None:
        """Take how often each unit was drawn, as (resamples, units)."""
        gaps, weights, squares, products, weight_squares = self._terms @ counts.T
        shift = ratio(gaps, weights)
        spread = np.sqrt((squares - 2 * shift * products + shift**2 * weight_squares).clip(0))
        errors = np.maximum(ratio(spread, weights), _SMALLEST_ERROR * self._error)
        self._statistics.append(shift / errors)

    def interval(self) -> Interval | None:
        """Return the studentised interval, or Student's on the log scale where that is wider."""
        statistics = np.concatenate(self._statistics)
        statistics = statistics[np.isfinite(statistics)]
        units = int(np.count_nonzero(self._loss.weights))
        if len(statistics) < 2 or units < 2:
            return None
        tail = (1 - LEVEL) / 2
        low, high = 1 - self._error * np.quantile(statistics, [1 - tail, tail])
        error = self._error * math.sqrt(units / (units - 1))
        factor = math.exp(float(stdtrit(units - 1, 1 - tail)) * error)
        means = self._loss.mean * np.array([min(low, 1 / factor), max(high, factor)]).clip(0)
        first, second = sorted(self._loss.as_metric(mean) for mean in means)
        return first, second
