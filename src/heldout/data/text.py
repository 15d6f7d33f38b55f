"""Cells of any type as text, and text without its padding."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from heldout.data.blocks import in_blocks

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type):
        # pandas stores whole numbers as floats beside a blank, and Arrow would write 1e+10.
        is_whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))
        whole = pc.if_else(is_whole, column, None).cast(pa.int64())
        return pc.coalesce(whole.cast(pa.string()), column.cast(pa.string()))
    if getattr(column.type, "extension_name", None) != "arrow.uuid":
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):  # Lists, records, raw bytes.
            return column.cast(pa.string())
    values = [None if value is None else str(value) for value in column.to_pylist()]
    return pa.chunked_array([values], pa.string())


def all_trimmed(
    columns: Iterable[tuple[str, pa.ChunkedArray]],
) -> Iterator[tuple[str, pa.ChunkedArray]]:
    for block in in_blocks(columns):
        # One cell's quotes decide how the others of its column are read, but no other column's.
        if len(block.keys) > 1 and block.cells.type in _TEXT_TYPES and _has_quotes(block.cells):
            yield from zip(block.keys, map(trimmed, block.columns), strict=True)
        else:
            yield from zip(block.keys, block.split(trimmed(block.cells)), strict=True)


def trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_floating(column.type):
        column = column.cast(pa.float32()) if column.type == pa.float16() else column
        return pc.if_else(pc.is_nan(column), None, column)
    if column.type not in _TEXT_TYPES:
        return column
    column = as_text(column)
    if pc.any(pc.ends_with(column, "\0")).as_py():
        column = pc.utf8_rtrim(column, "\0")  # Padding of fixed-width exports.
    if _has_quotes(column):
        column = pc.replace_substring_regex(column, r'^ +"(.*)" *$', r"\1")
    column = pc.utf8_trim_whitespace(column)
    blank = pc.equal(column, "")
    return pc.if_else(blank, None, column) if pc.any(blank).as_py() else column


def _has_quotes(column: pa.ChunkedArray) -> bool:
    """After `, ` the CSV reader takes quotes for part of the text."""
    return bool(pc.any(pc.starts_with(column, ' "')).as_py())
