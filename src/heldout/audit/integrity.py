"""Errors in the split itself: parted groups, and time out of order."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Integers, Mask
from heldout.config.partitions import PARTITIONS, TEST, TRAIN, UNUSED, VALIDATION
from heldout.config.split import Split
from heldout.data.findings import MAX_IDS, Finding
from heldout.data.ids import first_ids
from heldout.data.samples import Samples
from heldout.phrases import counted, quoted
from heldout.splits.chronological import time_ranks
from heldout.splits.units import count, group_codes


def ids_at(samples: Samples, rows: Mask) -> list[str]:
    ids: list[str] = samples.ids.filter(rows)[:MAX_IDS].to_pylist()
    return ids


def varies_within(units: Integers, values: np.ndarray, among: Mask) -> Mask:
    """Mark the rows of `among` whose unit holds different values there."""
    any_value = np.zeros(count(units), values.dtype)
    any_value[units[among]] = values[among]
    return among & np.isin(units, units[among & (values != any_value[units])])


def parted_groups(samples: Samples, partitions: Integers, split: Split) -> Iterator[Finding]:
    name = samples.schema.group
    parted = varies_within(group_codes(samples), partitions, partitions != UNUSED)
    if name is not None and parted.any():
        groups = pc.unique(samples.table[name].filter(parted))
        where = f" in {split.keep}, or remove split.keep" if split.keep else ""
        yield Finding(
            check="group_overlap",
            level="error",
            count=len(groups),
            columns=[name],
            ids=ids_at(samples, parted),
            message=f"In {quoted(name)}, {counted(len(groups), 'group is', 'groups are')} in two "
            f"partitions ({first_ids(groups)}). Move each group's rows to one partition{where}.",
        )


def time_order(samples: Samples, times: pa.ChunkedArray, partitions: Integers) -> Iterator[Finding]:
    ranks = time_ranks(times)
    for earlier, later in combinations((TRAIN, VALIDATION, TEST), 2):
        late = (partitions == earlier) & (
            ranks >= ranks[partitions == later].min(initial=len(ranks))
        )
        if late.any():
            yield Finding(
                check="time_order",
                level="error",
                count=int(late.sum()),
                ids=ids_at(samples, late),
                message=f"The {PARTITIONS[earlier]} partition has {counted(late.sum(), 'row')} as "
                f"late as the first {PARTITIONS[later]} row, or later. Check split.column.",
            )
