"""One target's labels as a library takes them, and the way back from its predictions."""

from typing import Self

import numpy as np

from heldout.arrays import Floats
from heldout.data.preprocessing import Scaling
from heldout.learners.trees.problem import Objective
from heldout.storage.records import Record
from heldout.tasks.task import Task


class Labels(Record):
    objective: Objective
    classes: list[int] = []
    """The study's number for each class of the training rows."""
    scaling: Scaling = Scaling()
    """The libraries keep labels as 32-bit floats, and some of their limits are absolute."""

    @classmethod
    def fit(cls, labels: Floats, task: Task, *, is_log: bool) -> Self:
        if task.has_classes:
            classes = [int(label) for label in np.unique(labels)]
            return cls(objective="multiclass" if len(classes) > 2 else "binary", classes=classes)
        if task.has_events:
            hazard = (labels > 0).sum() / (np.abs(labels).sum() or 1)
            return cls(objective="hazard", scaling=Scaling(scale=hazard or 0.5 / len(labels)))
        if is_log:
            return cls(objective="log", scaling=Scaling(scale=labels.mean() or 1))
        return cls(objective="linear", scaling=Scaling.fit(labels))

    def for_library(self, labels: Floats) -> Floats:
        """A class that the training rows lack becomes NaN, like a blank."""
        if self.objective == "hazard":  # The trees then learn each row's hazard over the typical.
            return labels * self.scaling.scale
        if not self.classes:
            return self.scaling.apply(labels)
        return np.where(
            np.isin(labels, self.classes), np.searchsorted(self.classes, labels), np.nan
        )

    def outcomes(self, given: Floats) -> Floats:
        """Return the columns whose means the trees predict, from `for_library`'s labels."""
        if self.objective == "multiclass":
            return np.eye(len(self.classes))[given.astype(np.intp)]
        if self.objective == "hazard":  # One more than the martingale residual.
            return np.asarray(1 + (given > 0) - np.abs(given))[:, None]
        return given[:, None]

    def values(self, predicted: Floats, task: Task) -> Floats:
        if self.objective == "hazard":
            # A forest gives the events, and those that were expected.
            ratios = predicted[:, :1] / (predicted[:, 1:] if predicted.shape[1] > 1 else 1)
            return np.asarray(-np.expm1(-self.scaling.invert(ratios)))
        if not self.classes:
            return self.scaling.invert(predicted)
        if self.objective == "binary":
            if self.classes == [0, 1] and not task.has_an_output_per_class:
                return predicted
            predicted = np.hstack([1 - predicted, predicted])[:, : len(self.classes)]
        values = np.zeros((len(predicted), max(task.n_outputs * task.has_an_output_per_class, 2)))
        values[:, self.classes] = predicted / predicted.sum(axis=1, keepdims=True)
        return values if task.has_an_output_per_class else values[:, 1:]
