"""The table as read and typed, and its file."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from heldout.core.arrays import Floats, Mask
from heldout.core.ids import SAMPLE_ID
from heldout.core.outcome import COMPETING, Outcome
from heldout.core.schema import ColumnType, Schema, file_column, hash_column
from heldout.core.task import Task
from heldout.storage.parquet import header_of, open_table, read_from, read_header, write_table
from heldout.storage.records import Provenance

# What is computed from a molecule.
SCAFFOLD, FINGERPRINT, DESCRIPTORS, FILE_ROW = MOLECULE_COLUMNS = (
    "(scaffold)",
    "(fingerprint)",
    "(descriptors)",
    "(row in the file)",
)
FINGERPRINT_BITS = 2048
NEAR_COPIES = "(near copies)"
"""In a study with text or images: a code that the rows with nearly the same one share."""
DETAILS = "(for the user's metrics)"
"""In a job that measures those: one column of records, with all that they read."""
_DERIVED = re.compile(r" \((embedding \d+|n-gram score( for .*)?)\)", re.DOTALL)
"""What `models.derived` puts after the name of a column of text or images."""
_LONG_ROWS = 100_000


@dataclass(frozen=True)
class Samples:
    """Labelled rows, in an order that doesn't depend on the file's if they have IDs.

    Features are float64, timestamps, times or strings. Other columns stay text, for slices.
    """

    table: pa.Table
    schema: Schema

    def __len__(self) -> int:
        return len(self.table)

    @property
    def ids(self) -> pa.ChunkedArray:
        return self.table[SAMPLE_ID]

    @property
    def outcome(self) -> Outcome:
        schema = self.schema
        columns = [encode(self.table[name], task) for name, task in schema.tasks.items()]
        events = None
        if schema.event:
            words = pa.array([schema.event_word, *schema.competing], pa.string())
            found = pc.index_in(self.table[schema.event], words).fill_null(-1)
            events = np.minimum(np.asarray(found) + 1, COMPETING)
        values = np.column_stack(columns) if schema.task.targets else columns[0]
        details = {}
        if schema.task.added.own:
            held = self.table[DETAILS]
            details = {
                it.name: np.asarray(c) for it, c in zip(held.type, held.flatten(), strict=True)
            }
        return Outcome(
            values, events, self.table[schema.weight] if schema.weight else None, details
        )

    @property
    def times(self) -> pa.ChunkedArray | None:
        """Return when each row is from, if the study is split by time."""
        name = self.schema.split_column
        return self.table[name] if name and type_of(self.table[name]) != "categorical" else None

    def where(self, rows: Mask) -> Self:
        return replace(self, table=self.table.filter(rows))

    def of_target(self, name: str) -> tuple[Mask, Self]:
        """Return the rows that have one target's label, and those as a study of it alone."""
        schema, rows = self.schema, np.asarray(self.table[name].is_valid())
        table = self.table.drop_columns([other for other in schema.targets if other != name])
        single = schema.model_copy(update={"task": schema.tasks[name], "targets": [name]})
        return rows, type(self)(table if rows.all() else table.filter(rows), single)

    def save(self, path: Path, provenance: Provenance) -> None:
        header = {"schema": self.schema.model_dump(mode="json"), "provenance": provenance}
        write_table(path, self.table, header)


def computed_columns(schema: Schema) -> set[str]:
    """Return the names of the columns that reading may add to those of the user's file."""
    of_images = (column(name) for name in schema.images for column in (file_column, hash_column))
    return {*MOLECULE_COLUMNS, NEAR_COPIES, *of_images}


def is_reserved(column: str, schema: Schema) -> bool:
    """Say whether a user's column would pass for one that reading, or a model, adds."""
    if column in MOLECULE_COLUMNS:
        return bool(schema.smiles)
    if column in computed_columns(schema):
        return True
    rests = (column[len(its) :] for its in (*schema.text, *schema.images) if column.startswith(its))
    return any(map(_DERIVED.fullmatch, rests))


def with_computed(column: str, schema: Schema) -> list[str]:
    """Return a column, and those that models read in its place."""
    if column in schema.images:
        return [column, file_column(column)]
    return [column, FINGERPRINT, DESCRIPTORS] if column == schema.smiles else [column]


def load_schema(path: Path) -> Schema:
    return Schema.model_validate(read_header(path)["schema"])


class SamplesFile:
    """Stored samples, opened once for several loads."""

    def __init__(self, path: Path) -> None:
        self.file = open_table(path)
        self._schema = Schema.model_validate(header_of(self.file.schema_arrow, path)["schema"])

    def load(self, columns: Sequence[str] | None = None, rows: Mask | None = None) -> Samples:
        """Load every column, or only the IDs, the targets, the split's column and `columns`."""
        schema = self._schema
        if columns is not None:
            always = [SAMPLE_ID, *schema.outcomes, schema.split_column or SAMPLE_ID]
            columns = list(dict.fromkeys([*always, *columns]))
        return Samples(read_from(self.file, columns, rows), schema)


def load_samples(
    path: Path, columns: Sequence[str] | None = None, rows: Mask | None = None
) -> Samples:
    return SamplesFile(path).load(columns, rows)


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


def open_samples(path: Path) -> Samples:
    """Load samples for work that goes column by column. A long table's features stay on disk."""
    stored = SamplesFile(path)
    if stored.file.metadata.num_rows < _LONG_ROWS:
        return stored.load()
    held = stored.load(columns=[])
    return replace(held, table=OnDisk(stored.file, stored.file.schema_arrow.names, held.table))


def type_of(column: pa.ChunkedArray | pa.Field) -> ColumnType:
    if pa.types.is_floating(column.type):
        return "numeric"
    if pa.types.is_time(column.type):
        return "time-of-day"
    return "date" if pa.types.is_timestamp(column.type) else "categorical"


def encode(labels: pa.ChunkedArray, task: Task) -> Floats:
    """Return the values for regression, or else each label's position in `task.classes`."""
    if task.has_classes:
        labels = pc.index_in(labels, pa.array(task.classes, pa.string()))
    return np.asarray(labels.cast(pa.float64()))
