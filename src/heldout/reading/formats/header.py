"""Finding a table among a file's sheets, and its header below titles and notes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from heldout.config.data import Dialect
from heldout.errors import HeldoutError
from heldout.phrases import fold, fold_name, quoted, some, suggestion, tidy

ROWS_SEARCHED = 200
STARTS_A_VALUE = re.compile(r"[-+\u2212<>$€£ ]*[.,]?\d")
_UPPER_ROWS_TRIED = 10
_UNNAMED = re.compile(r"^Unnamed: \d+(_level_\d)?$")
"""What pandas writes for a blank name."""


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
    names, is_named = [tidy(cell) for cell in rows[start]], named is not None
    # Its first row may be too empty to have been a candidate.
    for upper in [start - 1, start] if is_named else list(filled)[:_UPPER_ROWS_TRIED]:
        if joined := _joined(rows[max(upper, 0) : upper + 2], expected):
            names, start, is_named = joined, upper + 1, True
            break
    width = _usual_width(rows, [n for n in filled if n > start] or [start])
    return Header(names, start + 1, width, is_named)


def empty_file(path: Path, dialect: Dialect) -> HeldoutError:
    if dialect.skip_rows:
        return HeldoutError(
            f"{path} has nothing below row {dialect.skip_rows}. Lower data.skip_rows."
        )
    return HeldoutError(f"{path} is empty. Export the table again.")


def choose_table(path: Path, fitting: Sequence[str], what: str) -> str:
    """Return the only one of a file's tables, such as its sheets, that fits."""
    if len(fitting) > 1:
        raise HeldoutError(f"{path} has tables in the {what}s {some(fitting)}. Set data.sheet.")
    return fitting[0]


def tables_named(path: Path, names: Sequence[str], wanted: str | None, what: str) -> list[str]:
    if matches := [name for name in names if wanted is None or fold(name) == fold(wanted)]:
        return matches
    raise HeldoutError(
        f"data.sheet: {path} has no {what} {quoted(wanted)}. {suggestion(str(wanted), names)}"
    )


def _joined(rows: Sequence[Sequence[str]], expected: str) -> list[str] | None:
    """Return the names of a header in two rows, whose upper cells span several columns.

    A lower name that stands several times takes the upper one before it, as in `Before size`.
    """
    if len(rows) < 2 or not all(rows):
        return None
    pairs = [
        (_UNNAMED.sub("", tidy(upper)), _UNNAMED.sub("", tidy(lower)))
        for upper, lower in zip_longest(*rows, fillvalue="")
    ]
    counts = Counter(lower for _, lower in pairs if lower)
    uppers: list[str] = [upper for upper, _ in pairs]
    spanning = uppers[:1]
    for upper in uppers[1:]:
        spanning.append(upper or spanning[-1])
    names = [
        f"{above} {lower}".strip() if counts[lower] > 1 else lower or upper
        for (upper, lower), above in zip(pairs, spanning, strict=True)
    ]
    filled = [name for name in names if name]
    spans = any(
        lower and upper in ("", left)
        for left, (upper, lower) in zip(uppers, pairs[1:], strict=False)
        if left
    )
    # A title above a sound header, or a first row of data, joins nothing.
    is_needed = max(counts.values(), default=0) > 1 or fold_name(expected) not in map(
        fold_name, counts
    )
    is_sound = len(set(filled)) == len(filled) and fold_name(expected) in map(fold_name, filled)
    is_data = any(STARTS_A_VALUE.match(name) and count == 1 for name, count in counts.items())
    return names if spans and is_needed and is_sound and not is_data else None


def _reach(row: Sequence[str]) -> int:
    return next(position for position in reversed(range(len(row))) if row[position].strip())


def _usual_width(rows: Sequence[Sequence[str]], numbers: list[int]) -> int:
    return Counter(len(rows[number]) for number in numbers).most_common(1)[0][0]
