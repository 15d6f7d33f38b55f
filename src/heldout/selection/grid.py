"""grid.json: a model's candidates, and the one that goes on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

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


def without_losers(files: Sequence[Path], grids: Sequence[Path]) -> list[Path]:
    """Leave out the files of the candidates that lost, if there is a grid."""
    for grid in grids:
        winner = grid.parents[1] / Grid.load(grid).winner
        files = [f for f in files if f.is_relative_to(winner) or not f.is_relative_to(grid.parent)]
    return list(files)
