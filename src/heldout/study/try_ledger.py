"""try-ledger.jsonl: a line for every try, written before its validation score is shown."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from heldout.config.stages import have_same_defaults
from heldout.config.study import Config
from heldout.phrases import shortest, some
from heldout.storage.files import write_lines
from heldout.storage.layout import Layout
from heldout.storage.migrate import FORMAT
from heldout.storage.records import Record
from heldout.study.ledger import read_lines_of


class Try(Record):
    name: str
    """Its predictions are kept under this name."""
    recipe: str
    """A digest of what makes a look another. A changed default shows in `choices` alone."""
    procedure: str
    """The same without `split.seed`."""
    tried: str
    targets: list[str]
    test_rows: str
    """A digest of which rows are tested."""
    choices: dict[str, Any]
    validation: dict[str, float | None]
    """The ensemble's scores, as the mean over the splits."""
    definitions: dict[str, str] = {}
    """For the scores that rest on weights, costs or the user's code: a digest of those."""
    follows_unrecorded: bool = False
    """Whether the study had results from before any try was on record."""

    def is_same_as(self, other: "Try") -> bool:
        return self.recipe == other.recipe and have_same_defaults(self.choices, other.choices)

    def scores_like(self, other: "Try") -> dict[str, float | None]:
        """Return the validation scores that mean what another try's do."""
        same = (n for n in self.validation if self.definitions.get(n) == other.definitions.get(n))
        return {name: self.validation[name] for name in same}


def known_tries(layout: Layout) -> list[Try]:
    """Return the ledger's tries in their order, with those that only its copy still has."""
    lines = [*read_lines_of(layout.try_ledger_copy, Try), *read_lines_of(layout.try_ledger, Try)]
    return sorted({line.name: line for line in lines}.values(), key=lambda line: line.tried)


def save_tries(layout: Layout, tries: Sequence[Try]) -> list[Path]:
    lines = [json.dumps({"format": FORMAT, **its.model_dump()}).encode() for its in tries]
    for path in (paths := [layout.try_ledger, layout.try_ledger_copy]):
        write_lines(path, lines)
    return paths


class ListedTry(NamedTuple):
    number: int
    when: str
    changed: str
    """From the one before it."""
    metric: str
    validation: float | None
    is_current: bool


def listing(
    tries: Sequence[Try], current: str | None, config: Config | None
) -> Iterator[ListedTry]:
    shown = [its for its in tries if its.name == current] or tries
    for number, (before, its) in enumerate(zip([None, *tries], tries, strict=False), 1):
        metric = config.metric if config else tries[-1].choices["select"]["metric"]
        changed, score = _what_changed(before, its), its.scores_like(shown[-1]).get(metric)
        yield ListedTry(number, its.tried, changed, metric, score, its.name == current)


def _what_changed(before: Try | None, after: Try) -> str:
    if not before:
        return "the first on record" if after.follows_unrecorded else "the first try"
    return "; ".join(_changes(before.choices, after.choices)) or "how the table is read"


def _changes(before: Mapping[str, Any], after: Mapping[str, Any], start: str = "") -> Iterator[str]:
    for key in {**before, **after}:
        name, old, new = start + key, before.get(key), after.get(key)
        if old == new or (name.startswith("files.results/") and None in (old, new)):
            continue
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _changes(old, new, f"{name}.")
        elif key not in before or key not in after:
            # A release may add a key, and its default is then no change.
            if start in ("models.", "files.") or start.endswith((".params.", ".grid.")):
                yield f"{name} {'added' if key in after else 'removed'}"
        elif start == "files.":
            yield f"{key} edited"
        elif key in ("features", "exclude") and old and new:
            for verb, one, other in (("gained", new, old), ("lost", old, new)):
                if columns := [column for column in one if column not in other]:
                    yield f"{name} {verb} {some(columns)}"
        else:
            yield f"{name} from {_shown(old)} to {_shown(new)}"


def _shown(value: object) -> str:
    return "unset" if value is None else shortest(value)
