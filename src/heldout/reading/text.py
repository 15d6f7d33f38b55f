"""Cells of any type as text, and short columns joined so that one call handles many."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Key = TypeVar("Key")

_BLOCK_CELLS = 2**16
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


@dataclass(frozen=True)
class Block(Generic[Key]):
    """Neighbouring columns of one type and length."""

    keys: list[Key]
    columns: list[pa.ChunkedArray]

    @cached_property
    def cells(self) -> pa.ChunkedArray:
        """One column after the other."""
        if len(self.columns) == 1:
            return self.columns[0]
        chunks = [chunk for column in self.columns for chunk in column.chunks]
        # Unlike concat_arrays, this takes more text than one array can hold.
        table = pa.table({"cells": pa.chunked_array(chunks, self.columns[0].type)})
        return table.combine_chunks().column(0)

    def split(self, cells: pa.ChunkedArray) -> list[pa.ChunkedArray]:
        """Cut what was made from `cells` into columns again."""
        rows = len(cells) // len(self.keys)
        return [cells.slice(position * rows, rows) for position in range(len(self.keys))]

    def matrix(self, cells: pa.ChunkedArray | NDArray[Any]) -> NDArray[Any]:
        """Give what was made from `cells` the shape (columns, rows)."""
        return np.asarray(cells).reshape(len(self.keys), -1)


def is_short(rows: int) -> bool:
    """Whether columns of this length share blocks."""
    return 2 * rows <= _BLOCK_CELLS


def in_blocks(columns: Iterable[tuple[Key, pa.ChunkedArray]]) -> Iterator[Block[Key]]:
    """Group a table's columns, in their order. A long one is a block, and is not copied."""
    for kind, run in groupby(columns, key=lambda pair: pair[1].type):
        can_join = pa.types.is_primitive(kind) or kind in (pa.string(), pa.large_string())
        for first in run:
            size = _BLOCK_CELLS // max(len(first[1]), 1) if can_join else 1
            pairs = [first, *islice(run, max(size - 1, 0))]  # noqa: B031
            yield Block([key for key, _ in pairs], [column for _, column in pairs])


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
