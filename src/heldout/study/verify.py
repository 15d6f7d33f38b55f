"""`heldout verify`: do a study's files still hold what its jobs read and wrote?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from heldout.config.stages import Scoring
from heldout.config.study import Config
from heldout.errors import HeldoutError
from heldout.evaluation.labelled import load_labelled
from heldout.evaluation.results import Metrics
from heldout.evaluation.scoring import build_metrics
from heldout.phrases import counted
from heldout.progress import shown
from heldout.storage.files import read_json
from heldout.storage.layout import Layout
from heldout.study.plan import is_configured
from heldout.study.receipts import Disk, Receipt, Trail, is_result

_LISTED = 30
_SCORING = ("build_metrics", "pool_metrics")
_NUMBERS = {"metrics", "confusion", "mean", "sd", "samples", "threshold"}


@dataclass(frozen=True)
class Outcome:
    files: int
    recomputed: int
    problems: list[str]
    notes: list[str]

    def __str__(self) -> str:
        verdict = (
            f"Verified the hashes of {counted(self.files, 'file')}, and recomputed "
            f"{counted(self.recomputed, 'metrics file')} from the predictions."
        )
        if self.problems:
            verdict = (
                f"Not verified: {counted(len(self.problems), 'problem')}. Restore those files, or "
                "run the study again to remake what rests on them. Only the target `final` remakes "
                "test results, and after a change it counts a new look."
            )
        more = len(self.problems) - _LISTED
        rest = [f"... and {more} more."] if more > 0 else []
        return "\n".join([*self.problems[:_LISTED], *rest, *self.notes, verdict])


def verify(root: Path) -> Outcome:
    layout, ledger = Layout(root), str(Layout().ledger)
    trail, disk = Trail(layout), Disk(layout)
    if not (trail.receipts or trail.damaged):
        raise HeldoutError(f"{root.resolve()} holds no results. Run this in the folder of a study.")
    receipts, hash_of = _in_use(trail, layout), disk.hash_of
    written = {name: was for r in receipts for name, was in r.written.items()}

    problems = [f"{path.relative_to(root)} is damaged." for path in trail.damaged]
    edited = {name for name in written if hash_of(name) != written[name]}
    problems += [
        f"{name} {'was edited' if hash_of(name) else 'is gone'}." for name in sorted(edited)
    ]
    problems += [
        f"{name} has no receipt." for name in _summaries(layout) if name not in trail.writers
    ]
    notes, recomputed = [], 0
    reported: set[str] = set()
    for receipt in shown(receipts, "Verifying"):
        differing = [name for name, was in receipt.read.items() if hash_of(name) != was]
        result = next(iter(receipt.written))
        for name in (name for name in differing if not is_result(name)):
            if hash_of(name) is None and name != ledger:
                notes.append(f"{name} is not here, so it was not checked.")
            elif name not in reported:
                reported.add(name)
                how = "has changed" if hash_of(name) else "is gone"
                problems.append(f"{name} {how} since {result} was made.")
        for name in [name for name in differing if is_result(name) and name not in edited][:1]:
            problems.append(f"{result} is stale: {name} has changed since it was made.")
        if not disk.has_same_ledger(receipt):
            problems.append(f"{ledger} {'has changed' if hash_of(ledger) else 'is gone'}.")
        unaccounted = [n for n in receipt.read if is_result(n)]
        problems += [f"{name} has no receipt." for name in unaccounted if name not in trail.writers]
        if receipt.recipe.stage in _SCORING and not differing and result not in edited:
            for difference, why in _differences(receipt, root, result):
                if not why:
                    problems.append(difference)
                    break
                notes.append(why)
            recomputed += 1

    files = written.keys() | {name for r in receipts for name in r.read if hash_of(name)}
    return Outcome(len(files), recomputed, [*dict.fromkeys(problems)], [*dict.fromkeys(notes)])


def _in_use(trail: Trail, layout: Layout) -> list[Receipt]:
    """Leave out what earlier settings left behind, such as a removed model."""
    if not (record := trail.writers.get(str(Layout().study))):
        return trail.receipts
    config = Config.model_validate(record.recipe.settings)
    return [receipt for receipt in trail.receipts if is_configured(receipt.recipe, config, layout)]


def _summaries(layout: Layout) -> list[str]:
    """Return the results that no later job reads, and so no other receipt names."""
    found = layout.root.glob(str(Layout().set("**").summary))
    current = (path for path in found if not path.is_relative_to(layout.superseded))
    return [str(path.relative_to(layout.root)) for path in sorted(current)]


def _scored_again(receipt: Receipt, root: Path) -> Metrics:
    def inputs(name: str) -> list[Path]:
        return [root / path for path in receipt.inputs[name]]

    return build_metrics(load_labelled(Scoring(**receipt.recipe.settings), inputs), 0)


def _differences(receipt: Receipt, root: Path, path: str) -> Iterator[tuple[str, str | None]]:
    """Yield each stored number that comes out otherwise, and why if its definition has changed."""
    content = read_json(root / path)
    stored, redefined = dict(_numbers(content)), content.get("redefined", {})
    for key, value in _numbers(_scored_again(receipt, root).model_dump(mode="json")):
        name, was = ".".join(key), stored.get(key, value)
        if isinstance(value, float) and isinstance(was, float):
            value = was if math.isclose(was, value, abs_tol=1e-9) else value
        if was != value:
            why = next((redefined[like] for like in redefined if fnmatchcase(name, like)), None)
            yield f"{path} says {was} for {name}, and the predictions give {value}.", why


def _numbers(content: Any, key: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(content, dict):
        for name, value in content.items():
            yield from _numbers(value, (*key, name))
    elif key[0] == "conformal":
        if key[-1] != "interval":
            yield key, content
    elif _NUMBERS & set(key[-2:]) and key[0] not in ("curves", "uncertainty"):
        yield key, content
