"""The methods that follow a column of names: `column` and `leave_out`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Integers
from heldout.config.partitions import PARTITIONS, SPELLINGS, TEST, TRAIN, UNUSED, VALIDATION
from heldout.config.split import MAX_SPLITS, Split
from heldout.errors import HeldoutError
from heldout.phrases import counted, quoted, some
from heldout.spelling import fold
from heldout.splits.pool import Pool
from heldout.splits.shuffled import with_validation


def partition_codes(names: pa.ChunkedArray, source: str) -> Integers:
    distinct = pc.unique(names)
    partitions = {name: SPELLINGS.get(fold(name or "")) for name in distinct.to_pylist()}
    if unknown := [name or "" for name, partition in partitions.items() if partition is None]:
        raise HeldoutError(
            f"{source} holds {some(unknown)}. Use train, validation (or val, valid, dev), test "
            "and unused. To test on each value in turn, set split.method to leave_out."
        )
    codes = np.array([PARTITIONS.index(str(partition)) for partition in partitions.values()])
    return np.asarray(codes[np.asarray(pc.index_in(names, distinct))], np.intp)


def by_column(column: pa.ChunkedArray, pool: Pool, split: Split) -> Integers:
    partitions = partition_codes(column, f"split.column: {quoted(split.column)}")
    if (partitions == VALIDATION).any():
        return partitions
    return with_validation(partitions, partitions == TRAIN, pool, split.validation, [split.seed])


def values_to_leave_out(column: pa.ChunkedArray) -> list[str]:
    values: list[str] = pc.unique(column).to_pylist()
    if not 2 <= len(values) <= MAX_SPLITS:
        raise HeldoutError(
            f"split.column has {counted(len(values), 'value')} ({some(values)}), and leave_out "
            f"needs 2 to {MAX_SPLITS:,}. With many values, make it split.group and use folds."
        )
    return sorted(values, key=lambda value: (len(value) * value.isdigit(), fold(value), value))


def leaving_out(column: pa.ChunkedArray, value: str, pool: Pool, split: Split) -> Integers:
    """Test on the rows of one value. Rows elsewhere that are tied to them are unused."""
    in_test = np.asarray(pc.equal(column, value))
    units = pool.units()
    is_free = ~np.isin(units, units[in_test])
    partitions = np.where(in_test, TEST, UNUSED)
    return with_validation(partitions, is_free, pool, split.validation, [split.seed])
