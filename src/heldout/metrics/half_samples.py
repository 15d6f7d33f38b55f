"""How much a score depends on which units were scored, by Fay's balanced half-samples.

Each replicate gives half of the units three times the weight of the others. Unlike a bootstrap
resample it drops no row, so no rare class goes missing. And the halves are orthogonal, so a table
of 100 rows needs only 128 replicates and has no Monte Carlo error.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import hadamard

from heldout.arrays import Floats, Integers
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.values import Scorer, Values

_MOST_REPLICATES = 512  # A standard error is then within about 3%.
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
        size = 2 ** min(len(distinct), bootstrap.resamples, _MOST_REPLICATES - 1).bit_length()
        size = max(size, 4)
        columns = np.random.default_rng(bootstrap.seed).permutation(len(distinct)) % (size - 1)
        return cls(2.0 + hadamard(size)[:, 1:], columns[units])

    def units_among(self, rows: Integers) -> int:
        """Return how many parts of these rows are weighted independently."""
        return int(np.count_nonzero(np.bincount(self.columns[rows])))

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
