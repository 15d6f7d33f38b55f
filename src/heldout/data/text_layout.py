"""How a text file is laid out, as its first lines show."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from heldout.config.data import Dialect
from heldout.data.header import Header, empty_file, find_header
from heldout.data.rows import split_at_spaces
from heldout.errors import HeldoutError

SEPARATORS = ",;\t|"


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
