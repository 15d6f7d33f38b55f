"""Which interval each metric gets, from what its scorer says of it."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

from heldout.core.arrays import Floats, Integers
from heldout.core.task import Task
from heldout.metrics.bootstrap import MOST_UNITS, Bootstrap, Interval, Loss, Studentised
from heldout.metrics.wilson import Wilson


@dataclass(frozen=True)
class Basis:
    """What the metrics rest on. A metric that is not named here gets a percentile interval."""

    sizes: dict[str, float] = field(default_factory=dict)
    """For Wilson's interval: the effective number of samples of a score with two bounds."""
    losses: dict[str, Loss] = field(default_factory=dict)
    """For the studentised bootstrap."""
    unseen: dict[str, float] = field(default_factory=dict)
    """How far rows that the set happens to lack could raise a loss, or move a benefit."""
    parts: dict[str, "Basis"] = field(default_factory=dict)
    """The same for each class or target."""
    symmetric: Collection[str] = ()
    """For Student's interval: estimates with a bias, which percentiles would double."""


@runtime_checkable
class HasBasis(Protocol):
    """What a scorer can offer beyond `Scorer`, for intervals that hold on small sets."""

    def basis(self, units: Integers) -> Basis: ...


def basis_of(scorer: object, units: Integers) -> Basis:
    return scorer.basis(units) if isinstance(scorer, HasBasis) else Basis()


class Intervals:
    """The intervals of one predictor, or of one of its classes or targets."""

    def __init__(
        self,
        task: Task,
        basis: Basis,
        names: Collection[str],
        bootstrap: Bootstrap,
        *,
        is_weighted: bool,
    ) -> None:
        self._is_weighted = is_weighted
        self.task, self._bootstrap, self.sizes = task, bootstrap, basis.sizes
        self._unseen, self._symmetric = basis.unseen, basis.symmetric
        losses = {
            name: Studentised(loss)
            for name, loss in basis.losses.items()
            if name in names and bootstrap.n_units <= MOST_UNITS and 0 < loss.mean < math.inf
        }
        self._losses = {name: loss for name, loss in losses.items() if loss.has_spread}
        self._parts = {
            name: Intervals(task, part, names, bootstrap, is_weighted=is_weighted)
            for name, part in basis.parts.items()
        }

    @property
    def needs_counts(self) -> bool:
        return bool(self._losses) or any(part.needs_counts for part in self._parts.values())

    def part(self, name: str) -> "Intervals":
        return self._parts.get(name) or Intervals(
            self.task, Basis(), (), self._bootstrap, is_weighted=self._is_weighted
        )

    def add(self, counts: Floats) -> None:
        """Take how often each unit was drawn, as (resamples, units)."""
        for loss in self._losses.values():
            loss.add(counts)
        for part in self._parts.values():
            part.add(counts)

    def of(self, name: str, estimate: float, resampled: Floats) -> Interval | None:
        interval = self._if_unbiased(name, estimate, resampled)
        if not (interval and self._is_weighted and interval[0] < interval[1]):
            return interval
        # A set often lacks the few heavy rows that would spoil the top of a ranking. Resamples can
        # drop such rows but never add one, so they show about half of that bias.
        bias = 2 * (float(resampled[np.isfinite(resampled)].mean()) - estimate)
        widened = interval[0] - max(bias, 0), interval[1] - min(bias, 0)
        return within(widened, self.task.metric(name).bounds)

    def _if_unbiased(self, name: str, estimate: float, resampled: Floats) -> Interval | None:
        bounds, size = self.task.metric(name).bounds, self.sizes.get(name)
        if size and (error := self._bootstrap.standard_error(resampled)) is not None:
            if size == math.inf:
                return estimate, estimate
            wilson = Wilson.of(estimate, bounds, error, size, self._bootstrap.freedom)
            return within(wilson.interval(), bounds)
        if name in self._symmetric and (error := self._bootstrap.standard_error(resampled)):
            margin = self._bootstrap.critical * error
            return estimate - margin, estimate + margin
        if not (percentiles := self._bootstrap.interval(resampled)):
            return None
        studentised = self._losses[name].interval() if name in self._losses else None
        ends = estimate, *percentiles, *(studentised or ())
        low, high = min(ends), max(ends)
        if unseen := self._unseen.get(name):
            high = estimate + math.hypot(high - estimate, unseen)
            if bounds[0] == -math.inf:
                low = estimate - math.hypot(estimate - low, unseen)
        # Resamples that all agree show that the samples are too few, not that the score is sure.
        return None if math.isclose(low, high, rel_tol=1e-12) else within((low, high), bounds)


def within(interval: Interval, bounds: Interval) -> Interval:
    low, high = np.clip(interval, *bounds)
    return float(low), float(high)
