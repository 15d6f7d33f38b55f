"""What happened to each sample, and how much each one counts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from heldout.core.arrays import Floats, Integers, Mask

ENDINGS = ("censored", "event", "competing event")
"""What each code of `events` stands for."""
COMPETING = 2


class Outcome:
    """It is indexed by rows, as an array is, so its parts can't come apart."""

    values: Floats
    """A number, a time, or a position in the task's classes. With several targets there is a
    column for each, with NaN where a label is blank."""
    events: Integers | None
    """Of times: 1 where the event ended the time, 2 where a competing event did, and 0 where it was
    censored. It has the shape of `values`."""
    weights: Floats
    """How many members of the population each row stands for. All are positive. A resample of the
    rows is only other weights."""
    details: Mapping[str, np.ndarray]
    """The columns that the user's own metrics read."""

    def __init__(
        self,
        values: ArrayLike,
        events: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        details: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self.details = details or {}
        self.values = np.asarray(values, np.float64)
        self.events = None if events is None else np.asarray(events, np.intp)
        self.weights = np.ones(len(self)) if weights is None else np.asarray(weights, np.float64)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put some samples' outcomes after others'."""
        events = [part.events for part in parts if part.events is not None]
        return cls(
            np.concatenate([part.values for part in parts]),
            np.concatenate(events) if events else None,
            np.concatenate([part.weights for part in parts]),
            {name: np.concatenate([it.details[name] for it in parts]) for name in parts[0].details},
        )

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Integers | Mask | slice) -> Self:
        events = None if self.events is None else self.events[rows]
        details = {name: column[rows] for name, column in self.details.items()}
        return type(self)(self.values[rows], events, self.weights[rows], details)

    @property
    def columns(self) -> Floats:
        """The values as (samples, targets), whether there is one target or several."""
        return self.values[:, None] if self.values.ndim == 1 else self.values

    @property
    def is_weighted(self) -> bool:
        """Whether some rows count for more than others."""
        return bool((self.weights != self.weights[:1]).any())

    @property
    def counts_rows(self) -> bool:
        """Whether every weight is 1. Resamples are then whole numbers, which add up faster."""
        return bool((self.weights == 1).all())

    @property
    def scaled_weights(self) -> Floats:
        """The weights with a mean of 1, so that a penalty or a prior still counts in rows."""
        return self.weights / self.weights.mean() if self.is_weighted else np.ones(len(self))

    @property
    def effective_weights(self) -> Floats:
        """The weights, scaled so that they add up to their `effective_size`."""
        return self.weights * float(self.weights.sum() / (self.weights @ self.weights or 1))

    @property
    def fit_weights(self) -> Floats | None:
        """`scaled_weights` for a learner, or None if all are equal.

        They are rounded, or the last bit, which depends on their unit, could decide a tied split.
        """
        return self.scaled_weights.astype("f4").astype("f8") if self.is_weighted else None

    @property
    def had_event(self) -> Mask:
        return np.zeros(len(self), bool) if self.events is None else self.events == 1

    @property
    def had_competing(self) -> Mask:
        return np.zeros(len(self), bool) if self.events is None else self.events == COMPETING

    def targets(self) -> Iterator[tuple[Mask, Self]]:
        """Yield the rows that have each target's label, and their outcome in that target alone."""
        for at, column in enumerate(self.columns.T):
            rows = ~np.isnan(column)
            events = None if self.events is None else self.events.reshape(self.columns.shape)[:, at]
            yield rows, type(self)(column, events, self.weights)[rows]

    def censored_at(self, horizon: float) -> Self:
        """Return the times as if follow-up had ended at the horizon."""
        events = None if self.events is None else self.events * (self.values <= horizon)
        return type(self)(np.minimum(self.values, horizon), events, self.weights)

    def codes(self) -> Integers:
        """Number the distinct outcomes of one target."""
        events = 0 if self.events is None else self.events
        return np.asarray(3 * np.unique(self.values, return_inverse=True)[1] + events)


def effective_size(weights: Floats) -> float:
    """Return Kish's number of rows with equal weights whose mean would be as precise."""
    return float(weights.sum() ** 2 / (weights @ weights)) if len(weights) else 0.0


def weighted_quantiles(values: Floats, weights: Floats, shares: ArrayLike) -> Floats:
    """Return the lowest values that so much of the weight is at or below."""
    return np.asarray(
        np.quantile(values, np.asarray(shares), weights=weights, method="inverted_cdf")
    )
