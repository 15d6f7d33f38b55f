"""How far a score over several splits may lie from the true score of the refitted model.

docs/intervals.md gives the formula, and docs/evidence.md the simulations that chose it.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import hadamard
from scipy.special import ndtri, stdtrit

from heldout.core.arrays import Floats, Integers
from heldout.core.scoring import Scorer, Values
from heldout.metrics.bootstrap import LEVEL, Bootstrap

_FEWEST_COLUMNS = 63
_MOST_COLUMNS = 511  # A standard error is then within about 3%.
_CHUNK_CELLS = 2**17
# For a design that can't measure it. Ridge regressions have up to 0.2, and single trees 0.3 to 1.
_ASSUMED_INSTABILITY = 1 / 3
# From here on, a model gets the whole allowance for having been fitted to fewer rows.
_STILL_LEARNING = 1 / 8


@dataclass(frozen=True)
class HalfSamples:
    """Fay's balanced half-samples: how much a score depends on which units were scored.

    Each replicate gives about half of the units three times the weight of the others. Unlike a
    bootstrap resample it drops no row, so no rare class goes missing. And the halves are
    orthogonal, so a table of 100 rows needs only 128 replicates and has almost no Monte Carlo
    error.
    """

    weights: Floats
    """Of shape (replicates, columns). They are whole numbers, as a resample has."""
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

    def measure(
        self, scorer: Scorer, rows: Integers, weights: Floats, names: Collection[str]
    ) -> Values:
        """Return each replicate's metrics, from a scorer of these rows and their own weights."""
        columns, step = self.columns[rows], max(1, _CHUNK_CELLS // len(rows))
        shares, found = np.bincount(columns, minlength=self.weights.shape[1]) / len(rows), []
        for chunk in np.split(self.weights, range(step, len(self.weights), step)):
            # A total must see as many rows as there are, as it does in a bootstrap.
            alike = scorer.scaled(1 / (chunk @ shares))
            found.append(alike.measure(chunk.take(columns, axis=1) * weights, names))
        return Values.join(found)


def deviations(replicates: Floats, units: int) -> Floats:
    """Centre and scale a metric's replicates, so that their squares add up to its variance."""
    known = np.isfinite(replicates)
    if units < 2 or not known.any():
        return np.zeros(len(replicates))
    centred = np.where(known, replicates - replicates[known].mean(), 0)
    # Weights move by half of their mean, where a bootstrap's move by the whole of it.
    return np.asarray(2 * centred * np.sqrt(units / (units - 1) / known.sum()))


@dataclass(frozen=True)
class Variation:
    """Deviations whose squares add up to variances. Those of two predictors pair up."""

    rows: Floats
    """Of each round's score, in shape (rounds, replicates)."""
    splits: Floats
    """Of the mean over the splits, as if they were independent."""
    units: int
    splits_differ: bool
    """Whether the splits are sites or periods, and not draws from the same rows."""
    round_share: float
    """The share of all scored rows that one round has."""
    scored_to_fitted: float

    def minus(self, other: Self) -> Self:
        return replace(self, rows=self.rows - other.rows, splits=self.splits - other.splits)

    @property
    def freedom(self) -> int:
        return (len(self.splits) if self.splits_differ else self.units) - 1

    @property
    def critical(self) -> float:
        return float(stdtrit(self.freedom, (1 + LEVEL) / 2))

    @cached_property
    def variance(self) -> float:
        rounds, splits = len(self.rows), len(self.splits)
        of_mean, between = self._of_mean, self._between
        if self.splits_differ:
            # This part is measured on the rows, so it needs no allowance for how few the sites are.
            normal = float(ndtri((1 + LEVEL) / 2)) / self.critical
            unseen = of_mean * self._unseen_share(_ASSUMED_INSTABILITY) * normal**2
            # A few sites can agree by chance, more closely than their rows allow.
            return max(between + unseen, of_mean)

        of_one = float(np.square(self.rows).sum()) / rounds
        instability = _ASSUMED_INSTABILITY
        if rounds > 1 and self.round_share == 1 and of_one:
            # One minus the correlation of a row's part in the score between two repeats.
            instability = min(max((1 - of_mean / of_one) * rounds / (rounds - 1), 0), 1)
        # Averaging over repeats steadies the estimate, but the refit is still one fit.
        of_rows = max(of_mean, of_one * self.round_share)
        of_fits = max(between * splits - of_one * splits / rounds, 0)
        return of_rows * (1 + self._unseen_share(instability)) + instability * of_fits

    @property
    def _of_mean(self) -> float:
        return float(np.square(self.rows.mean(axis=0)).sum())

    @property
    def _between(self) -> float:
        return float(np.square(self.splits).sum())

    def _unseen_share(self, instability: float) -> float:
        """Return what the rows' variance misses, as a share of it.

        Each fold's model has fewer rows than the refit, which matters only if other rows would
        change it. And each fold's rows train the other folds' models, so the folds' errors covary,
        which at most doubles the part of the variance that the repeats share. Both show in how
        much the repeats disagree.
        """
        ratio = min(self.scored_to_fitted, 1)
        fewer_rows = ratio * min(instability / _STILL_LEARNING, 1)
        return fewer_rows + min(instability / ratio, 1 - instability)
