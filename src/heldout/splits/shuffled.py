"""The `random` and `scaffold` methods: one split, repeats of it, or folds."""

import numpy as np

from heldout.config.base import TEST, TRAIN, VALIDATION
from heldout.config.split import Split
from heldout.core.arrays import Integers, Mask
from heldout.core.samples import FILE_ROW, SCAFFOLD, Samples
from heldout.errors import HeldoutError
from heldout.phrases import counted, quoted
from heldout.splits.dealing import Pool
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


def require_scaffolds(samples: Samples, pool: Pool) -> None:
    if count(pool.groups) == 1:
        raise HeldoutError(
            f"One group holds every row: the scaffold {quoted(samples.table[SCAFFOLD][0])}. "
            "Molecules without a ring all share one. Use another split.method."
        )


def as_in_moleculenet(samples: Samples, pool: Pool, split: Split) -> Integers:
    """Take scaffolds by size, and among equal sizes the later first row first.

    Each goes to training if it still fits there, else to validation if it fits, else to test.
    """
    units = pool.units()
    sizes, first_rows = np.bincount(units), np.full(count(units), np.iinfo(np.intp).max)
    np.minimum.at(first_rows, units, np.asarray(samples.table[FILE_ROW]))
    train_end, validation_end, _ = np.cumsum(shares_of(split)).round(12) * len(units)

    parts, filled = np.empty(len(sizes), np.intp), [0, 0, 0]
    for unit in np.lexsort([-first_rows, -sizes]):
        if filled[TRAIN] + sizes[unit] <= train_end:
            parts[unit] = TRAIN
        elif filled[TRAIN] + filled[VALIDATION] + sizes[unit] <= validation_end:
            parts[unit] = VALIDATION
        else:
            parts[unit] = TEST
        filled[parts[unit]] += sizes[unit]
    return parts[units]
