"""The `random` method: one split, repeats of it, or folds."""

import numpy as np

from heldout.arrays import Integers, Mask
from heldout.config.partitions import TEST, TRAIN
from heldout.config.split import Split
from heldout.errors import HeldoutError
from heldout.phrases import counted
from heldout.splits.pool import Pool
from heldout.splits.units import count

_REDRAWS = 100


def shares_of(split: Split) -> list[float]:
    """Return the shares of training, validation and test rows."""
    test = 1 / split.folds if split.folds else split.test
    return [1 - split.validation - test, split.validation, test]


def nth_repeat(pool: Pool, split: Split, number: int) -> Integers:
    """Return a split whose test set differs from those of all earlier repeats."""
    test_sets: set[bytes] = set()
    for draw in range(number + _REDRAWS):
        partitions = pool.deal(shares_of(split), [split.seed, draw])
        test_sets.add(np.packbits(partitions == TEST).tobytes())
        if len(test_sets) > number:
            return partitions
    raise HeldoutError(
        f"split.repeats is {split.repeats}, but {counted(count(pool.units()), 'group')} gave only "
        f"{counted(len(test_sets), 'different test set')}. Lower it, or use split.folds."
    )


def nth_fold(pool: Pool, split: Split, number: int) -> Integers:
    folds = split.folds or 1
    if (units := count(pool.units())) < folds:
        raise HeldoutError(
            f"split.folds is {folds}, but there are only {counted(units, 'group')} of rows to "
            "deal. Use fewer folds."
        )
    repeat, fold = divmod(number, folds)
    seed = [split.seed, repeat, 1] if repeat else [split.seed]
    in_test = pool.deal([1 / folds] * folds, seed, "folds") == fold
    if split.inner_folds:
        return np.where(in_test, TEST, TRAIN)
    share = split.validation / (1 - 1 / folds)
    return with_validation(np.full(len(in_test), TEST), ~in_test, pool, share, [split.seed, number])


def with_validation(
    partitions: Integers, rows: Mask, pool: Pool, share: float, seed: list[int]
) -> Integers:
    """Deal `rows` into training and validation, and leave the other rows where they are."""
    partitions = partitions.copy()
    partitions[rows] = pool.where(rows).deal([1 - share, share], seed)
    return partitions
