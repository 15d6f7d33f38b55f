"""Stored tables: Parquet files with a JSON header in their metadata."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from heldout.storage.files import replacing
from heldout.storage.migrate import FORMAT, upgraded

_KEY = b"heldout"
_GROUP_ROWS = 2**18


def with_header(table: pa.Table, header: Mapping[str, Any]) -> pa.Table:
    text = json.dumps({"format": FORMAT, **header}, allow_nan=False)
    return table.replace_schema_metadata({_KEY: text})


def header_of(schema: pa.Schema, path: Path) -> dict[str, Any]:
    """Return the header, which is empty in a file from another tool."""
    if _KEY not in (schema.metadata or {}):
        return {}
    return upgraded(json.loads(schema.metadata[_KEY]), path)


def write_table(path: Path, table: pa.Table, header: Mapping[str, Any]) -> None:
    # In a wide table, a dictionary for each column doubles the time to write and to read.
    is_long = table.num_rows >= table.num_columns
    with replacing(path) as scratch:
        pq.write_table(with_header(table, header), scratch, _GROUP_ROWS, use_dictionary=is_long)


def read_header(path: Path) -> dict[str, Any]:
    return header_of(pq.read_schema(path), path)


def open_table(path: Path) -> pq.ParquetFile:
    """Opening takes time for every column, so open a file once for all that is read from it."""
    return pq.ParquetFile(path, pre_buffer=False)


def read_table(
    path: Path, columns: Sequence[str] | None = None, rows: np.ndarray | None = None
) -> pa.Table:
    with open_table(path) as file:
        return read_from(file, columns, rows)


def read_from(
    file: pq.ParquetFile, columns: Sequence[str] | None = None, rows: np.ndarray | None = None
) -> pa.Table:
    """Read a part at a time, so that other `rows` and the file's bytes take no memory."""
    parts, start = [], 0
    for group in range(file.num_row_groups):
        part = file.read_row_group(group, columns, use_threads=False)
        parts.append(part if rows is None else part.filter(rows[start : start + len(part)]))
        start += len(part)
    return pa.concat_tables(parts) if parts else file.read(columns)
