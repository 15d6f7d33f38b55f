"""A study's CPU time, roughly: the data decides when boosting and networks stop."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from heldout.commands.shape import Shape
from heldout.config.split import Split

_START_SECONDS = 15
_JOB_SECONDS = 0.12
_JOBS_PER_SPLIT, _JOBS_PER_MEMBER = 7, 3


class _Rate(NamedTuple):
    """The seconds of one fit."""

    fixed: float
    per_1000_rows: float
    """With 20 columns."""
    is_per_output: bool


_RATES = {
    "glm": _Rate(0.03, 0.1, is_per_output=True),
    "lightgbm": _Rate(0.15, 0.1, is_per_output=True),
    "catboost": _Rate(0.1, 0.3, is_per_output=True),
    "forest": _Rate(0.15, 0.3, is_per_output=False),
    "mlp": _Rate(0.2, 0.7, is_per_output=False),
    "tabm": _Rate(0.3, 1.5, is_per_output=False),
}
_TABM_WIDTH = 64
"""The width that its rate is for."""


def cpu_seconds(shape: Shape, split: Split, models: Mapping[str, Mapping[str, Any]]) -> float:
    fits = split.inner_folds or 1
    size = 0.7 * shape.rows / 1000 * max(0.7, (shape.columns / 20) ** 0.5)
    per_split = _JOBS_PER_SPLIT * _JOB_SECONDS
    for model in models.values():
        rate = _RATES[model["kind"]]
        work = size * (shape.outputs if rate.is_per_output else 1)
        work *= model.get("width", _TABM_WIDTH) / _TABM_WIDTH
        member = fits * (rate.fixed + rate.per_1000_rows * work) + _JOBS_PER_MEMBER * _JOB_SECONDS
        per_split += model.get("search", 1) * member
    return (split.count + split.refit) * per_split


def as_a_range(cpu: float) -> str:
    """Say how long that takes on two cores."""
    low, high = (_START_SECONDS + factor * cpu / 2 for factor in (0.5, 2.5))
    unit, seconds = ("hours", 3600) if low > 3600 else ("minutes", 60)
    if high < 120:
        unit, seconds = "seconds", 1
    first, last = (_rounded(time / seconds) for time in (low, high))
    return f"{first:,g} to {last:,g} {unit}"


def _rounded(value: float) -> float:
    """Claim no more precision than there is."""
    return 5 * round(value / 5) if value > 12 else round(value) or 0.5
