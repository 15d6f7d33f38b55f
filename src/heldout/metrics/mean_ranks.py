"""Models' mean ranks over several data sets, and how far apart chance would put them.

This is Nemenyi's test, with the critical difference found by permutation (the Wilcoxon, Nemenyi,
McDonald and Thompson procedure). The usual formula holds only for many data sets and no ties.
"""

from dataclasses import dataclass

import numpy as np

from heldout.core.arrays import Floats, Mask

LEVEL = 0.95
PERMUTATIONS = 100_000


@dataclass(frozen=True)
class MeanRanks:
    ranks: Floats
    """[data set, model]. The best has rank 1, and tied models share the mean of their places."""
    critical_sum: float
    """The widest gap between two sums of ranks that chance explains. Sums are exact as floats."""
    p_values: Floats
    """Of each model's gap to the first, adjusted for all pairs of models."""

    @property
    def means(self) -> Floats:
        return self._sums / len(self.ranks)

    @property
    def critical_difference(self) -> float:
        """Two models differ if their mean ranks are more than this apart."""
        return self.critical_sum / len(self.ranks)

    @property
    def is_behind(self) -> Mask:
        """Whether each model differs from the first."""
        return self._sums > float(self._sums.min()) + self.critical_sum

    @property
    def intervals(self) -> Floats:
        """[model, 2]. Two models differ if their intervals have no point in common."""
        ends = self._sums[:, None] + np.array([-0.5, 0.5]) * self.critical_sum
        within: Floats = np.clip(ends / len(self.ranks), 1, self.ranks.shape[1])
        return within

    @property
    def _sums(self) -> Floats:
        sums: Floats = self.ranks.sum(axis=0)
        return sums


def mean_ranks(errors: Floats) -> MeanRanks:
    """Rank errors of shape [data set, model]. The lowest is the best."""
    ranks = np.array([_ranks_of(row) for row in errors])
    sums, by_chance = ranks.sum(axis=0), _widest_gaps_by_chance(ranks)
    p_values = [(1 + np.sum(by_chance >= gap)) / (1 + PERMUTATIONS) for gap in sums - sums.min()]
    critical = np.quantile(by_chance, LEVEL, method="inverted_cdf")
    return MeanRanks(ranks, float(critical), np.array(p_values))


def _ranks_of(errors: Floats) -> Floats:
    # An ensemble that is one model can differ from it by a rounding error.
    is_tied = np.isclose(errors[:, None], errors, rtol=1e-9, atol=0)
    is_behind = (errors[:, None] > errors) & ~is_tied
    ranks: Floats = is_behind.sum(axis=1) + (is_tied.sum(axis=1) + 1) / 2
    return ranks


def _widest_gaps_by_chance(ranks: Floats) -> Floats:
    """Shuffle each data set's ranks among the models, and return the range of their sums."""
    random, sums = np.random.default_rng(0), np.zeros((PERMUTATIONS, ranks.shape[1]))
    for row in sorted(np.sort(ranks).tolist()):  # So the order of studies and models is no matter.
        sums += random.permuted(np.broadcast_to(row, sums.shape), axis=1)
    gaps: Floats = np.ptp(sums, axis=1)
    return gaps
