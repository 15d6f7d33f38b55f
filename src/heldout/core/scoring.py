"""What a metric is, and what every task's scorer takes and returns.

A scorer sorts its samples once. It then measures `counts` of shape (resamples, samples), which
say how much each sample counts. The point estimate is the case of a single row, the samples' own
weights, so it and the bootstrap share one implementation.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Protocol, Self

import numpy as np

from heldout.core.arrays import Floats, Mask

Curve = dict[str, list[float]]


@dataclass(frozen=True)
class Metric:
    name: str
    """In the config and in stored files."""
    label: str
    """As it stands within a sentence."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    """The values that it can take. No interval goes past them."""
    _: KW_ONLY
    lower_is_better: bool = False
    needs_threshold: bool = False
    is_costly: bool = False
    """Then only ensembles get it, and it can't make a choice."""
    needs_many_rows: bool = False
    """Whether a small fold biases it, so that the report takes it from all folds' rows together."""

    @property
    def sign(self) -> int:
        """What to multiply it by, so that higher is better."""
        return -1 if self.lower_is_better else 1

    def is_gain(self, difference: float) -> bool:
        return self.sign * difference > 0

    @property
    def direction(self) -> str:
        return "lower is better" if self.lower_is_better else "higher is better"


class Predicted(Protocol):
    """What a scorer needs of `Predictions`. Each array has the shape (samples, outputs)."""

    @property
    def values(self) -> Floats: ...

    @property
    def scores(self) -> Floats: ...

    def linked(self) -> Floats: ...


@dataclass(frozen=True)
class Values:
    """Each metric's value per resample: NaN where it is undefined or would divide by zero."""

    metrics: dict[str, Floats]
    parts: dict[str, dict[str, Floats]] = field(default_factory=dict)
    """The same for each class or target."""

    @classmethod
    def join(cls, chunks: Sequence[Self]) -> Self:
        def joined(tables: list[dict[str, Floats]]) -> dict[str, Floats]:
            return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}

        return cls(
            joined([chunk.metrics for chunk in chunks]),
            {name: joined([chunk.parts[name] for chunk in chunks]) for name in chunks[0].parts},
        )

    def only(self, names: Collection[str]) -> Self:
        parts = {part: only(names, metrics) for part, metrics in self.parts.items()}
        return type(self)(only(names, self.metrics), parts)


class Trace(Protocol):
    x: Floats
    sizes: Floats | None
    """If its values are proportions: how many rows each rests on."""

    def measure(self, counts: Floats) -> Floats:
        """Return (resamples, len(x)) for counts of shape (resamples, samples)."""


class Scorer(ABC):
    """The metrics and curves of some predictions, against their outcome."""

    @abstractmethod
    def measure(self, counts: Floats, names: Collection[str]) -> Values:
        """Return the metrics in `names`, and skip costly work that they don't need."""

    def scaled(self, factor: float | Floats) -> "Scorer":
        """Multiply the counts, or each resample's, first. Only a user's metric can notice that."""
        return self

    def confusion(self) -> dict[str, Any] | None:
        return None

    def curves(self) -> dict[str, Any]:
        """Return what the task's figures will draw, as plain values."""
        return {}

    def traces(self) -> dict[str, Trace]:
        """Return those of the curves that get a band."""
        return {}


def is_point(counts: Floats) -> bool:
    """Say whether each sample counts once, which lets a scorer skip what resamples need."""
    return len(counts) == 1 and bool((counts == 1).all())


def ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(above / np.where(below == 0, np.nan, below))


def mean_where(values: Floats, counted: Mask) -> Floats:
    """Average over the last axis where `counted`, taking NaN as 0."""
    return ratio(np.where(counted, np.nan_to_num(values), 0).sum(axis=-1), counted.sum(axis=-1))


def only(names: Collection[str], metrics: dict[str, Floats]) -> dict[str, Floats]:
    return {name: metrics[name] for name in names if name in metrics}
