"""How far a score over several splits may lie from the true score of the refitted model.

docs/cross-validated-interval.md gives the formula, and the simulations that chose it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from heldout.arrays import Floats

# For a design that can't measure it. Ridge regressions have up to 0.2, and single trees 0.3 to 1.
_ASSUMED_INSTABILITY = 1 / 3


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

    @cached_property
    def variance(self) -> float:
        rounds, splits = len(self.rows), len(self.splits)
        of_mean = float(np.square(self.rows.mean(axis=0)).sum())
        between = float(np.square(self.splits).sum())
        if self.splits_differ:
            # A few sites can agree by chance, more closely than their rows allow.
            return max(between, of_mean)

        of_one = float(np.square(self.rows).sum()) / rounds
        instability = _ASSUMED_INSTABILITY
        if rounds > 1 and self.round_share == 1 and of_one:
            # One minus the correlation of a row's part in the score between two repeats.
            instability = min(max((1 - of_mean / of_one) * rounds / (rounds - 1), 0), 1)
        ratio = min(self.scored_to_fitted, 1)
        # Each fold's rows also train the other folds' models, so the folds' errors covary. That
        # shows in how much the repeats disagree, and at most doubles the part that they share.
        covariance = min(instability / ratio, 1 - instability)
        # Averaging over repeats steadies the estimate, but the refit is still one fit.
        of_rows = max(of_mean, of_one * self.round_share)
        of_fits = max(between * splits - of_one * splits / rounds, 0)
        return of_rows * (1 + ratio + covariance) + instability * of_fits
