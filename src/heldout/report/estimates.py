"""A metric with its interval, as a report writes it."""

import math
from dataclasses import dataclass

from heldout.metrics.score import Score
from heldout.phrases import only_if
from heldout.report.numbers import apart_from_zero, number

IN_TARGET_UNITS = ("mae", "mse", "rmse")
_MAY_BE_TINY = ("log_loss", "brier_score", "average_precision")


@dataclass(frozen=True)
class Estimate:
    value: float | None
    interval: tuple[float, float] | None
    like: float | None
    """A number whose size sets the decimals."""

    @property
    def text(self) -> str:
        return number(self.value, self.like)

    @property
    def uncertainty(self) -> str:
        """An end is never rounded to 0, since its side of 0 can decide a verdict."""
        return " to ".join(apart_from_zero(end, self.like) for end in self.interval or ())

    @property
    def in_full(self) -> str:
        return self.text + only_if(self.interval, f" ({self.uncertainty})")

    @property
    def excludes_zero(self) -> bool:
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


def estimate(score: Score, metric: str, like: float | None = None) -> Estimate:
    """A rate that is stored as 0 for want of a denominator is shown as undefined."""
    value = None if metric in score.undefined else score.metrics.get(metric)
    return Estimate(value, score.intervals.get(metric), like or _size(metric, value))


def _size(metric: str, value: float | None) -> float | None:
    if metric in IN_TARGET_UNITS:
        return value
    return 10 * value if metric in _MAY_BE_TINY and value and value < 0.01 else 1.0


def gap(first: Estimate, second: Estimate) -> Estimate:
    """Return `first` minus `second`, for scores of different rows.

    The interval is Newcombe's: the two scores' own margins, added in squares.
    """
    if first.value is None or second.value is None:
        return Estimate(None, None, first.like)
    difference, interval = first.value - second.value, None
    if first.interval and second.interval:
        below = math.hypot(first.value - first.interval[0], second.interval[1] - second.value)
        above = math.hypot(first.interval[1] - first.value, second.value - second.interval[0])
        interval = difference - below, difference + above
    return Estimate(difference, interval, first.like)
