"""One target as a glm sees it, with its loss."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.outcome import Outcome
from heldout.core.task import Task
from heldout.features.preprocessing import Scaling
from heldout.models.glm.weighting import weighted_scaling


@dataclass(frozen=True)
class Response:
    """A linear predictor has the shape (outputs, ..., rows). Two classes share one output."""

    values: Floats
    """Of shape (outputs, rows): standardised numbers, or an indicator of each output's class."""
    classes: list[int]
    """Those that the rows have. Empty for regression."""
    labels: Integers
    """Positions in `classes`."""
    scaling: Scaling
    row_weights: Floats
    """With a mean of 1."""
    times: Outcome | None = None
    """For a Cox model, the times and their events. The classes then say which rows had an event."""
    horizon: float = 0

    @classmethod
    def of(cls, outcome: Outcome, task: Task) -> Self:
        labels, weights = outcome.values, outcome.scaled_weights
        if task.has_events:
            events = outcome.had_event.astype(np.intp)
            present, horizon = [0, 1][: 1 + int(events.max())], task.settings()["horizon"]
            values = events[None].astype(np.float64)
            return cls(values, present, events, Scaling(), weights, outcome, horizon)
        if not task.has_classes:
            scaling = weighted_scaling(labels, weights)
            positions = np.zeros(len(labels), np.intp)
            return cls(scaling.apply(labels)[None], [], positions, scaling, weights)
        classes, positions = np.unique(labels.astype(np.intp), return_inverse=True)
        indicators = np.eye(len(classes))[:, positions]
        values = indicators[1:] if len(classes) == 2 else indicators
        return cls(values, classes.tolist(), positions, Scaling(), weights)

    @property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.row_weights))

    def shares(self, rows: Mask) -> Floats:
        """Return the weights of some rows, so that they sum to 1 along the last axis."""
        weights = rows * self.row_weights
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

    def means(self, linear: Floats) -> Floats:
        if not self.classes:
            return linear
        if len(linear) == 1:
            return np.asarray(0.5 + 0.5 * np.tanh(linear / 2))
        shares = np.exp(linear - linear.max(axis=0))
        return np.asarray(shares / shares.sum(axis=0))

    def losses(self, linear: Floats) -> Floats:
        """Return each row's negative log-likelihood, or half of its squared error."""
        values = self.values if linear.ndim == 2 else self.values[:, None]
        if not self.classes:
            return np.asarray((linear[0] - values[0]) ** 2 / 2)
        if len(linear) == 1:
            total = np.maximum(linear[0], 0) + np.log1p(np.exp(-np.abs(linear[0])))
        else:
            top = linear.max(axis=0)
            total = top + np.log(np.exp(linear - top).sum(axis=0))
        return np.asarray(total - (values * linear).sum(axis=0))

    def intercepts(self, row_weights: Floats) -> Floats:
        """Return the fit without inputs, for weights that sum to 1 along their last axis."""
        means = self.values @ row_weights.T
        if not self.classes:
            return means
        return np.asarray(np.log(means / (1 - means) if len(means) == 1 else means))
