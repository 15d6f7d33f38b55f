"""The `evaluate` section."""

import re
from typing import Annotated, Any

from pydantic import Field, ValidatorFunctionWrapHandler, field_validator

from heldout.config.base import Keyword, Many, Name, Section, Share, Text, Whole, one_of
from heldout.phrases import quoted


class MetricFunction(Section):
    function: str
    """`"file.py:function"`, which takes `(rows, weights)` and returns a number."""
    higher_is_better: bool
    """Which way is better. It is never guessed."""
    columns: Many[Text] = []
    """Columns of the table that it needs, besides the target. This never changes the features."""

    @field_validator("function")
    @classmethod
    def _in_a_file(cls, function: str) -> str:
        if not re.fullmatch(r".+\.py:\w+", function):
            raise ValueError(f'found {quoted(function)}. Give one such as "mine.py:profit"')
        return function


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
    """Whether to measure [permutation importance and partial dependence](metrics.md#importance)."""
    top: Many[Share] = []
    """Binary tasks: shares of the rows, such as 0.1. Each adds the precision, recall and lift
    [among that share](metrics.md#the-top-of-the-ranking) with the highest risks."""
    at_specificity: Many[Share] = []
    """Binary tasks: specificities, such as 0.9. Each adds the sensitivity that can be had there."""
    metrics: dict[Keyword[Name], MetricFunction] = {}
    """[Your own metrics](metrics.md#your-own-metric), under names of your choice."""

    @field_validator("top", "at_specificity", mode="wrap")
    @classmethod
    def _shares(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        forms = "shares between 0 and 1, and no counts or percentages: for 90%, write 0.9"
        return sorted(set(one_of(forms, given, validate)))

    @field_validator("bootstrap")
    @classmethod
    def _has_a_spread(cls, resamples: int) -> int:
        if resamples == 1:
            raise ValueError("one resample gives no interval. Use 0 for none, or about 2000")
        return resamples
