"""How much a score depends on which units were scored, by Fay's balanced half-samples.

Each replicate gives about half of the units three times the weight of the others. Unlike a
bootstrap resample it drops no row, so no rare class goes missing. And the halves are orthogonal, so
a table of 100 rows needs only 128 replicates and has almost no Monte Carlo error.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import hadamard

from heldout.arrays import Floats, Integers
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.values import Scorer, Values

_FEWEST_COLUMNS = 63
_MOST_COLUMNS = 511  # A standard error is then within about 3%.
_CHUNK_CELLS = 2**17


@dataclass(frozen=True)
class HalfSamples:
    weights: Floats
    """Of shape (replicates, columns). They are whole numbers, as scorers expect."""
    columns: Integers
    """Each sample's column. Units share one at random if there are too many of them."""

    @classmethod
    def of(cls, bootstrap: Bootstrap) -> Self:
        distinct, units = np.unique(bootstrap.units, return_inverse=True)
        wanted = min(len(distinct), max(bootstrap.resamples, _FEWEST_COLUMNS), _MOST_COLUMNS)
        size = 2 ** wanted.bit_length()
        columns = np.random.default_rng(bootstrap.seed).permutation(len(distinct)) % (size - 1)
        return cls((2 + hadamard(size)[:, 1:]).astype(np.float64), columns[units])

    @property
    def units(self) -> int:
        """How many parts of the samples are weighted independently."""
        return int(self.columns.max()) + 1

    def measure(self, scorer: Scorer, rows: Integers, names: Collection[str]) -> Values:
        """Return each replicate's metrics, from a scorer of these rows."""
        columns, step = self.columns[rows], max(1, _CHUNK_CELLS // len(rows))
        chunks = (self.weights[at : at + step] for at in range(0, len(self.weights), step))
        return Values.join([scorer.measure(chunk.take(columns, axis=1), names) for chunk in chunks])


def deviations(replicates: Floats, units: int) -> Floats:
    """Centre and scale a metric's replicates, so that their squares add up to its variance."""
    known = np.isfinite(replicates)
    if units < 2 or not known.any():
        return np.zeros(len(replicates))
    centred = np.where(known, replicates - replicates[known].mean(), 0)
    # Weights move by half of their mean, where a bootstrap's move by the whole of it.
    return np.asarray(2 * centred * np.sqrt(units / (units - 1) / known.sum()))
