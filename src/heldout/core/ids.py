"""Sample IDs. Tables are joined by them, never by position."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.core.arrays import Integers
from heldout.errors import HeldoutError
from heldout.phrases import counted, some

SAMPLE_ID = "sample_id"
_SHORT_BYTES = 16


def check_ids(ids: pa.ChunkedArray, source: object) -> Integers:
    """Refuse blank and repeated IDs, and return the rows in the order of their IDs."""
    blank = np.flatnonzero(pc.equal(pc.utf8_trim_whitespace(ids), "").fill_null(True))
    if len(blank):
        rows = ", ".join(str(row + 1) for row in blank[:5])
        raise HeldoutError(
            f"{source} has {counted(len(blank), 'blank ID')}, first in data row {rows}. "
            "Give every row an ID."
        )
    ordered = ids.take(order := order_of(ids))
    if pc.any(pc.equal(ordered[1:], ordered[:-1])).as_py():
        counts = pc.value_counts(ids)
        repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
        raise HeldoutError(
            f"{source} has {counted(len(repeated), 'duplicate ID')} ({first_ids(repeated)}). "
            "Give every row its own ID. A column that names the patient, or another unit with "
            "several rows, is the group."
        )
    return order


def order_of(ids: pa.ChunkedArray) -> Integers:
    """Return the rows sorted by the bytes of their IDs."""
    lengths = pc.binary_length(ids)
    longest = pc.max(lengths).as_py()
    if ids.null_count or not longest or longest > _SHORT_BYTES:
        return np.asarray(pc.sort_indices(ids), np.intp)
    # Padded and read as big-endian numbers, short IDs sort three times as fast.
    width = 8 * math.ceil(longest / 8)
    padded = pc.ascii_rpad(ids, width, "\0").combine_chunks().cast(pa.binary(width))
    words = np.frombuffer(padded.buffers()[1], ">u8", len(ids) * width // 8).astype(np.uint64)
    return np.lexsort([np.asarray(lengths), *words.reshape(len(ids), -1).T[::-1]])


def positions_in(
    ids: pa.ChunkedArray, wanted: pa.ChunkedArray, *, source: object, reference: object
) -> Integers:
    """Return the row of `ids` that holds each of `wanted`, whose IDs are known to be sound.

    The two must hold the same IDs.
    """
    if ids.equals(wanted):
        return np.arange(len(ids))
    positions = pc.index_in(wanted, ids)
    # Equal lengths and none missing leave no room for a blank, repeated or extra ID.
    if len(ids) == len(wanted) and not positions.null_count:
        return np.asarray(positions, dtype=np.intp)

    check_ids(ids, source)
    differences = {
        "missing": wanted.filter(positions.is_null()),
        "extra": ids.filter(pc.invert(pc.is_in(ids, wanted))),
    }
    found = " and ".join(
        f"{counted(len(odd), 'ID is', 'IDs are')} {how} ({first_ids(odd)})"
        for how, odd in differences.items()
        if len(odd)
    )
    raise HeldoutError(
        f"{source} does not match {reference}: {found}. Both must hold the same samples."
    )


def first_ids(ids: pa.ChunkedArray) -> str:
    return some(ids[:6].to_pylist())
