"""explanation.json: which columns the models need, and how the ensemble follows them."""

from typing import Literal

from heldout.storage.records import Record, Stored

ENSEMBLE = "ensemble"
"""The `model` of the selected ensemble."""


class Importance(Record):
    model: str
    column: str
    importance: float | None
    """How much worse the metric is with the column permuted, whichever way the metric points."""
    low: float | None = None
    high: float | None = None


class PartialDependence(Record):
    column: str
    kind: Literal["numeric", "categorical", "date", "time-of-day"]
    values: list[float] | list[str]
    """Rising numbers, dates or times in ISO 8601, or levels from the commonest down."""
    means: dict[str, list[float]]
    """The mean prediction at each value: by class or target, or under "" for a single output."""


class Explanation(Stored):
    metric: str
    samples: int
    permutations: int
    """Of each column, in each split."""
    importance: list[Importance]
    """The ensemble's and then each model's, with the most important column first."""
    dependence: list[PartialDependence] = []
    notes: list[str] = []
