"""A table's cells on disk. As text they take several times the memory of what they say."""

import copy
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import Self, TypeAlias

import pyarrow as pa

from heldout.errors import HeldoutError

_IN_MEMORY_BYTES = 2**25
_FEW_ROWS = 2**11

Piece: TypeAlias = pa.ChunkedArray | tuple[int, int]
"""Some rows of a column, or their start and size in the file."""


class Spill:
    """Reads like a pa.Table, but loads each column when it is asked for, and keeps none.

    Only a table of few rows stays in memory, if it is small: its columns take longer to load than
    to use.
    """

    def __init__(self) -> None:
        self.column_names: list[str] = []
        self._positions: dict[str, int] = {}
        self._pieces: list[list[Piece]] = []
        self._rows = 0
        self._room = _IN_MEMORY_BYTES // 4  # In cells, which are quicker to count than bytes.
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._owner: Spill | None = None
        weakref.finalize(self, self._file.close)

    @classmethod
    def of_columns(cls, columns: Iterable[tuple[str, pa.ChunkedArray]]) -> Self:
        spill = cls()
        for name, column in columns:
            spill.add(name, column)
        return spill

    @classmethod
    def of_batches(cls, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Self:
        tables = (pa.Table.from_batches([batch]) for batch in batches)
        first = next(tables, None) or pa.Table.from_batches([], schema)
        spill = cls.of_columns(zip(schema.names, first.columns, strict=True))
        del first
        for table in tables:
            spill._rows += len(table)
            for pieces, column in zip(spill._pieces, table.columns, strict=True):
                pieces.append(spill._store(column))
        return spill

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, key: str | int) -> pa.ChunkedArray:
        pieces = self._pieces[key if isinstance(key, int) else self._positions[key]]
        parts = [self._load(piece) for piece in pieces]
        if len(parts) == 1:
            return parts[0]
        return pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)

    @property
    def columns(self) -> Iterator[pa.ChunkedArray]:
        return (self[position] for position in range(len(self.column_names)))

    def add(self, name: str, column: pa.ChunkedArray) -> None:
        self._positions[name], self._rows = len(self._pieces), len(column)
        self.column_names.append(name)
        self._pieces.append([self._store(column)])

    def changed(self, columns: Iterable[tuple[str, pa.ChunkedArray | None]]) -> Self:
        """Return a table in the same file, with these columns replaced or, for None, left out."""
        pieces = dict(zip(self.column_names, self._pieces, strict=True))
        for name, column in columns:
            pieces[name] = [] if column is None else [self._store(column)]
        other = copy.copy(self)
        other._owner = self  # The file closes with the table that opened it.
        other.column_names = [name for name in pieces if pieces[name]]
        other._positions = {name: position for position, name in enumerate(other.column_names)}
        other._pieces = [pieces[name] for name in other.column_names]
        return other

    def _load(self, piece: Piece) -> pa.ChunkedArray:
        if not isinstance(piece, tuple):
            return piece
        start, size = piece
        self._file.seek(start)
        return pa.ipc.open_stream(self._file.read(size)).read_all().column(0)

    def _store(self, column: pa.ChunkedArray) -> Piece:
        if self._rows <= _FEW_ROWS:
            self._room -= len(column)
            if self._room >= 0:
                return column
        table, sink = pa.table({"cells": column}), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write(table)
        try:
            start, size = self._file.seek(0, os.SEEK_END), self._file.write(sink.getvalue())
            self._file.flush()
        except OSError as error:
            raise HeldoutError(
                f"A large table is unpacked in {tempfile.gettempdir()} while it is read, which "
                f"failed: {error}. Free some space there, or set TMPDIR to another folder."
            ) from None
        return start, size
