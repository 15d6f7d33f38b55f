"""Choosing a penalty's strength by cross-validation within the training rows."""

from collections.abc import Iterable

import numpy as np

from heldout.arrays import Floats, Integers, Mask
from heldout.learners.glm.outcome import Outcome

_WORSE, _FAR_WORSE = 1.01, 1.05


def held_out_rows(outcome: Outcome, groups: Integers | None, count: int) -> Mask:
    """Return the rows of each fold, as (folds, rows). Groups stay together, and nothing is random.

    Groups go to the folds in turn, in the order of their mean label, which balances the folds.
    """
    labels = outcome.labels if outcome.classes else outcome.values[0]
    if groups is None or not np.ptp(groups):
        groups = np.arange(len(labels))
    codes = np.unique(groups, return_inverse=True)[1]
    order = np.argsort(np.bincount(codes, labels) / np.bincount(codes), kind="stable")
    folds = np.argsort(order)[codes] % count
    for label in range(len(outcome.classes) or 1):
        its = outcome.labels == label
        if its.any() and not np.ptp(folds[its]):  # Every fit needs every class.
            folds[np.isin(codes, codes[its])] = -1
    return np.asarray(folds == np.unique(folds[folds >= 0])[:, None])


def best_strength(strengths: Floats, losses: Iterable[float]) -> float:
    """Follow the losses from the strongest penalty down, until they have clearly turned up."""
    seen: list[float] = []
    for loss in losses:
        seen.append(loss)
        is_second_miss = min(seen[-2:]) > min(seen)
        if loss > min(seen) * (_WORSE if is_second_miss else _FAR_WORSE):
            break
    return float(strengths[np.argmin(seen)])
