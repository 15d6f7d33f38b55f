"""All that was measured of one predictor over the splits, and the estimates that follow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from heldout.core.arrays import Floats
from heldout.core.scoring import Values
from heldout.core.task import Task
from heldout.metrics.bootstrap import Interval
from heldout.metrics.intervals import Basis
from heldout.metrics.scores import Score
from heldout.metrics.variation import Variation, deviations
from heldout.metrics.wilson import Wilson

_LARGEST_EXPONENT = 50.0
# A mean over pairs of rows is unbiased in a fold of any size, and pooling would bias it.
_NEVER_POOLED = {"roc_auc", "harrell_c", "uno_c"}


@dataclass(frozen=True)
class Estimate:
    value: float
    pooled: float
    """The same from each round's rows together. A mean over small folds can be biased."""
    variation: Variation
    bounds: Interval
    size: float | None = None
    """Of a metric with two bounds: the samples it rests on, infinite if none can move it."""
    unseen: float = 0
    """How far rows that the set happens to lack could raise a loss, or move a benefit."""

    @property
    def is_fixed(self) -> bool:
        return self.size == math.inf

    def interval(self, stretch: float = 1) -> Interval:
        """Return the 95% interval, or that of `stretch` times as many standard errors."""
        ends = [end for centre in {self.value, self.pooled} for end in self.around(centre, stretch)]
        return min(ends), max(ends)

    def around(self, centre: float, stretch: float) -> Interval:
        """Return an interval that leans away from the ends of the metric's range."""
        if self.is_fixed or not stretch:
            return centre, centre
        (lowest, highest), error = self.bounds, math.sqrt(self.variation.variance)
        margin = stretch * self.variation.critical * error
        if self.size:
            wilson = Wilson.of(centre, self.bounds, error, self.size, self.variation.freedom)
            low, high = replace(wilson, trials=wilson.trials / stretch**2).interval()
        elif math.isfinite(lowest) == math.isfinite(highest):
            low, high = centre - margin, centre + margin
        else:
            # Symmetric in the logarithm of the distance from the one bound.
            end = lowest if math.isfinite(lowest) else highest
            distance = centre - end
            factor = math.exp(min(margin / abs(distance), _LARGEST_EXPONENT)) if distance else 1
            low, high = sorted([end + distance / factor, end + distance * factor])
        high = centre + math.hypot(high - centre, stretch * self.unseen)
        if lowest == -math.inf:
            low = centre - math.hypot(centre - low, stretch * self.unseen)
        return min(max(low, lowest), centre), max(min(high, highest), centre)


@dataclass(frozen=True)
class Replicated:
    task: Task
    mean: Score
    scores: Sequence[Score]
    """Those that `mean` is the mean of."""
    pooled: Score
    left_out: Sequence[Score]
    """If sites or periods are pooled: the score without each of them."""
    replicates: Sequence[Values]
    """Of each round, or of each site or period."""
    bases: Sequence[Basis]
    """Of the same."""
    units: int
    splits_differ: bool
    round_share: float
    scored_to_fitted: float

    def score(self) -> Score:
        """Return the mean with its intervals, and those of its classes or targets."""
        intervals = {name: estimate.interval() for name, estimate in self.estimates().items()}
        changes: dict[str, Any] = {"intervals": intervals}
        for kind, parts in (("classes", self.mean.classes), ("targets", self.mean.targets)):
            if parts:
                changes[kind] = {name: self._of_part(name).score() for name in parts}
        return self.mean.model_copy(update=changes)

    def estimates(self) -> dict[str, Estimate]:
        found = {name: self._estimate(name) for name in self.replicates[0].metrics}
        return {name: estimate for name, estimate in found.items() if estimate}

    def _of_part(self, name: str) -> Self:
        def its(score: Score) -> Score:
            return (score.classes or score.targets or {})[name]

        samples = its(self.mean).samples
        return replace(
            self,
            mean=its(self.mean),
            scores=[its(score) for score in self.scores],
            pooled=its(self.pooled),
            left_out=[its(score) for score in self.left_out],
            replicates=[Values(values.parts[name]) for values in self.replicates],
            bases=[basis.parts.get(name, Basis()) for basis in self.bases],
            units=self.units if samples is None else min(self.units, samples),
        )

    def _estimate(self, name: str) -> Estimate | None:
        value, pooled = self.mean.metrics[name], self.pooled.metrics[name]
        replicates = [values.metrics[name] for values in self.replicates]
        defined = sum(bool(np.isfinite(its).any()) for its in replicates)
        is_never_defined = all(name in score.undefined for score in self.scores)
        if value is None or is_never_defined or not defined or self.units < 2:
            return None
        rows = np.array([deviations(its, self.units) for its in replicates]) * len(replicates)
        variation = Variation(
            rows=rows / defined,
            splits=self._of_splits(name),
            units=self.units,
            splits_differ=self.splits_differ,
            round_share=self.round_share,
            scored_to_fitted=self.scored_to_fitted,
        )
        if not math.isfinite(variation.variance):
            return None
        unseen = [basis.unseen.get(name, 0) for basis in self.bases]
        is_alone = name in _NEVER_POOLED or name in self.task.added.own  # That may be a total.
        estimate = Estimate(
            value=value,
            pooled=value if pooled is None or is_alone else pooled,
            variation=variation,
            bounds=self.task.metric(name).bounds,
            size=self._size(name),
            unseen=float(np.mean(unseen)) * self.round_share,
        )
        # Rows that all agree show that they are too few, not that the score is sure.
        low, high = estimate.around(value, 1)
        return estimate if estimate.is_fixed or not math.isclose(low, high) else None

    def _size(self, name: str) -> float | None:
        """Return the samples that a bounded metric rests on, with each row counted once."""
        sizes = [size for basis in self.bases if (size := basis.sizes.get(name))]
        if not (finite := [size for size in sizes if size < math.inf]):
            return math.inf if sizes else None
        return max(sum(finite) / (len(self.bases) * self.round_share), 1)

    def _of_splits(self, name: str) -> Floats:
        """Return the jackknife's deviations. For a plain mean they need no leaving out."""
        values = np.array([score.metrics[name] for score in self.left_out or self.scores], float)
        known = np.isfinite(values)
        if (count := int(known.sum())) < 2:
            return np.zeros(len(values))
        scale = (count - 1) / count if self.left_out else 1 / (count * (count - 1))
        return np.asarray(np.where(known, values - values[known].mean(), 0) * math.sqrt(scale))
