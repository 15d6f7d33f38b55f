"""Short columns joined end to end. On a few hundred cells, a call costs more than its work."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Key = TypeVar("Key")

_BLOCK_CELLS = 2**16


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
