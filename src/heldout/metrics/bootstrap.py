"""Resampling whole units of samples, and the intervals that follow."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, stdtrit

from heldout.arrays import Floats, Integers
from heldout.progress import shown

LEVEL = 0.95
FEW_UNITS = 30
_CHUNK_CELLS = 2**17  # Small enough to stay in the processor's cache.

Interval = tuple[float, float]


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
            drawn = np.empty((min(chunk, resamples - start), n_units))
            for row in drawn:
                row[:] = np.bincount(random.integers(n_units, size=n_units), minlength=n_units)
            yield drawn.take(self.units, axis=1)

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
