"""CSV and TSV files, read as text so that nothing is guessed or lost."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from heldout.config.data import Dialect
from heldout.data.header import ROWS_SEARCHED, Header, empty_file, find_header
from heldout.data.limits import check_size
from heldout.data.spill import Spill
from heldout.errors import HeldoutError
from heldout.phrases import counted, quoted

SEPARATORS = ",;\t|"
_BLOCK_BYTES = 2**22


def read_delimited(
    path: Path, dialect: Dialect, expected: str
) -> tuple[Iterator[tuple[str, pa.ChunkedArray]], str]:
    """Return named columns of strings, and the separator. `expected` is a column that it has."""
    try:
        separator, header, skipped = _layout(path, dialect, expected)
        check_size(path, columns=header.width)
        schema = pa.schema([(str(position), pa.string()) for position in range(header.width)])
        table = Spill.of_batches(schema, _batches(path, dialect, separator, schema, skipped))
    except UnicodeError as error:
        raise _wrong_encoding(path, dialect) from error
    except (pa.ArrowInvalid, csv.Error, OSError) as error:
        if "invalid UTF8" in str(error):
            raise _wrong_encoding(path, dialect) from error
        raise HeldoutError(f"{path} can't be read as a table: {error}. Save it again.") from error

    for position, column in enumerate(table.columns):
        _refuse_swallowed_rows(path, column, separator, position, header.width)
    extra = islice(table.columns, len(header.names), None)
    if any(header.names[header.width :]) or any(map(_has_text, extra)):
        source = "data.columns" if dialect.columns else "its header"
        raise HeldoutError(
            f"{path} has {counted(header.width, 'cell')} in a row, and {source} has "
            f"{counted(len(header.names), 'name')}. Give every column a name, or set "
            "data.separator or data.skip_rows."
        )
    return zip(header.names, table.columns, strict=False), separator


def _open(path: Path) -> pa.NativeFile:
    return pa.input_stream(path, compression="gzip" if path.suffix.lower() == ".gz" else None)


def _layout(path: Path, dialect: Dialect, expected: str) -> tuple[str, Header, int]:
    """Return the separator, the header, and the number of lines above the data."""
    skipped = dialect.skip_rows or 0
    with io.TextIOWrapper(_open(path), dialect.encoding, newline="") as text:
        lines = [line.lstrip("\ufeff") for line in islice(text, skipped, skipped + ROWS_SEARCHED)]
    csv.field_size_limit(_BLOCK_BYTES)

    layouts = []
    for separator in dialect.separator or SEPARATORS:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
        rows, ends = [], [0]
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
        if header := find_header(rows, dialect, expected):
            layouts.append((separator, header, skipped + ends[header.first_data_row]))
    if not layouts:
        raise empty_file(path, dialect)
    return max(layouts, key=lambda layout: (layout[1].recognised, len(layout[1].names)))


def _batches(
    path: Path, dialect: Dialect, separator: str, schema: pa.Schema, skipped: int
) -> Iterator[pa.RecordBatch]:
    width, rows, ragged = len(schema), 0, []

    def on_ragged_row(row: pa.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    try:
        with _open(path) as stream:
            for batch in pa.csv.open_csv(
                stream,
                pa.csv.ReadOptions(
                    column_names=schema.names,
                    skip_rows=skipped,
                    encoding=dialect.encoding,
                    block_size=max(_BLOCK_BYTES, width * 2**12),
                    use_threads=False,
                ),
                pa.csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged_row
                ),
                pa.csv.ConvertOptions(column_types=schema),
            ):
                rows += len(batch)
                check_size(path, rows=rows, columns=width)
                yield batch
    except pa.ArrowInvalid as error:
        if ragged:
            raise HeldoutError(
                f"{path} has a row of {counted(ragged[0].actual_columns, 'cell')} among rows of "
                f"{width}: {quoted(ragged[0].text)}. Put a cell that holds {quoted(separator)} in "
                "quotes, remove notes from the table, or set data.separator or data.skip_rows."
            ) from None
        if not re.search("Empty CSV|Could not skip initial", str(error)):
            raise


def _refuse_swallowed_rows(
    path: Path, column: pa.ChunkedArray, separator: str, position: int, width: int
) -> None:
    """A quote that is never closed makes the rows below it part of one cell."""
    breaks = pc.or_(pc.match_substring(column, "\n"), pc.match_substring(column, "\r"))
    for cell in column.filter(breaks).to_pylist():
        first, *rest = cell.splitlines()
        counts = [line.count(separator) for line in rest]
        holds_rows = width > 1 and counts.count(width - 1) >= max(2, len(rest) - 1)
        # Two stray quotes in one column join a row's end to a later row's start.
        ends = [first.count(separator), *counts[-1:]]
        joins_rows = width > 3 and ends == [width - 1 - position, position]
        if holds_rows or joins_rows:
            raise HeldoutError(
                f"{path} has a quote that is not closed, before {quoted(first)}, so the rows "
                "below it read as one cell. Close the quote or remove it."
            )


def _has_text(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py())


def _wrong_encoding(path: Path, dialect: Dialect) -> HeldoutError:
    return HeldoutError(
        f"{path} is not {dialect.encoding} text. Save it as UTF-8, or set data.encoding: "
        "cp1252 for most Windows exports, utf-16 for Excel's Unicode text."
    )
