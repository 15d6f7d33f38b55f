"""Inner folds: cross-validation within a split's training rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from heldout.config.base import TRAIN, UNUSED, VALIDATION
from heldout.config.durations import Duration
from heldout.core.arrays import Integers, Mask
from heldout.splits.assignment import NO_FOLD, Assignment
from heldout.splits.chronological import later_windows
from heldout.splits.dealing import Pool
from heldout.splits.gaps import too_late


def assign_inner_folds(
    in_train: Mask,
    pool: Pool,
    times: pa.ChunkedArray | None,
    count: int,
    seed: list[int],
    gap: Duration,
) -> Integers:
    """Give each training row its fold. The other rows have no say in it."""
    folds, own = np.full(len(in_train), NO_FOLD), pool.where(in_train)
    if times is None:
        folds[in_train] = own.deal([1 / count] * count, seed, "folds")
    elif in_train.any():
        folds[in_train] = later_windows(times.filter(in_train), own.groups, count, gap) + NO_FOLD
    return folds


def inner_splits(
    assignment: Assignment, times: pa.ChunkedArray | None, count: int | None = None
) -> Iterator[Assignment]:
    """Yield each inner fold as a split whose validation partition is that fold.

    A split that has a validation partition is its own only fold.
    """
    if (folds := assignment.inner_folds) is None:
        yield assignment
        return
    for fold in range(count or folds.max() + 1):
        partitions = np.where(folds == fold, VALIDATION, assignment.partitions)
        if times is not None:
            # This also leaves out the late rows of a group that began before the fold did.
            is_late = too_late(times, folds == fold, assignment.gap)
            partitions[(partitions == TRAIN) & is_late] = UNUSED
        yield replace(assignment, partitions=partitions, inner_folds=None)


def with_last_folds_held_out(assignment: Assignment, count: int) -> Assignment:
    """Return a split whose validation partition is about the last fifth of the inner folds."""
    assert assignment.inner_folds is not None
    is_held_out = assignment.inner_folds >= count * 4 // 5
    partitions = np.where(is_held_out, VALIDATION, assignment.partitions)
    return replace(assignment, partitions=partitions, inner_folds=None)
