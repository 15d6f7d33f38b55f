"""A stored table for stages that look at one column at a time."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from heldout.arrays import Mask


@dataclass(frozen=True)
class OnDisk:
    """Stands in for a pa.Table. It reads a column each time, unless that is one of the `held`."""

    file: pq.ParquetFile
    """Kept open, since opening takes time for every column."""
    column_names: list[str]
    held: pa.Table
    masks: tuple[Mask, ...] = ()

    def __len__(self) -> int:
        return len(self.held)

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        if name in self.held.column_names:
            return self.held[name]
        column = self.file.read([name], use_threads=False)[name]
        for rows in self.masks:
            column = column.filter(rows)
        return column

    def filter(self, rows: Mask) -> Self:
        return replace(self, held=self.held.filter(rows), masks=(*self.masks, rows))

    def drop_columns(self, names: Collection[str]) -> Self:
        return replace(self, column_names=[n for n in self.column_names if n not in names])
