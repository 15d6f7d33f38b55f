"""A user's Parquet file, with what pandas noted about its columns."""

import json
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from heldout.errors import HeldoutError
from heldout.reading.formats.source import Coding, Periods, Source, check_size
from heldout.reading.formats.spill import Spill
from heldout.reading.text import is_short

# Files from before pandas 2.2 have frequencies that it no longer takes.
_RENAMED = {"A": "Y", "H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}


def read_parquet(path: Path) -> Source:
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            check_size(path, rows=file.metadata.num_rows, columns=file.metadata.num_columns)
            schema = file.schema_arrow
            batches = file.iter_batches(use_threads=not is_short(file.metadata.num_rows))
            table = Spill.of_batches(schema, batches)
    except (pa.ArrowInvalid, OSError) as error:
        raise HeldoutError(f"{path} can't be read as Parquet: {error} Save it again.") from None
    return source_of(schema, table)


def source_of(schema: pa.Schema, table: Spill | pa.Table) -> Source:
    names = ["" if name.startswith("__index_level_") else name.strip() for name in schema.names]
    periods = [_periods(field) for field in schema]
    columns = (
        column.cast(pa.int64()) if coding else column
        for column, coding in zip(table.columns, periods, strict=True)
    )
    codings: dict[str, Coding] = {n: p for n, p in zip(names, periods, strict=True) if n and p}
    index = _named_range(schema, len(table))
    return Source(zip(names, columns, strict=True), codings=codings, index=index, has_types=True)


def _periods(field: pa.Field) -> Periods | None:
    # Arrow knows the type only once pandas has registered it, and else leaves it in the metadata.
    metadata = field.metadata or {}
    if getattr(field.type, "extension_name", None) == "pandas.period":
        frequency = field.type.freq
    elif metadata.get(b"ARROW:extension:name") == b"pandas.period":
        frequency = json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
    else:
        return None
    return Periods(
        re.sub("[A-Z]+", lambda unit: _RENAMED.get(unit[0], unit[0]), frequency, count=1)
    )


def _named_range(schema: pa.Schema, rows: int) -> tuple[str, range] | None:
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["kind"] == "range" and index["name"] is not None:
            name, values = str(index["name"]), range(index["start"], index["stop"], index["step"])
            # Other tools keep the metadata when they filter or join the rows.
            if name.strip() and len(values) == rows:
                return name.strip(), values
    return None
