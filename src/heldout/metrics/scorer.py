"""What every task's scorer takes and returns.

A scorer sorts its samples once. It then measures `counts` of shape (resamples, samples), which
say how often each sample was drawn. The point estimate is the case of a single row of ones, so
it and the bootstrap share one implementation.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np

from heldout.core.arrays import Floats, Mask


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


class Scorer(Protocol):
    def measure(self, counts: Floats, names: Collection[str]) -> Values:
        """Return the metrics in `names`, and skip costly work that they don't need."""

    def confusion(self) -> dict[str, Any] | None: ...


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
