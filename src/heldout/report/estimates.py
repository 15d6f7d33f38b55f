"""A metric with its uncertainty: an interval within one split, or the spread over several."""

from collections.abc import Sequence
from dataclasses import dataclass

from heldout.metrics.score import Score
from heldout.metrics.spread import spread
from heldout.report.numbers import number, sd_text

IN_TARGET_UNITS = ("mae", "mse", "rmse")
_MAY_BE_TINY = ("log_loss", "brier_score", "average_precision")


@dataclass(frozen=True)
class Estimate:
    value: float | None
    interval: tuple[float, float] | None
    sd: float | None
    """Over splits."""
    per_split: Sequence[float | None]
    like: float | None
    """A number whose size sets the decimals."""

    @property
    def text(self) -> str:
        return number(self.value, self.like)

    @property
    def uncertainty(self) -> str:
        if self.sd is not None:
            return f"± {sd_text(self.sd, self.like)}"
        return " to ".join(number(end, self.like) for end in self.interval or ())


def estimate(scores: Sequence[Score], metric: str, like: float | None = None) -> Estimate:
    """Take a predictor's score in each split."""
    values = [score.metrics.get(metric) for score in scores]
    mean, sd = spread(values)
    interval = scores[0].intervals.get(metric) if len(scores) == 1 else None
    return Estimate(mean, interval, sd, values, like or _size(metric, mean))


def _size(metric: str, value: float | None) -> float | None:
    if metric in IN_TARGET_UNITS:
        return value
    return 10 * value if metric in _MAY_BE_TINY and value and value < 0.01 else 1.0
