"""What a library of trees is given for one target, and the way back from its predictions."""

from dataclasses import dataclass
from typing import Literal, Protocol, Self

import numpy as np

from heldout.core.arrays import Floats
from heldout.core.outcome import Outcome
from heldout.core.task import Task
from heldout.features.preprocessing import Inputs, Scaling
from heldout.storage.records import Record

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
    outcome: Outcome
    """For a hazard, its values are the events that a typical row would have had."""

    def weighted(self, objective: Objective) -> tuple[Floats, Floats | None]:
        """Return labels and weights. A hazard's make Poisson's likelihood of each row's event."""
        weights = self.outcome.fit_weights
        if objective != "hazard":
            return self.outcome.values, weights
        expected = self.outcome.values.clip(min=1e-12)
        return self.outcome.had_event / expected, expected * (1 if weights is None else weights)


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
        return share if share * len(self.train.outcome) >= _FEWEST_SAMPLED else 1.0


class Grown(Protocol):
    @property
    def rounds(self) -> int:
        """The boosting rounds that were kept, or a forest's trees."""

    def predict(self, inputs: Inputs, threads: int) -> Floats:
        """Return a column per class. With two classes, or for regression, return one column.

        A forest may add a last column, by which the others are to be divided.
        """

    def to_bytes(self) -> bytes: ...


class Labels(Record):
    objective: Objective
    classes: list[int] = []
    """The study's number for each class of the training rows."""
    scaling: Scaling = Scaling()
    """The libraries keep labels as 32-bit floats, and some of their limits are absolute."""

    @classmethod
    def fit(cls, outcome: Outcome, task: Task, *, is_log: bool) -> Self:
        labels, weights = outcome.values, outcome.fit_weights
        if task.has_classes:
            classes = [int(label) for label in np.unique(labels)]
            return cls(objective="multiclass" if len(classes) > 2 else "binary", classes=classes)
        if task.has_events:
            counts = 1 if weights is None else weights
            hazard = (counts * outcome.had_event).sum() / ((counts * labels).sum() or 1)
            return cls(objective="hazard", scaling=Scaling(scale=hazard or 0.5 / len(labels)))
        if is_log:
            mean = np.average(labels, weights=weights)
            return cls(objective="log", scaling=Scaling(scale=mean or 1))
        return cls(objective="linear", scaling=Scaling.fit(labels, weights=weights))

    def for_library(self, outcome: Outcome) -> Outcome:
        """A class that the training rows lack becomes NaN, like a blank."""
        labels = outcome.values
        if self.objective == "hazard":  # The trees then learn each row's hazard over the typical.
            labels = labels * self.scaling.scale
        elif self.classes:
            known = np.isin(labels, self.classes)
            labels = np.where(known, np.searchsorted(self.classes, labels), np.nan)
        else:
            labels = self.scaling.apply(labels)
        return Outcome(labels, outcome.events, outcome.weights)

    def outcomes(self, given: Outcome) -> Floats:
        """Return the columns whose means the trees predict, from `for_library`'s outcome."""
        if self.objective == "multiclass":
            return np.eye(len(self.classes))[given.values.astype(np.intp)]
        if self.objective == "hazard":  # One more than the martingale residual.
            return np.asarray(1 + given.had_event - given.values)[:, None]
        return given.columns

    def values(self, predicted: Floats, task: Task) -> Floats:
        if predicted.shape[1] > (len(self.classes) if self.objective == "multiclass" else 1):
            predicted = predicted[:, :-1] / predicted[:, -1:]
        if self.objective == "hazard":
            return np.asarray(-np.expm1(-self.scaling.invert(predicted)))
        if not self.classes:
            return self.scaling.invert(predicted)
        if self.objective == "binary":
            if self.classes == [0, 1] and not task.has_an_output_per_class:
                return predicted
            predicted = np.hstack([1 - predicted, predicted])[:, : len(self.classes)]
        values = np.zeros((len(predicted), max(task.n_outputs * task.has_an_output_per_class, 2)))
        values[:, self.classes] = predicted / predicted.sum(axis=1, keepdims=True)
        return values if task.has_an_output_per_class else values[:, 1:]
