"""CSV, TSV and other text files, read as text so that nothing is guessed or lost."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice, tee
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from heldout.config.data import Dialect
from heldout.core.schema import Finding
from heldout.errors import HeldoutError
from heldout.phrases import counted, quoted
from heldout.reading.formats.header import ROWS_SEARCHED, STARTS_A_VALUE
from heldout.reading.formats.source import Source, check_size
from heldout.reading.formats.spill import Spill
from heldout.reading.formats.text_layout import (
    ShortRows,
    TextLayout,
    aligned_rows,
    find_layout,
    in_batches,
    ragged_row,
)
from heldout.reading.text import in_blocks

_BLOCK_BYTES = 2**22


class _ShortRowError(Exception):
    """Arrow can skip a short row or stop at it, but can't fill it up."""


def read_delimited(path: Path, dialect: Dialect, expected: str) -> Source:
    """Return columns of strings. `expected` is a column that the file has."""
    csv.field_size_limit(_BLOCK_BYTES)
    try:
        with _lines(path, dialect, dialect.skip_rows or 0) as lines:
            layout = find_layout(path, list(islice(lines, ROWS_SEARCHED)), dialect, expected)
        table, findings = _read_rows(path, dialect, layout)
        if any(
            pc.any(_has_break(its.cells)).as_py() for its in in_blocks(enumerate(table.columns))
        ):
            with _lines(path, dialect, layout.skipped) as lines:
                _refuse_stray_quotes(path, lines, layout.separator)
    except UnicodeError as error:
        raise _wrong_encoding(path, dialect) from error
    except (pa.ArrowInvalid, csv.Error, OSError) as error:
        if "invalid UTF8" in str(error):
            raise _wrong_encoding(path, dialect) from error
        if re.search("unexpected end of data|expected after", str(error)):
            raise HeldoutError(
                f"{path} has a quote that is not closed at the end of its cell. Close the quote "
                "or, if the file was cut off, export it again."
            ) from error
        raise HeldoutError(f"{path} can't be read as a table: {error}. Save it again.") from error

    names, width = layout.header.names, len(table.column_names)
    if any(names[width:]) or any(map(_has_text, islice(table.columns, len(names), None))):
        if dialect.columns or not _has_row_names(table, layout):
            raise _wrong_width(path, dialect, width, len(names))
        names = ["", *names]
    return Source(zip(names, table.columns, strict=False), layout.separator, findings)


def _open(path: Path) -> pa.NativeFile:
    return pa.input_stream(path, compression="gzip" if path.suffix.lower() == ".gz" else None)


@contextmanager
def _lines(path: Path, dialect: Dialect, skipped: int) -> Iterator[Iterator[str]]:
    with io.TextIOWrapper(_open(path), dialect.encoding, newline="") as text:
        yield (line.lstrip("\ufeff") for line in islice(text, skipped, None))


def _read_rows(path: Path, dialect: Dialect, layout: TextLayout) -> tuple[Spill, list[Finding]]:
    names, width = layout.header.names, layout.header.width
    named = max((position + 1 for position, name in enumerate(names) if name), default=0)
    # With single spaces or without a header, nothing shows that it is the last cells that lack.
    may_be_short = layout.separator != " " and dialect.columns is None
    if may_be_short and width < named:
        width = len(names)
    check_size(path, columns=width)
    schema = pa.schema([(str(position), pa.string()) for position in range(width)])

    if layout.is_aligned:
        with _lines(path, dialect, layout.skipped) as lines:
            return _spilled(path, schema, in_batches(aligned_rows(path, lines, width), schema)), []
    try:
        return _spilled(path, schema, _batches(path, dialect, layout, schema, may_be_short)), []
    except _ShortRowError:
        pass  # Leaving the handler frees what was read so far.
    short = ShortRows(path, layout.separator, width, named)
    with _lines(path, dialect, layout.skipped) as lines:
        return _spilled(path, schema, in_batches(short.filled(lines), schema)), short.findings


def _spilled(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Spill:
    def within_limits() -> Iterator[pa.RecordBatch]:
        rows = 0
        for batch in batches:
            rows += len(batch)
            check_size(path, rows=rows, columns=len(schema))
            yield batch

    return Spill.of_batches(schema, within_limits())


def _batches(
    path: Path, dialect: Dialect, layout: TextLayout, schema: pa.Schema, may_be_short: bool
) -> Iterator[pa.RecordBatch]:
    width, separator, ragged = len(schema), layout.separator, []

    def on_ragged_row(row: pa.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    try:
        with _open(path) as stream:
            yield from pa.csv.open_csv(
                stream,
                pa.csv.ReadOptions(
                    column_names=schema.names,
                    skip_rows=layout.skipped,
                    encoding=dialect.encoding,
                    block_size=max(_BLOCK_BYTES, width * 2**12),
                    use_threads=False,
                ),
                pa.csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged_row
                ),
                pa.csv.ConvertOptions(column_types=schema),
            )
    except pa.ArrowInvalid as error:
        if ragged:
            cells = ragged[0].actual_columns
            if may_be_short and cells < width <= len(layout.header.names):
                raise _ShortRowError from None
            raise ragged_row(path, ragged[0].text, cells, width, separator) from None
        if not re.search("Empty CSV|Could not skip initial", str(error)):
            raise


def _has_row_names(table: Spill, layout: TextLayout) -> bool:
    """Whether R's write.table wrote the file, with no name above its row names.

    Without its quotes or tabs, the extra cell may as well be half of "New York" or of "1,5".
    """
    if len(table.column_names) != len(layout.header.names) + 1:
        return False
    first = table[0].filter(pc.not_equal(table[len(layout.header.names)], ""))
    are_distinct = len(pc.unique(first)) == len(first) and not pc.any(pc.equal(first, "")).as_py()
    return are_distinct and (layout.is_quoted or layout.separator == "\t")


def _wrong_width(path: Path, dialect: Dialect, width: int, names: int) -> HeldoutError:
    source = "data.columns" if dialect.columns else "its header"
    row_names = " If each row starts with its name, add a name for that column in front."
    return HeldoutError(
        f"{path} has {counted(width, 'cell')} in a row, and {source} has "
        f"{counted(names, 'name')}. Give every column a name, or set data.separator or "
        f"data.skip_rows.{row_names if width == names + 1 else ''}"
    )


def _refuse_stray_quotes(path: Path, lines: Iterator[str], separator: str) -> None:
    """A stray quote makes the rows below it part of one cell, and Arrow lets that pass.

    The strict reader stops at one that is never closed. Two make a valid file, but then each of
    the joined lines is a row like the others.
    """

    def shape(cells: list[str]) -> tuple[bool, ...]:
        return tuple(bool(STARTS_A_VALUE.match(cell)) for cell in cells)

    ours, theirs = tee(lines)
    reader = csv.reader(theirs, delimiter=separator, strict=True)
    shapes, joined, done = set(), [], 0
    for row in reader:
        own, done = list(islice(ours, reader.line_num - done)), reader.line_num
        if len(own) == 1:
            shapes.add(shape(row))
        else:
            joined.append((own[0], {shape(line.split(separator)) for line in own if line.strip()}))
    for first, its in joined:
        if its <= shapes and all(map(any, its)):
            raise HeldoutError(
                f"{path} has a quote that is not closed, in {quoted(first.strip())}, so the rows "
                "below it read as one cell. Close the quote or remove it."
            )


def _has_break(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(pc.match_substring(column, "\n"), pc.match_substring(column, "\r"))


def _has_text(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py())


def _wrong_encoding(path: Path, dialect: Dialect) -> HeldoutError:
    return HeldoutError(
        f"{path} is not {dialect.encoding} text. Save it as UTF-8, or set data.encoding: "
        "cp1252 for most Windows exports, utf-16 for Excel's Unicode text."
    )
