"""Resampling whole units of samples, and the percentile and studentised intervals that follow."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, stdtrit

from heldout.core.arrays import Floats, Integers
from heldout.core.scoring import ratio
from heldout.progress import shown

LEVEL = 0.95
FEW_UNITS = 30
_CHUNK_CELLS = 2**17  # Small enough to stay in the processor's cache.

Interval = tuple[float, float]
MOST_UNITS = 5000
"""Beyond this, a mean is nearly normal, and percentiles spare the time and the memory."""
# A resample of equal losses has no standard error, and would make the interval endless.
_SMALLEST_ERROR = 0.25  # As a share of the whole set's.


@dataclass(frozen=True)
class Bootstrap:
    units: Integers
    """Each sample's unit, as a code from 0. Samples of one unit are drawn together."""
    resamples: int
    seed: int = 0

    @cached_property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    @property
    def freedom(self) -> int:
        return self.n_units - 1

    @cached_property
    def critical(self) -> float:
        """How many standard errors a 95% interval reaches to each side."""
        return float(stdtrit(self.freedom, (1 + LEVEL) / 2))

    def counts(self) -> Iterator[Floats]:
        """Yield how often each sample is drawn, in chunks of shape (resamples, samples)."""
        random, n_units = np.random.default_rng(self.seed), self.n_units
        resamples = self.resamples if n_units > 1 else 0
        chunk = max(1, _CHUNK_CELLS // len(self.units))
        # Once it has freed a block this large, glibc stops handing each chunk's arrays back to the
        # system, which takes a third of the time.
        np.empty(2**24, np.uint8)
        for start in shown(range(0, resamples, chunk), "Resampling"):
            drawn = random.integers(n_units, size=(min(chunk, resamples - start), n_units))
            drawn += np.arange(0, drawn.size, n_units)[:, None]  # One count then serves all rows.
            times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
            yield times.astype(np.float64).take(self.units, axis=1)

    def by_unit(self, counts: Floats) -> Floats:
        """Return a chunk of `counts` with one column for each unit."""
        return counts.take(self._first_rows, axis=1)

    def interval(self, values: Floats) -> Interval | None:
        """Return the expanded percentile interval of the resamples in which a value is defined.

        Plain percentiles are too narrow with few units, in the way that a z interval is beside
        Student's. The tails are therefore cut where Student's t would cut them.
        """
        values = values[np.isfinite(values)]
        if len(values) < 2:
            return None
        tail = ndtr(self._inflation * stdtrit(self.freedom, (1 - LEVEL) / 2))
        low, high = np.quantile(values, [tail, 1 - tail])
        return float(low), float(high)

    def standard_error(self, values: Floats) -> float | None:
        values = values[np.isfinite(values)]
        return float(values.std(ddof=1) * self._inflation) if len(values) > 1 else None

    @cached_property
    def _first_rows(self) -> Integers:
        return np.unique(self.units, return_index=True)[1]

    @property
    def _inflation(self) -> float:
        """The bootstrap's variance divides by n where n - 1 is unbiased."""
        return float(np.sqrt(self.n_units / (self.n_units - 1)))


@dataclass(frozen=True)
class Loss:
    """A metric as `offset + sign * (sum of losses / sum of weights) ** power`, by unit."""

    losses: Floats
    weights: Floats
    power: float = 1
    sign: float = 1
    offset: float = 0

    @classmethod
    def mean_of(cls, losses: Floats, weights: Floats, units: Integers, power: float = 1) -> Self:
        return cls(sums_by(units, weights * losses), sums_by(units, weights), power)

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
    """Collects one loss's t statistics, a chunk of resamples at a time.

    Losses are skewed: a set that lacks the rare large ones has both a low mean and a small standard
    error. Percentiles miss that link, and the resamples' own t statistics show it.
    """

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
