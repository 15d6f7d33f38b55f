"""Wilson's interval for any score between two bounds, at an effective number of samples."""

import math
from dataclasses import dataclass
from typing import Self

from scipy.special import stdtr, stdtrit

from heldout.metrics.bootstrap import LEVEL, Interval

_PRIOR = 0.5  # Half a sample, which could move the score by 1 / size.


@dataclass(frozen=True)
class Wilson:
    estimate: float
    bounds: Interval
    trials: float
    """The number of independent trials whose proportion would vary as the score does."""
    freedom: float

    @classmethod
    def of(cls, estimate: float, bounds: Interval, error: float, size: float, freedom: int) -> Self:
        """Take the bootstrap's standard error, and the number of samples that the score rests on.

        Near a bound the resamples agree, so the error says little. The prior then moves `trials`
        to `size`. For a plain proportion, the two are equal anyway.
        """
        low, high = bounds
        share = min(max((estimate - low) / (high - low), 0), 1)
        variance = (error / (high - low)) ** 2
        trials = (share * (1 - share) + _PRIOR / size) / (variance + _PRIOR / size**2)
        # The error of a score that rests on a few of the samples is itself less certain.
        return cls(estimate, bounds, trials, min(freedom, 2 * size))

    def interval(self) -> Interval:
        low, high = self.bounds
        below, above = max(self.estimate - low, 0), max(high - self.estimate, 0)
        pull = float(stdtrit(self.freedom, (1 + LEVEL) / 2)) ** 2 / self.trials
        shift = pull * (above - below) / 2
        margin = math.sqrt(pull * below * above + (pull * (high - low) / 2) ** 2)
        # At a bound, rounding could leave the estimate just outside.
        return (
            self.estimate + (shift - margin) / (1 + pull) if below else low,
            self.estimate + (shift + margin) / (1 + pull) if above else high,
        )

    def p_value(self, null: float) -> float:
        """Return the score test's two-sided p-value. The interval holds what it doesn't reject."""
        low, high = self.bounds
        error = math.sqrt((null - low) * (high - null) / self.trials)
        return float(2 * stdtr(self.freedom, -abs(self.estimate - null) / error))
