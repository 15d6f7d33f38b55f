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
        if is_log:
            return cls(objective="log", scaling=Scaling(scale=labels.mean() or 1))
        return cls(objective="linear", scaling=Scaling.fit(labels))

    def for_library(self, labels: Floats) -> Floats:
        """A class that the training rows lack becomes NaN, like a blank."""
        if not self.classes:
            return self.scaling.apply(labels)
        return np.where(
            np.isin(labels, self.classes), np.searchsorted(self.classes, labels), np.nan
        )

    def outcomes(self, given: Floats) -> Floats:
        """Return the columns whose means the trees predict, from `for_library`'s labels."""
        if self.objective == "multiclass":
            return np.eye(len(self.classes))[given.astype(np.intp)]
        return given[:, None]

    def values(self, predicted: Floats, task: Task) -> Floats:
        if not self.classes:
            return self.scaling.invert(predicted)
        if self.objective == "binary":
            if self.classes == [0, 1] and not task.has_an_output_per_class:
                return predicted
            predicted = np.hstack([1 - predicted, predicted])[:, : len(self.classes)]
        values = np.zeros((len(predicted), max(task.n_outputs * task.has_an_output_per_class, 2)))
        values[:, self.classes] = predicted / predicted.sum(axis=1, keepdims=True)
        return values if task.has_an_output_per_class else values[:, 1:]
