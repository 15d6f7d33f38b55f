"""One predictor's metrics on one set of samples, as they are stored."""

from typing import Any

from heldout.storage.records import Record


class Score(Record):
    metrics: dict[str, float | None]
    confusion: dict[str, Any] | None = None
    intervals: dict[str, tuple[float, float]] = {}
    undefined: dict[str, str] = {}
    """Why a metric is null, or is 0 by custom."""
    undefined_resamples: dict[str, int] = {}
    """How many resamples each interval had to leave out."""
    classes: dict[str, "Score"] | None = None
    classes_averaged: dict[str, int] | None = None
    """How many classes each macro mean is over."""
    targets: dict[str, "Score"] | None = None
    targets_averaged: dict[str, int] | None = None
    samples: int | None = None
    """Of a target: how many have its label."""
