"""test-ledger.jsonl: a line for every look at a test set, written before it is scored."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from filelock import FileLock

from heldout.config.stages import have_same_defaults
from heldout.errors import HeldoutError
from heldout.phrases import changed_in_mid_run
from heldout.storage.files import digest, read_json, write_lines
from heldout.storage.layout import Layout
from heldout.storage.migrate import FORMAT, LaterFormatError, overlap_by_ids, upgraded
from heldout.storage.records import Record, Stored

R = TypeVar("R", bound=Record)
_ADDED = ("shares_rows", "variant_of", "unlisted")
"""Receipts hold digests of lines that were written without these keys."""


class UsersFiles(NamedTuple):
    """The SHA-256 of the user's files, besides the data, that decide predictions."""

    named: dict[str, str]
    """Those that the config names."""
    imported: dict[str, str]
    """The modules that those import."""


class LookCount(Stored):
    """looks.json: what the ledger says of one look."""

    looks: int
    """The looks at these rows, this one included."""
    results: int
    """The different results that this one look has given."""
    is_first_result_lost: bool = False
    """Whether the first release scored it, and those predictions were gone."""


class Look(Record):
    look: str
    """A digest of all that decides the predictions. The same digest again is the same look."""
    opened: str
    targets: list[str]
    external: str | None
    """The name of the external set, or None for the study's own test rows."""
    rows: int
    rows_sha256: str
    choices: dict[str, Any]
    ids: list[str] | None = None
    """Only earlier releases recorded them."""
    imported: dict[str, str] | None = None
    """None in a line of the first release, which did not record them."""
    result: str | None = None
    """A digest of the test predictions, added when they are scored."""
    shares_rows: dict[str, bool] | None = None
    """For the earlier looks that it could be compared with, by `rows_sha256`: whether it scores
    any of their rows on the same outcome. None in a line of an earlier release."""
    variant_of: str | None = None
    """The look that had the same config under another release's defaults."""
    unlisted: int = 0
    """Earlier looks at these rows that a report had counted, and whose lines are lost."""

    def overlaps(self, other: "Look") -> bool:
        if self.rows_sha256 == other.rows_sha256 and set(self.targets) & set(other.targets):
            return True
        for one, another in ((self, other), (other, self)):
            if (is_shared := (one.shares_rows or {}).get(another.rows_sha256)) is not None:
                return is_shared
        if self.shares_rows is not None or other.shares_rows is not None:
            return self.external == other.external or self.rows == other.rows
        return overlap_by_ids(dict(self), dict(other))

    def is_in(self, line: "Look") -> bool:
        return self.look == line.look and (self.result is None or self.has_the_outcome_of(line))

    def as_line(self) -> dict[str, Any]:
        unused = {key for key in _ADDED if getattr(self, key) == Look.model_fields[key].default}
        return self.model_dump(exclude=unused)

    def has_the_outcome_of(self, other: "Look") -> bool:
        """Compare the results and the frozen choices, without the models' names."""
        ours, theirs = (list(_numbers(look.choices.get("frozen"))) for look in (self, other))
        return (self.result, len(ours)) == (other.result, len(theirs)) and all(
            map(partial(math.isclose, rel_tol=1e-6), ours, theirs)
        )

    def require_same_files(self, used: Mapping[str, str]) -> None:
        """Refuse predictions from other code or files than those that the look records."""
        for name, was in {**self.choices["files"], **(self.imported or {})}.items():
            if used.get(name, was) != was:
                consequence = "So no test row was scored with it"
                raise HeldoutError(changed_in_mid_run(f"{name} changed", consequence))


def load_opening(path: Path) -> Look:
    return Look.model_validate(read_json(path))


def read_ledger(path: Path) -> list[Look]:
    return read_lines_of(path, Look)


def read_lines_of(path: Path, kind: type[R]) -> list[R]:
    """Read the ledger of looks, or that of tries."""
    records = []
    for number, line in enumerate(_lines(path), start=1):
        if not line.strip():
            continue
        try:
            records.append(_decoded(line, path, kind))
        except LaterFormatError:
            raise
        except (ValueError, TypeError):
            noun = "looks" if kind is Look else "tries"
            raise HeldoutError(
                f"Line {number} of {path} is damaged, so the {noun} can't be counted. "
                "Restore the file from version control or a backup. Or delete that line, and the "
                f"next run puts back the {noun} that {Layout().folder}/ shows."
            ) from None
    return records


def record_look(
    path: Path, look: Look, shares_rows: Callable[[Look], bool | None] = lambda earlier: None
) -> Look:
    """Add a look unless it is there. Return it with what the ledger says of it.

    The given digest leaves out the imported modules, as the first release did. A line of that
    release is taken to be about the modules that it is first opened with again.
    `shares_rows` compares the look with an earlier one, or gives None if it can't.
    """
    with FileLock(f"{path}.lock"):
        looks = read_ledger(path)
        first = _first_line(looks, look.look)
        if first and first.imported is None:
            if look.imported:
                _add_to_line(path, first, imported=look.imported)
        elif (modules := _modules(look)) != (_modules(first) if first else []):
            look = look.model_copy(update={"look": digest([look.look, modules])})
        kin = [line for line in looks if look.look in (line.look, line.variant_of)]
        first = next((line for line in kin if have_same_defaults(line.choices, look.choices)), None)
        if first:
            kept = ("look", "opened", "result", "rows_sha256", "ids", *_ADDED)
            return look.model_copy(update={key: getattr(first, key) for key in kept})
        if kin:
            variant = {"look": digest([look.look, look.choices]), "variant_of": look.look}
            look = look.model_copy(update=variant)
        others = {line.rows_sha256: line for line in looks}
        found = {rows: shares_rows(line) for rows, line in others.items()}
        known = {rows: is_shared for rows, is_shared in found.items() if is_shared is not None}
        look = look.model_copy(update={"shares_rows": known or look.shares_rows})
        _append(path, look)
        return look


def known_looks(layout: Layout) -> list[Look]:
    """Return the ledger's looks, and those that it has lost. Nothing is written."""
    looks = read_ledger(layout.ledger)
    return [*looks, *_lost_from(looks, layout)]


def _lost_from(looks: list[Look], layout: Layout) -> list[Look]:
    return [line for line in read_ledger(layout.ledger_copy) if not any(map(line.is_in, looks))]


def restore_looks(layout: Layout) -> list[Look]:
    """Put back what a ledger has lost: from its copy, or else from the looks that results show.

    Return the latter.
    """
    path, shown = layout.ledger, list(_looks_on_disk(layout))
    if not (shown or layout.ledger_copy.exists()):
        return []
    with FileLock(f"{path}.lock"):
        if lost := _lost_from(read_ledger(path), layout):
            _write_with_copy(path, [*_lines(path), *map(_encoded, lost)])
        elif _lines(path) != _lines(layout.ledger_copy):  # Lines can come from version control.
            write_lines(layout.ledger_copy, _lines(path))
        for look, counted in shown:
            if not _first_line(looks := read_ledger(path), look.look):
                unlisted = max(counted - count_looks(looks, look), 0) + look.unlisted
                _append(path, look.model_copy(update={"unlisted": unlisted}))
    return [look for look, _ in shown]


def _looks_on_disk(layout: Layout) -> Iterator[tuple[Look, int]]:
    """Yield each set's latest look, and the number of looks that its report gives."""
    for folder in (Layout().set("test"), Layout().external("*")):
        for path in sorted(layout.root.glob(str(folder.opening))):
            with suppress(ValueError):  # A damaged result is about to be made again.
                look, summary = load_opening(path), path.with_name(folder.summary.name)
                yield look, read_json(summary)["looks"] if summary.exists() else 1


def record_result(path: Path, look: Look, result: str) -> LookCount:
    """Add a result to its look's line. Another result of the same look gets a line of its own.

    `look.result` is the look's first result as it was found on disk, if its line lacks that.
    """
    with FileLock(f"{path}.lock"):
        looks = read_ledger(path)
        first = _first_line(looks, look.look)
        known = [line for line in looks if line.look == look.look]
        known = [
            line.model_copy(update={"result": line.result or look.result or result})
            for line in known
        ]
        scored = look.model_copy(update={"result": result, "opened": now()})
        is_new = not any(map(scored.has_the_outcome_of, known))
        is_unknown = bool(first and first.imported is None and not (first.result or look.result))
        # A line of the first release stays as it is while the files on disk bear it out.
        if first and not first.result and (first.imported is not None or is_new or is_unknown):
            _add_to_line(path, first, result=known[0].result)
        if is_new:
            _append(path, scored)
            known.append(scored)
    # Two copies of a ledger that were merged can hold one result twice.
    results = sum(
        not any(map(line.has_the_outcome_of, known[:at])) for at, line in enumerate(known)
    )
    return LookCount(
        looks=count_looks(looks, look), results=results, is_first_result_lost=is_unknown
    )


def count_looks(looks: list[Look], look: Look) -> int:
    found = [look, *(other for other in looks if other.overlaps(look))]
    return len({each.look for each in found}) + max(each.unlisted for each in found)


def history_digest(path: Path, look: str) -> str:
    """Return a digest of what bears on a look: its lines, and the other looks at its rows."""
    try:
        looks = read_ledger(path)
    except HeldoutError:
        looks = []
    own = [line for line in looks if line.look == look]
    others = {o.look: o for o in reversed(looks) if o.look != look and any(map(o.overlaps, own))}
    # Another set's result may be added later in the same run.
    openings = {name: other.as_line() for name, other in others.items()}
    for opening in openings.values():
        del opening["result"]
    return digest([[line.as_line() for line in own], openings])


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _first_line(looks: list[Look], look: str) -> Look | None:
    return next((line for line in looks if line.look == look), None)


def _modules(look: Look) -> list[str]:
    """Return their content alone, so that a moved folder is no new look."""
    return sorted((look.imported or {}).values())


def _numbers(value: Any) -> Iterator[float]:
    if isinstance(value, dict):
        for key, item in sorted(value.items()):
            yield from sorted(item.values()) if key == "weights" else _numbers(item)
    elif isinstance(value, list):
        for item in value:
            yield from _numbers(item)
    elif isinstance(value, int | float):
        yield value


def _lines(path: Path) -> list[bytes]:
    return path.read_bytes().splitlines() if path.exists() else []


def _encoded(look: Look) -> bytes:
    return json.dumps({"format": FORMAT, **look.as_line()}).encode()


def _decoded(line: bytes, path: Path, kind: type[R]) -> R:
    return kind.model_validate(upgraded(dict(json.loads(line)), path))


def _append(path: Path, look: Look) -> None:
    _write_with_copy(path, [*_lines(path), _encoded(look)])


def _add_to_line(path: Path, look: Look, **fields: Any) -> None:
    lines = _lines(path)
    at = next(
        n for n, line in enumerate(lines) if line.strip() and _decoded(line, path, Look) == look
    )
    lines[at] = json.dumps(json.loads(lines[at]) | fields).encode()
    _write_with_copy(path, lines)


def _write_with_copy(path: Path, lines: list[bytes]) -> None:
    for each in (path, Layout(path.parent).ledger_copy):
        write_lines(each, lines)
