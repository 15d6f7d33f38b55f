"""The `evaluate` section."""

from typing import Annotated

from pydantic import Field, field_validator

from heldout.config.base import Many, Name, Section, Text, Whole


class Evaluate(Section):
    bootstrap: Annotated[Whole, Field(ge=0, le=100_000)] = 2000
    """Resamples for the 95% intervals. 0: no intervals."""
    slices: Many[Text] = []
    """Columns whose subgroups get their own metrics. This never changes the features."""
    cluster: Text | None = None
    """A column, such as the customer, whose rows the intervals draw together. Unlike those of
    `split.group`, they may lie in several partitions. This never changes the split or the
    features."""
    site: Text | None = None
    """A column, such as the hospital, whose values each get a score, under any split.
    `leave_out` implies its own column."""
    reference: Name | None = None
    """The model that the others are compared with. Default: the best on validation data. Under
    `split.method: none`, its score is the headline."""
    importance: bool = False
    """Whether to measure [permutation importance and partial dependence](importance.md)."""

    @field_validator("bootstrap")
    @classmethod
    def _has_a_spread(cls, resamples: int) -> int:
        if resamples == 1:
            raise ValueError("one resample gives no interval. Use 0 for none, or about 2000")
        return resamples
