"""The table as read and typed, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pyarrow as pa

from heldout.arrays import Floats, Mask
from heldout.data.columns import ColumnType, type_of
from heldout.data.labels import encode
from heldout.findings import Finding
from heldout.ids import SAMPLE_ID
from heldout.parquet import read_header, read_table, write_table
from heldout.provenance import Provenance
from heldout.records import Record
from heldout.tasks import Task


class Schema(Record):
    """The roles and types of the columns."""

    task: Task
    target: str
    id: str | None
    group: str | None
    split_column: str | None
    features: dict[str, ColumnType]
    unlabelled: int
    """Rows that were left out for having no label."""
    findings: list[Finding]


@dataclass(frozen=True)
class Samples:
    """Labelled rows, in an order that doesn't depend on the file's if they have IDs.

    Features are float64, timestamps or strings. Columns without a role stay text, for slices.
    """

    table: pa.Table
    schema: Schema

    def __len__(self) -> int:
        return len(self.table)

    @property
    def ids(self) -> pa.ChunkedArray:
        return self.table[SAMPLE_ID]

    @property
    def labels(self) -> Floats:
        return encode(self.table[self.schema.target], self.schema.task)

    @property
    def times(self) -> pa.ChunkedArray | None:
        """Return when each row is from, if the study is split by time."""
        name = self.schema.split_column
        return self.table[name] if name and type_of(self.table[name]) != "categorical" else None

    def where(self, rows: Mask) -> Self:
        return replace(self, table=self.table.filter(rows))

    def save(self, path: Path, provenance: Provenance) -> None:
        header = {"schema": self.schema.model_dump(mode="json"), "provenance": provenance}
        write_table(path, self.table, header)


def load_schema(path: Path) -> Schema:
    return Schema.model_validate(read_header(path)["schema"])


def load_samples(path: Path, columns: Sequence[str] | None = None) -> Samples:
    """Load every column, or only the IDs, the target, the split's column and `columns`."""
    schema = load_schema(path)
    if columns is not None:
        always = [SAMPLE_ID, schema.target, schema.split_column or SAMPLE_ID]
        columns = list(dict.fromkeys([*always, *columns]))
    return Samples(read_table(path, columns), schema)
