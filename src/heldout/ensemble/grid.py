"""grid.json: a model's candidates, and those that go on."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from heldout.config.models import Columns
from heldout.ensemble.predicting import StoredFit
from heldout.storage.files import NamedFiles
from heldout.storage.records import Record, Stored


class CandidateScores(Record):
    values: dict[str, Any]
    seeds: dict[str, float | None]
    mean: float | None
    sd: float | None


class Grid(Stored):
    model: str
    metric: str
    winner: str
    candidates: dict[str, CandidateScores]
    """By "<model>/<candidate>", which is also its folder under runs/."""
    shares: dict[str, float] = {}
    """If a search's trials are averaged: the weight of each. The winner is then the heaviest."""


def shares_of(files: Sequence[Path], grids: Sequence[Path]) -> dict[Path, tuple[str, float]]:
    """Return the files that go on, each with its candidate and that candidate's share.

    Without a grid, all do, and the candidate is blank.
    """
    for path in grids:
        grid = Grid.load(path)
        return {
            file: (name, share)
            for name, share in (grid.shares or {grid.winner: 1.0}).items()
            for file in files
            if file.is_relative_to(path.parents[1] / name)
        }
    return dict.fromkeys(files, ("", 1.0))


def stored_fits(inputs: NamedFiles, columns: Mapping[str, Columns]) -> list[StoredFit]:
    """Return a member's fits. `columns` are by candidate, and blank stands for no grid."""
    weights, preprocessing = inputs("weights"), list(inputs("preprocessing"))
    # Without inner folds, all share the split's.
    beside = dict(zip(weights, cycle(preprocessing), strict=False))
    return [
        StoredFit(file, beside[file], columns.get(name, Columns()), share)
        for file, (name, share) in shares_of(weights, inputs("grid")).items()
    ]
