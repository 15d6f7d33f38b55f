"""Target encoding: a level becomes how far its rows' mean label lies from that of all rows."""

import numpy as np

from heldout.arrays import Floats, Integers

SMOOTHING = 10
"""Each level is shrunk as if it had this many more rows, at the overall mean."""
FOLDS = 10


def effects_of(levels: Integers, n_levels: int, outcomes: Floats) -> Floats:
    """Return a row for each level, and a column for each of `outcomes`. An absent level gets 0."""
    if not len(levels):
        return np.zeros((n_levels, outcomes.shape[1]))
    centred = outcomes - outcomes.mean(axis=0)
    sums = np.column_stack([np.bincount(levels, column, n_levels) for column in centred.T])
    return sums / (np.bincount(levels, minlength=n_levels)[:, None] + SMOOTHING)


def folds_of(groups: Integers, seed: int) -> Integers:
    distinct, codes = np.unique(groups, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[codes] % FOLDS


def cross_fitted(levels: Integers, n_levels: int, outcomes: Floats, folds: Integers) -> Floats:
    """Encode training rows from the other folds, so that no input holds its own row's label."""
    encoded = np.empty(outcomes.shape)
    for fold in np.unique(folds):
        own = folds == fold
        encoded[own] = effects_of(levels[~own], n_levels, outcomes[~own])[levels[own]]
    return encoded
