"""`heldout verify`: do a study's files still hold what its jobs read and wrote?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from heldout.config.study import Config
from heldout.data.study import STUDY
from heldout.errors import HeldoutError
from heldout.evaluation.building import build_metrics
from heldout.evaluation.ledger import LEDGER
from heldout.evaluation.loading import Scoring, load_labelled
from heldout.phrases import counted
from heldout.progress import shown
from heldout.storage.files import RESULTS, read_json
from heldout.workflow.plan import is_configured
from heldout.workflow.receipts import Disk, Receipt, Trail, has_same_ledger

_LISTED = 30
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
                "run the study again to remake what rests on them."
            )
        more = len(self.problems) - _LISTED
        rest = [f"... and {more} more."] if more > 0 else []
        return "\n".join([*self.problems[:_LISTED], *rest, *self.notes, verdict])


def verify() -> Outcome:
    """Check the study in the current folder."""
    trail = Trail()
    if not trail.receipts:
        raise HeldoutError(f"{Path.cwd()} holds no results. Run this in the folder of a study.")
    receipts = _in_use(trail)
    hash_of = Disk().hash_of
    written = {name: was for r in receipts for name, was in r.written.items()}

    problems = [f"{path} is damaged." for path, receipt in trail.receipts.items() if not receipt]
    edited = {name for name in written if hash_of(name) != written[name]}
    problems += [
        f"{name} {'was edited' if hash_of(name) else 'is gone'}." for name in sorted(edited)
    ]
    problems += [f"{name} has no receipt." for name in _summaries() if name not in trail.writers]
    notes, recomputed = [], 0
    for receipt in shown(receipts, "Verifying"):
        differing = [name for name, was in receipt.read.items() if hash_of(name) != was]
        result = next(iter(receipt.written))
        for name in differing:
            is_ours = Path(name).is_relative_to(RESULTS)
            if not is_ours and hash_of(name) is None and name != str(LEDGER):
                notes.append(f"{name} is not here, so it was not checked.")
            elif not is_ours:
                problems.append(f"{name} {'has changed' if hash_of(name) else 'is gone'}.")
            elif name not in edited:
                problems.append(f"{result} is stale: {name} has changed since it was made.")
        if not has_same_ledger(receipt):
            problems.append(f"{LEDGER} {'has changed' if LEDGER.exists() else 'is gone'}.")
        unaccounted = [n for n in receipt.read if Path(n).is_relative_to(RESULTS)]
        problems += [f"{name} has no receipt." for name in unaccounted if name not in trail.writers]
        if receipt.recipe.stage.endswith("_metrics") and not differing and result not in edited:
            problems += _recompute(receipt, Path(result))
            recomputed += 1

    files = written.keys() | {name for r in receipts for name in r.read if hash_of(name)}
    return Outcome(len(files), recomputed, [*dict.fromkeys(problems)], [*dict.fromkeys(notes)])


def _in_use(trail: Trail) -> list[Receipt]:
    """Leave out what earlier settings left behind, such as a removed model."""
    receipts = [receipt for receipt in trail.receipts.values() if receipt]
    if not (record := trail.writers.get(str(STUDY))):
        return receipts
    config = Config.model_validate(record.recipe.settings)
    return [receipt for receipt in receipts if is_configured(receipt.recipe, config)]


def _summaries() -> list[str]:
    """Return the results that no later job reads, and so no other receipt names."""
    return [str(path) for path in sorted(RESULTS.rglob("summary.*")) if path.suffix == ".json"]


def _recompute(receipt: Receipt, path: Path) -> list[str]:
    labelled = load_labelled(
        Scoring(**receipt.recipe.settings), lambda name: [Path(p) for p in receipt.inputs[name]]
    )
    stored = dict(_numbers(read_json(path)))
    for key, value in _numbers(build_metrics(labelled, 0).model_dump(mode="json")):
        was = stored.get(key)
        if isinstance(value, float) and isinstance(was, float):
            value = was if math.isclose(was, value, abs_tol=1e-9) else value
        if was != value:
            return [f"{path} says {was} for {'.'.join(key)}, and the predictions give {value}."]
    return []


def _numbers(content: Any, key: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(content, dict):
        for name, value in content.items():
            yield from _numbers(value, (*key, name))
    elif _NUMBERS & set(key[-2:]) and key[0] not in ("curves", "uncertainty"):
        yield key, content
