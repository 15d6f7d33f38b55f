"""One metric over several splits, and its interval within the metric's range."""

import math
from dataclasses import dataclass, replace

from heldout.metrics.bootstrap import Interval
from heldout.metrics.variation import Variation
from heldout.metrics.wilson import Wilson

_LARGEST_EXPONENT = 50.0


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
    """Of a loss: how far mistakes that the rows happen to lack could raise it."""

    @property
    def is_fixed(self) -> bool:
        return self.size == math.inf

    def interval(self, stretch: float = 1) -> Interval:
        """Return the 95% interval, or that of `stretch` times as many standard errors."""
        ends = [end for centre in {self.value, self.pooled} for end in self.around(centre, stretch)]
        return min(ends), max(ends)

    def prediction_interval(self) -> Interval:
        """Return where the score of one more split would fall."""
        return self.interval(math.sqrt(self.variation.new_split_ratio))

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
        return min(max(low, lowest), centre), max(min(high, highest), centre)
