"""Pieces of the sentences that users read, and matching names as people type them."""

import difflib
import json
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

_INVISIBLE = dict.fromkeys(map(ord, "\0\u00ad\u200b\u200e\u200f\ufeff"))
Part = TypeVar("Part", str, list[Any])


def tidy(text: str) -> str:
    """Remove differences that can't be seen: kinds of space, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def fold(text: str) -> str:
    """Also remove letter case and full-width forms."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def fold_name(name: str) -> str:
    """Fold a column's name, so that `Body Mass` is `body_mass`."""
    return re.sub(r"[ _]+", "_", fold(name))


def natural_order(level: str) -> tuple[list[str | float], int, str]:
    """A key that puts "week 2" before "week 10", and "<20" before "20-50" before ">50"."""
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", fold(level).lstrip("<>=≤≥ "))
    side = level.startswith((">", "≥")) - level.startswith(("<", "≤"))
    return [float(its) if at % 2 else its for at, its in enumerate(parts)], side, level


def only_if(condition: object, part: Part) -> Part:
    """Return a part of a sentence or of a row, or else nothing in its place."""
    return part if condition else part[:0]


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return "1 row" or "2,000 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def quoted(value: object) -> str:
    """Quote a user's text on one line, with control characters made visible."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def some(values: Iterable[object], limit: int = 5) -> str:
    """Quote the first few values, and mark that there are more."""
    first = list(islice(values, limit + 1))
    return ", ".join(map(quoted, first[:limit])) + (", ..." if len(first) > limit else "")


def suggestion(name: str, valid: Iterable[str]) -> str:
    """Ask whether the nearest valid name was meant or, with none near, list them."""
    by_folded = {option.casefold(): option for option in valid}
    near = difflib.get_close_matches(name.strip().casefold(), by_folded, n=1)
    if near:
        return f"Did you mean {quoted(by_folded[near[0]])}?"
    return f"Choose from {some(by_folded.values(), 20)}."


def wrapped(text: str, lead: str = "") -> str:
    """Break a paragraph for the terminal. `lead` starts the first line and indents the rest."""
    return textwrap.fill(
        text,
        width=100,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(rows: Sequence[Sequence[str]]) -> str:
    """Line up a header and its rows: the first column to the left, the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("   ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in rows)
    return "\n".join(f"  {line}".rstrip() for line in lines)


def changed_in_mid_run(change: str, consequence: str) -> str:
    return f"During this run, {change}. {consequence}. Run the same command again."


def listed(items: Iterable[object]) -> str:
    """Return "a", "a and b" or "a, b and c"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def setting(value: object) -> str:
    """Write a value as a config file would."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def keywords(params: Mapping[str, object]) -> list[str]:
    return [f"{key}={shortest(value)}" for key, value in params.items()]


def shortest(value: object) -> str:
    """Write a setting for a reader: 1e+09, and not 1000000000.0."""
    is_short = isinstance(value, float) and float(f"{value:g}") == value
    return f"{value:g}" if is_short else setting(value)
