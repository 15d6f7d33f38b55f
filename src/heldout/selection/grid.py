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


def weights_to_use(weights: Sequence[Path], grids: Sequence[Path]) -> Path:
    """Return the winner's file if there is a grid, and else the only one."""
    for grid in grids:
        folder = grid.parents[1] / Grid.load(grid).winner
        weights = [path for path in weights if path.is_relative_to(folder)]
    (path,) = weights
    return path
