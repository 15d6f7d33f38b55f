"""Finding the columns that a config names."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from heldout.config.models import Columns
from heldout.errors import HeldoutError
from heldout.phrases import quoted, some, suggestion
from heldout.spelling import fold_name

_ITEM = " includes "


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


def item_column(name: str, item: str) -> str:
    """Name the 0/1 feature for one item of a column of lists."""
    return f"{name}{_ITEM}{item}"


def chosen_columns(columns: Columns, available: Sequence[str], key: str) -> set[str]:
    """Return those of the study's features that the model under `key` learns from."""
    parts, whole_columns = defaultdict(set), set(available)
    for name in available:
        parts[name].add(name)
        # A column of lists stands for all of its items.
        if (whole := name.partition(_ITEM)[0]) not in whole_columns:
            parts[whole].add(name)
    finder = ColumnFinder(parts, "the study's list of features")

    def found(names: Iterable[str], role: str) -> set[str]:
        return {part for name in names for part in parts[finder.find(name, key + role)]}

    kept = found(columns.features or available, "features") - found(columns.exclude, "exclude")
    if available and not kept:
        raise HeldoutError(f"{key}exclude leaves no feature to learn from.")
    return kept
