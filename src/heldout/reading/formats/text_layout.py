"""How a text file is laid out, and the rows that Arrow's reader can't take: ragged or aligned."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa

from heldout.config.data import Dialect
from heldout.core.schema import Finding
from heldout.errors import HeldoutError
from heldout.phrases import counted, quoted
from heldout.reading.formats.header import Header, empty_file, find_header

Row = list[str]

_BATCH_CELLS = 2**19
_RULE = re.compile(r"[-=]{2,}")
SEPARATORS = ",;\t|"


def split_at_spaces(lines: Iterable[str], *, strict: bool = False) -> Iterator[Row]:
    """Yield a row for each line outside quotes. R writes a quote within quotes as \\"."""
    bare = (line.replace("\t", " ").replace('\\"', '""').strip() + "\n" for line in lines)
    return csv.reader(bare, delimiter=" ", skipinitialspace=True, strict=strict)


def aligned_rows(path: Path, lines: Iterable[str], width: int) -> Iterator[Row]:
    """Spaces don't show which cell is blank, so every row must be full."""
    for row in split_at_spaces(lines, strict=True):
        if not row or all(map(_RULE.fullmatch, row)):
            continue
        if len(row) != width:
            raise HeldoutError(
                f"{path} has spaces between its columns, and a row of {counted(len(row), 'cell')} "
                f"among rows of {width}: {quoted(' '.join(row))}. Write NA for a missing value, "
                "and put a cell that holds a space in quotes."
            )
        yield row


class ShortRows:
    """Fills up rows whose trailing blank cells were dropped, and refuses other short rows."""

    def __init__(self, path: Path, separator: str, width: int, named: int) -> None:
        """Rows get `width` cells, of which the header names the first `named`."""
        self._path, self._separator, self._width, self._named = path, separator, width, named
        self._count, self._first, self._last_line = 0, 0, ""

    def filled(self, lines: Iterable[str]) -> Iterator[Row]:
        reader = csv.reader(self._remembered(lines), delimiter=self._separator, strict=True)
        number, last_line = 0, 0
        run: list[Row] = []  # The first short rows since the last full one.
        for number, row in enumerate((r for r in reader if "".join(r).strip()), start=1):
            if len(row) > self._width or self._is_note(row):
                text = self._text(row)
                raise ragged_row(self._path, text, len(row), self._width, self._separator)
            last_line = reader.line_num
            if len(row) < self._named:
                self._count, self._first = self._count + 1, self._first or number
                run = [*run[:2], row]
            else:
                self._refuse_broken_row(run)
                run = []
            yield row + [""] * (self._width - len(row))

        if self._count == number:
            raise HeldoutError(
                f"{self._path} has {counted(self._named, 'name')} in its header, and no row with "
                f"as many cells. Put a name that holds {quoted(self._separator)} in quotes, or "
                "remove the names of empty columns."
            )
        self._refuse_broken_row(run)
        # Excel drops the blank cells of many rows, and may end with a row of separators.
        is_open = self._count == 1 or not self._last_line.endswith(("\n", "\r"))
        if run and is_open and last_line == reader.line_num:
            raise HeldoutError(
                f"{self._path} ends in a row of {counted(len(row), 'cell')} among rows of "
                f"{self._width}: {quoted(self._text(row))}. If the file was cut off, export it "
                "again. Otherwise remove the row if it is a note, or add its blank cells."
            )

    @property
    def findings(self) -> list[Finding]:
        if not self._count:
            return []
        message = (
            f"{self._path} has {counted(self._count, 'row')} with fewer cells than its header, "
            f"first in data row {self._first:,}. The last cells were read as blank, since Excel "
            "can drop those. If a cell is absent from the middle of a row, correct the file."
        )
        return [Finding(check="short_rows", count=self._count, message=message)]

    def _remembered(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            self._last_line = line
            yield line

    def _is_note(self, row: Row) -> bool:
        """A cell on its own is a note, unless it can be the first of two."""
        if len(row) > 1 or self._named == 1:
            return False
        return self._named > 2 or not re.fullmatch(r"[-+\w.,]+", row[0].strip())

    def _refuse_broken_row(self, run: list[Row]) -> None:
        if len(run) == 2 and len(run[0]) + len(run[1]) - 1 == self._width:
            raise HeldoutError(
                f"{self._path} has two short rows that add up to one, starting with "
                f"{quoted(self._text(run[0]))}. Put a cell that holds a line break in quotes or, "
                "if they are two rows, add their blank cells."
            )

    def _text(self, row: Row) -> str:
        return self._separator.join(row)


def ragged_row(path: Path, text: str, cells: int, width: int, separator: str) -> HeldoutError:
    aligned = " For columns aligned with spaces, leave data.separator out."
    return HeldoutError(
        f"{path} has a row of {counted(cells, 'cell')} among rows of {width}: {quoted(text)}. "
        f"Put a cell that holds {quoted(separator)} in quotes, remove notes from the table, or "
        f"set data.separator or data.skip_rows.{aligned if separator == ' ' else ''}"
    )


def in_batches(rows: Iterator[Row], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    while batch := list(islice(rows, max(256, _BATCH_CELLS // len(schema)))):
        yield pa.record_batch(list(zip(*batch, strict=True)), schema=schema)


@dataclass(frozen=True)
class TextLayout:
    separator: str
    header: Header
    skipped: int
    """The number of lines above the data."""
    is_quoted: bool
    """Whether the header and the first row start with a quote, as R writes row names."""
    is_aligned: bool = False
    """Whether any run of spaces separates two cells."""


def find_layout(path: Path, lines: list[str], dialect: Dialect, expected: str) -> TextLayout:
    """`lines` start below `data.skip_rows`, and `expected` is a column that the file has."""
    separators = dialect.separator or SEPARATORS
    # A separator that no line has gives a single column, which wins only if the others fail.
    seen = [separator for separator in separators if any(separator in line for line in lines)]
    best = _best(lines, seen, dialect, expected)
    if not (best and best.header.recognised and len(best.header.names) > 1):
        best = _best(lines, separators, dialect, expected)
    if not best:
        raise empty_file(path, dialect)
    if best.header.recognised:
        return best
    if dialect.columns is None and any(line.lower().startswith("@relation") for line in lines):
        raise HeldoutError(
            f"{path} is in Weka's ARFF format, which heldout doesn't read. Save it as CSV from "
            "Weka, or load it with scipy.io.arff.loadarff and save it with pandas."
        )
    if dialect.separator is None and (aligned := _aligned(lines, best, dialect, expected)):
        return aligned
    return best


def _best(
    lines: list[str], separators: Iterable[str], dialect: Dialect, expected: str
) -> TextLayout | None:
    return max(
        filter(None, (_separated(lines, separator, dialect, expected) for separator in separators)),
        key=lambda layout: (layout.header.recognised, len(layout.header.names)),
        default=None,
    )


def _separated(
    lines: list[str], separator: str, dialect: Dialect, expected: str
) -> TextLayout | None:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows, ends = [], [0]
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
    if not (header := find_header(rows, dialect, expected)):
        return None
    start = ends[header.first_data_row]
    return TextLayout(separator, header, (dialect.skip_rows or 0) + start, _is_quoted(lines, start))


def _aligned(
    lines: list[str], other: TextLayout, dialect: Dialect, expected: str
) -> TextLayout | None:
    """Names and cells often hold spaces, so these separate only if nothing else does."""
    header = find_header([next(split_at_spaces([line])) for line in lines], dialect, expected)
    if not header or not header.recognised:
        return None
    start = header.first_data_row
    # Commas in the rows alone are decimal marks, or within quotes.
    is_plain = dialect.columns is None and not set(SEPARATORS) & set(lines[start - 1])
    if other.header.width > 1 and not (is_plain and header.width - len(header.names) in (0, 1)):
        return None
    skipped = (dialect.skip_rows or 0) + start
    return TextLayout(" ", header, skipped, _is_quoted(lines, start), is_aligned=True)


def _is_quoted(lines: list[str], start: int) -> bool:
    return [line[:1] for line in lines[start - 1 : start + 1]] == ['"', '"']
