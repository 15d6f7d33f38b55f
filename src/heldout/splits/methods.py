"""The split stage: from the `split` section to an assignment."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.config.base import PARTITIONS, TEST, TRAIN, UNUSED, VALIDATION
from heldout.config.split import Split
from heldout.core.arrays import Integers
from heldout.core.ids import SAMPLE_ID
from heldout.core.samples import SCAFFOLD, Samples
from heldout.errors import HeldoutError
from heldout.phrases import quoted
from heldout.splits.assignment import Assignment
from heldout.splits.chronological import by_time
from heldout.splits.dealing import Pool
from heldout.splits.gaps import no_room
from heldout.splits.inner import assign_inner_folds
from heldout.splits.shuffled import (
    as_in_moleculenet,
    nth_fold,
    nth_repeat,
    require_scaffolds,
    with_validation,
)
from heldout.splits.supplied import by_column, keeping, leaving_out, values_to_leave_out
from heldout.splits.units import codes_of, first_rows, tie
from heldout.storage.layout import REFIT, SplitKey


def make_split(
    samples: Samples, split: Split, number: SplitKey = 0, pool: Pool | None = None
) -> Assignment:
    """Return one of the study's splits: a repeat, a fold or a value left out, or the refit."""
    pool = pool or Pool.of(samples, split)
    if split.method == "scaffold":
        require_scaffolds(samples, pool)
    if split.method == "time" and samples.times is None:
        raise HeldoutError(
            f"split.column: {quoted(split.column)} is read as text, which has no order in "
            "time. Copy it to a column of its own, and name that one."
        )
    if number == REFIT:
        partitions, held_out = _without_a_test_set(samples, pool, split), None
    else:
        partitions, held_out = _with_a_test_set(samples, pool, split, number)

    folds = None
    if split.inner_folds:
        # The test rows are drawn as without inner folds, so adding those moves no test set.
        partitions = np.where(partitions == VALIDATION, TRAIN, partitions)
        seed = [split.seed, 0, 3] if number == REFIT else [split.seed, number, 2]
        folds = assign_inner_folds(
            partitions == TRAIN, pool, samples.times, split.inner_folds, seed, split.gap
        )
        if split.gap and not np.isin(range(split.inner_folds), folds).all():
            raise no_room(samples.times, split)
    groups = _group_names(samples, split, pool, partitions)
    return Assignment(samples.ids, partitions, groups, held_out, folds, split.gap)


def _with_a_test_set(
    samples: Samples, pool: Pool, split: Split, number: int
) -> tuple[Integers, str | None]:
    """Return the partitions, and the value that is left out if there is one."""
    column = samples.schema.split_column and samples.table[samples.schema.split_column]
    match split.method:
        case "none":
            return np.full(len(samples), TEST), None
        case "scaffold" if split.order == "moleculenet":
            return as_in_moleculenet(samples, pool, split), None
        case "random" | "scaffold" if split.keep:
            return keeping(Path(split.keep), samples.ids, pool, split), None
        case "random" | "scaffold":
            return (nth_fold if split.folds else nth_repeat)(pool, split, number), None
        case "time":
            return by_time(column, pool.groups, split, number), None
        case "column":
            return by_column(column, pool, split), None
        case "leave_out":
            held_out = values_to_leave_out(column)[number]
            return leaving_out(column, held_out, pool, split), held_out


def _without_a_test_set(samples: Samples, pool: Pool, split: Split) -> Integers:
    """Use every row, except those that a supplied or an earlier split marks as unused."""
    if split.method == "time":
        return by_time(samples.times, pool.groups, split, REFIT)
    partitions = np.full(len(samples), TRAIN)
    if split.method == "column" or split.keep:
        partitions[_with_a_test_set(samples, pool, split, 0)[0] == UNUSED] = UNUSED
    if split.inner_folds:
        return partitions
    return with_validation(partitions, partitions == TRAIN, pool, split.validation, [split.seed])


def all_for_testing(samples: Samples, split: Split) -> Assignment:
    """Return the assignment of an external set."""
    partitions = np.full(len(samples), TEST)
    groups = _group_names(samples, split, Pool.of(samples, split), partitions)
    return Assignment(samples.ids, partitions, groups)


def _group_names(
    samples: Samples, split: Split, pool: Pool, partitions: Integers
) -> pa.ChunkedArray:
    """Name each unit after its first row's scaffold, group or ID."""
    units = pool.groups
    if samples.times is None:
        # A supplied split may part copies. Each side then has a unit of its own.
        copies = pool.copies * len(PARTITIONS) + partitions
        # Unused rows link nothing, or one name could span two partitions.
        copies = np.where(partitions == UNUSED, -1 - np.arange(len(copies)), copies)
        units = tie(units, codes_of(copies))
    name = SCAFFOLD if split.method == "scaffold" else samples.schema.group or SAMPLE_ID
    return samples.table[name].take(first_rows(units))
