"""A metric with its interval, as a report writes it."""

from dataclasses import dataclass

from heldout.metrics.score import Score
from heldout.report.numbers import number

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
        return " to ".join(number(end, self.like) for end in self.interval or ())


def estimate(score: Score, metric: str, like: float | None = None) -> Estimate:
    value = score.metrics.get(metric)
    return Estimate(value, score.intervals.get(metric), like or _size(metric, value))


def _size(metric: str, value: float | None) -> float | None:
    if metric in IN_TARGET_UNITS:
        return value
    return 10 * value if metric in _MAY_BE_TINY and value and value < 0.01 else 1.0
