"""Splits that follow what is given: a column of names, or the earlier split in `split.keep`."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.base import PARTITIONS, SPELLINGS, TEST, TRAIN, UNUSED, VALIDATION
from heldout.config.data import Dialect
from heldout.config.split import MAX_SPLITS, Split
from heldout.core.arrays import Integers
from heldout.core.ids import SAMPLE_ID, check_ids, first_ids
from heldout.errors import HeldoutError
from heldout.phrases import counted, fold, quoted, some
from heldout.reading.tables import read_cells
from heldout.splits.dealing import Pool, deal
from heldout.splits.shuffled import shares_of, with_validation
from heldout.splits.units import codes_of, count

_NEW = -1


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


def keeping(path: Path, ids: pa.ChunkedArray, pool: Pool, split: Split) -> Integers:
    kept = _earlier_partitions(path, ids)
    units = pool.units()
    partitions = kept
    for codes in (pool.groups, units):
        partitions = np.where(partitions == _NEW, _partition_of(codes, kept), partitions)
    # A new row that copies a row of another partition than its group's would leak either way.
    partitions[(kept == _NEW) & (_partition_of(pool.copies, partitions) == UNUSED)] = UNUSED

    new = partitions == _NEW
    partitions[new] = deal(
        codes_of(units[new]),
        pool.classes[new],
        shares_of(split),
        [split.seed, int(new.sum())],
        into="additions",
    )
    return partitions


def _earlier_partitions(path: Path, ids: pa.ChunkedArray) -> Integers:
    cells = read_cells(path, Dialect(), SAMPLE_ID)
    listed = cells.text(cells.finder.find(SAMPLE_ID, "split.keep"))
    check_ids(listed, path)
    codes = partition_codes(cells.text(cells.finder.find("partition", "split.keep")), str(path))
    positions = pc.index_in(ids, listed)
    if positions.null_count == len(ids):
        raise HeldoutError(
            f"split.keep: none of the IDs in {path} ({first_ids(listed)}) is in the data "
            f"({first_ids(ids)}). Set data.id as it was for that split."
        )
    return np.append(codes, _NEW).take(np.asarray(positions.fill_null(len(codes))))


def _partition_of(units: Integers, partitions: Integers) -> Integers:
    """Return where the placed rows of each row's unit are: unused if in several partitions."""
    placed = (partitions != _NEW) & (partitions != UNUSED)
    lowest, highest = np.full(count(units), UNUSED), np.full(count(units), _NEW)
    np.minimum.at(lowest, units[placed], partitions[placed])
    np.maximum.at(highest, units[placed], partitions[placed])
    return np.where(lowest >= highest, highest, UNUSED)[units]
