"""The split stage: from the `split` section to an assignment."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.arrays import Integers
from heldout.config.partitions import PARTITIONS, TEST, UNUSED
from heldout.config.split import Split
from heldout.data.ids import SAMPLE_ID
from heldout.data.samples import SCAFFOLD, Samples
from heldout.errors import HeldoutError
from heldout.phrases import quoted
from heldout.splits.assignment import Assignment
from heldout.splits.chronological import by_time
from heldout.splits.keeping import keeping
from heldout.splits.pool import Pool
from heldout.splits.scaffolds import as_in_moleculenet, require_scaffolds
from heldout.splits.shuffled import nth_fold, nth_repeat
from heldout.splits.supplied import by_column, leaving_out, values_to_leave_out
from heldout.splits.units import codes_of, first_rows, tie


def make_split(samples: Samples, split: Split, number: int = 0) -> Assignment:
    """Return one of the study's splits: a repeat, a fold, or a value left out, from 0."""
    schema = samples.schema
    column = schema.split_column and samples.table[schema.split_column]
    pool = Pool.of(samples, split)
    held_out = None
    if split.method == "scaffold":
        require_scaffolds(samples, pool)
    match split.method:
        case "scaffold" if split.order == "moleculenet":
            partitions = as_in_moleculenet(samples, pool, split)
        case "random" | "scaffold" if split.keep:
            partitions = keeping(Path(split.keep), samples.ids, pool, split)
        case "random" | "scaffold":
            partitions = (nth_fold if split.folds else nth_repeat)(pool, split, number)
        case "time" if samples.times is None:
            raise HeldoutError(
                f"split.column: {quoted(split.column)} is read as text, which has no order in "
                "time. Copy it to a column of its own, and name that one."
            )
        case "time":
            partitions = by_time(column, pool.groups, split, number)
        case "column":
            partitions = by_column(column, pool, split)
        case "leave_out":
            held_out = values_to_leave_out(column)[number]
            partitions = leaving_out(column, held_out, pool, split)

    return Assignment(
        samples.ids, partitions, _group_names(samples, split, pool, partitions), held_out
    )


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
