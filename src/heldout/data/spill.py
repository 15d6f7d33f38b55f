"""A table's cells on disk. As text they take several times the memory of what they say."""

import copy
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import Self

import pyarrow as pa

from heldout.errors import HeldoutError

_IN_MEMORY_BYTES = 2**25


class Spill:
    """Reads like a pa.Table, but loads each column when it is asked for, and keeps none."""

    def __init__(self) -> None:
        self.column_names: list[str] = []
        self._positions: dict[str, int] = {}
        self._pieces: list[list[tuple[int, int]]] = []
        self._rows = 0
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
        spill = cls.of_columns((field.name, pa.chunked_array([], field.type)) for field in schema)
        for batch in batches:
            for pieces, column in zip(spill._pieces, batch.columns, strict=True):
                pieces.append(spill._write(column))
            spill._rows += len(batch)
        return spill

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, key: str | int) -> pa.ChunkedArray:
        tables = []
        for start, size in self._pieces[key if isinstance(key, int) else self._positions[key]]:
            self._file.seek(start)
            tables.append(pa.ipc.open_stream(self._file.read(size)).read_all())
        return pa.concat_tables(tables).column(0)

    @property
    def columns(self) -> Iterator[pa.ChunkedArray]:
        return (self[position] for position in range(len(self.column_names)))

    def add(self, name: str, column: pa.ChunkedArray) -> None:
        self._positions[name], self._rows = len(self._pieces), len(column)
        self.column_names.append(name)
        self._pieces.append([self._write(column)])

    def changed(self, columns: Iterable[tuple[str, pa.ChunkedArray | None]]) -> Self:
        """Return a table in the same file, with these columns replaced or, for None, left out."""
        pieces = dict(zip(self.column_names, self._pieces, strict=True))
        for name, column in columns:
            pieces[name] = [] if column is None else [self._write(column)]
        other = copy.copy(self)
        other._owner = self  # The file closes with the table that opened it.
        other.column_names = [name for name in pieces if pieces[name]]
        other._positions = {name: position for position, name in enumerate(other.column_names)}
        other._pieces = [pieces[name] for name in other.column_names]
        return other

    def _write(self, column: pa.Array | pa.ChunkedArray) -> tuple[int, int]:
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
