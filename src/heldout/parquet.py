"""Stored tables: Parquet files with a JSON header in their metadata."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from heldout.files import FORMAT, check_format, replacing

_KEY = b"heldout"


def with_header(table: pa.Table, header: Mapping[str, Any]) -> pa.Table:
    text = json.dumps({"format": FORMAT, **header}, allow_nan=False)
    return table.replace_schema_metadata({_KEY: text})


def header_of(schema: pa.Schema, path: Path) -> dict[str, Any]:
    """Return the header, which is empty in a file from another tool."""
    if _KEY not in (schema.metadata or {}):
        return {}
    header: dict[str, Any] = json.loads(schema.metadata[_KEY])
    check_format(header, path)
    return header


def write_table(path: Path, table: pa.Table, header: Mapping[str, Any]) -> None:
    with replacing(path) as scratch:
        pq.write_table(with_header(table, header), scratch)


def read_header(path: Path) -> dict[str, Any]:
    return header_of(pq.read_schema(path), path)


def read_table(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(columns)
