"""`heldout verify`: do a study's files still hold what its jobs read and wrote?"""

import math
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from heldout.config.stages import Scoring
from heldout.errors import HeldoutError
from heldout.evaluation.labelled import load_labelled
from heldout.evaluation.results import Metrics
from heldout.evaluation.scoring import build_metrics
from heldout.phrases import counted, only_if
from heldout.progress import shown
from heldout.storage.files import read_json
from heldout.storage.layout import Layout
from heldout.study.changes import IGNORED_WHEN_READING, Cause, Change
from heldout.study.receipts import Receipt, is_result
from heldout.study.study import Study

_LISTED = 30
_SCORING = ("build_metrics", "pool_metrics")
_NUMBERS = {"metrics", "confusion", "mean", "sd", "samples", "threshold"}


@dataclass(frozen=True)
class Verdict:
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
                "test results, and after a change it counts a new look. A run moves stale test "
                f"reports to {Layout().superseded}/."
            )
        more = len(self.problems) - _LISTED
        rest = [f"... and {more} more."] if more > 0 else []
        return "\n".join([*self.problems[:_LISTED], *rest, *self.notes, verdict])


def verify(root: Path) -> Verdict:
    study = Study(root)
    if not (study.trail.receipts or study.trail.damaged):
        raise HeldoutError(f"{root.resolve()} holds no results. Run this in the folder of a study.")
    receipts = study.receipts_in_use()
    results = [name for receipt in receipts for name in receipt.written]
    left_over = only_if(study.is_published, [str(Layout().set("validation").summary)])
    summaries = [name for name in _summaries(study.layout) if name not in left_over]
    changes = list(study.changes([*results, *summaries]))
    absent = {change.file for change in changes if change.cause == Cause.ABSENT}
    problems = [f"{path.relative_to(root)} is damaged." for path in study.trail.damaged]
    problems += _problems([each for each in changes if each.cause not in IGNORED_WHEN_READING])
    notes = sorted(f"{name} is not here, so it was not checked." for name in absent)

    touched = {name for change in changes for name in (change.file, change.result)}
    scoring = [r for r in receipts if r.recipe.stage in _SCORING and touched.isdisjoint(r.written)]
    for receipt in shown(scoring, "Verifying"):
        for difference, why in _differences(receipt, root, next(iter(receipt.written))):
            if not why:
                problems.append(difference)
                break
            notes.append(why)
    files = {name for receipt in receipts for name in [*receipt.read, *receipt.written]} - absent
    for receipt in receipts:
        gone = {name for name, is_there in receipt.other_images(root) if not is_there}
        files |= receipt.images.keys() - gone
    return Verdict(len(files), len(scoring), problems, [*dict.fromkeys(notes)])


def _problems(changes: list[Change]) -> list[str]:
    """Name each edited file once, and each result whose inputs were made again without it."""
    found = {each.file or each.text: f"{each}." for each in changes if not each.result}
    edited = set(found)
    for change in changes:
        if change.file and change.result and change.file not in edited:
            if is_result(change.file):
                found.setdefault(change.result, f"{change.result} is stale: {change}.")
            else:
                found.setdefault(change.file, f"{change} since {change.result} was made.")
    return list(found.values())


def _summaries(layout: Layout) -> list[str]:
    """Return the results that no later job reads, and so no other receipt names."""
    found = layout.root.glob(str(Layout().set("**").summary))
    current = (path for path in found if not path.is_relative_to(layout.superseded))
    return [str(path.relative_to(layout.root)) for path in sorted(current)]


def _scored_again(receipt: Receipt, root: Path) -> Metrics:
    def inputs(name: str) -> list[Path]:
        return list(map(Path, receipt.inputs.get(name, [])))

    with chdir(root):  # The paths of the user's metrics start there too.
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
