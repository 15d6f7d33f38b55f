"""What a library of trees is given for one target, and what it returns."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from heldout.arrays import Floats
from heldout.data.preprocessing import Inputs

Objective = Literal["binary", "multiclass", "linear", "log", "hazard"]

TWEEDIE_POWER = 1.5
"""Between Poisson and gamma, so that a target may be 0."""
ROUNDS_WITHOUT_VALIDATION = 100
"""For one of several targets, which may have no label among the validation rows."""
_FEWEST_SAMPLED = 20


@dataclass(frozen=True)
class Labelled:
    inputs: Inputs
    """NaN where a level is unseen."""
    labels: Floats
    """For a hazard: the events that a typical row would have had, negative if there was none."""

    def weighted(self, objective: Objective) -> tuple[Floats, Floats | None]:
        """Return labels and weights. A hazard's make Poisson's likelihood of each row's event."""
        if objective != "hazard":
            return self.labels, None
        expected = np.abs(self.labels).clip(min=1e-12)
        return (self.labels > 0) / expected, expected


@dataclass(frozen=True)
class Problem:
    objective: Objective
    n_classes: int
    """They are numbered from 0, and each is among the training rows. 0 for regression."""
    categories: list[int]
    """The inputs that hold a level's number."""
    train: Labelled
    validation: Labelled | None
    rounds: int = ROUNDS_WITHOUT_VALIDATION
    """How long to boost if there are no validation rows."""

    def most_rounds(self, limit: int) -> int:
        return limit if self.validation else min(limit, max(self.rounds, 1))

    def row_share(self, share: float) -> float:
        """The libraries fail on a sample that has no row."""
        return share if share * len(self.train.labels) >= _FEWEST_SAMPLED else 1.0


class Grown(Protocol):
    @property
    def rounds(self) -> int:
        """The boosting rounds that were kept, or a forest's trees."""

    def predict(self, inputs: Inputs, threads: int) -> Floats:
        """Return a column per class. With two classes, or for regression, return one column."""

    def to_bytes(self) -> bytes: ...
