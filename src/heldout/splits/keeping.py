"""`split.keep`: a split for data that grows, in which no earlier row moves."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Integers
from heldout.config.data import Dialect
from heldout.config.partitions import UNUSED
from heldout.config.split import Split
from heldout.data.ids import SAMPLE_ID, check_ids, first_ids
from heldout.data.tables import read_cells
from heldout.errors import HeldoutError
from heldout.splits.dealing import deal
from heldout.splits.pool import Pool
from heldout.splits.shuffled import shares_of
from heldout.splits.supplied import partition_codes
from heldout.splits.units import codes_of, count

_NEW = -1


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
