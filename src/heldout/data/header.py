"""Finding a table's header below titles and notes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from heldout.config.data import Dialect
from heldout.data.names import fold_name, tidy
from heldout.errors import HeldoutError

ROWS_SEARCHED = 200


@dataclass(frozen=True)
class Header:
    names: list[str]
    first_data_row: int
    width: int
    """The number of cells in most rows of data."""
    recognised: bool
    """Whether it has the expected column or, without a header, the expected width."""


def find_header(rows: Sequence[Sequence[str]], dialect: Dialect, expected: str) -> Header | None:
    """Return the header among the first rows of a file, or None if all are blank.

    The header is the first row that is mostly filled in and names the `expected` column.
    """
    filled = {
        number: count
        for number, row in enumerate(rows)
        if (count := sum(map(bool, map(str.strip, row))))
    }
    if not filled:
        return None
    candidates = list(filled)
    if dialect.skip_rows is not None:
        candidates = candidates[:1]

    if dialect.columns is not None:
        full = (n for n in candidates if len(rows[n]) >= len(dialect.columns) and filled[n] > 1)
        start = next(full, candidates[0])
        width = _usual_width(rows, [n for n in filled if n >= start])
        return Header(list(dialect.columns), start, width, width == len(dialect.columns))

    half = max(filled.values()) / 2
    candidates = [number for number in candidates if filled[number] > half] or candidates
    # A note such as "Target,outcome" also names the column, but is narrower than the header.
    # Blank names count towards the width, or a row of data with the label "y" would beat ",x,y".
    widest_first = sorted(candidates, key=lambda n: -_reach(rows[n]))
    named = next((n for n in widest_first if fold_name(expected) in map(fold_name, rows[n])), None)
    start = candidates[0] if named is None else named
    width = _usual_width(rows, [n for n in filled if n > start] or [start])
    return Header([tidy(cell) for cell in rows[start]], start + 1, width, named is not None)


def empty_file(path: Path, dialect: Dialect) -> HeldoutError:
    if dialect.skip_rows:
        return HeldoutError(
            f"{path} has nothing below row {dialect.skip_rows}. Lower data.skip_rows."
        )
    return HeldoutError(f"{path} is empty. Export the table again.")


def _reach(row: Sequence[str]) -> int:
    return next(position for position in reversed(range(len(row))) if row[position].strip())


def _usual_width(rows: Sequence[Sequence[str]], numbers: list[int]) -> int:
    return Counter(len(rows[number]) for number in numbers).most_common(1)[0][0]
