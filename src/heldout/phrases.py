"""Pieces of the sentences that users read."""

import difflib
from collections.abc import Iterable
from itertools import islice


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
