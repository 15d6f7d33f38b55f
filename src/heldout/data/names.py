"""Matching the names and words that people type."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from heldout.config.models import Columns
from heldout.errors import HeldoutError
from heldout.phrases import quoted, some, suggestion

_INVISIBLE = dict.fromkeys(map(ord, "\0\u00ad\u200b\u200e\u200f\ufeff"))


def tidy(text: str) -> str:
    """Remove differences that can't be seen: kinds of space, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def fold(text: str) -> str:
    """Also remove letter case and full-width forms."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def fold_name(name: str) -> str:
    """Fold a column's name, so that `Body Mass` is `body_mass`."""
    return re.sub(r"[ _]+", "_", fold(name))


class ColumnFinder:
    """Finds columns by name: as written if there is one, else in another spelling."""

    def __init__(self, names: Iterable[str], source: object) -> None:
        self._names = dict.fromkeys(names)
        self._source = source
        self._by_folded: dict[str, list[str]] = {}
        for name in self._names:
            self._by_folded.setdefault(fold_name(name), []).append(name)

    def matches(self, wanted: str) -> list[str]:
        return [wanted] if wanted in self._names else self._by_folded.get(fold_name(wanted), [])

    def find(self, wanted: str, key: str) -> str:
        """Return the column that `key`, a config key or a flag, asks for."""
        matches = self.matches(wanted)
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise HeldoutError(
                f"{key}: {quoted(wanted)} could be {some(matches)} in {self._source}. "
                "Spell it exactly."
            )
        raise HeldoutError(
            f"{key}: {self._source} has no column {quoted(wanted)}. "
            + suggestion(wanted, self._names)
        )


def chosen_columns(columns: Columns, available: Sequence[str], key: str) -> set[str]:
    """Return those of the study's features that the model under `key` learns from."""
    finder = ColumnFinder(available, "the study's list of features")
    kept = {finder.find(name, f"{key}features") for name in columns.features or available}
    kept -= {finder.find(name, f"{key}exclude") for name in columns.exclude}
    if available and not kept:
        raise HeldoutError(f"{key}exclude leaves no feature to learn from.")
    return kept
