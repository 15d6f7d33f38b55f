"""A model's `search`: a space of settings, and a fixed sequence of points in it."""

import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import Field, JsonValue, model_validator

from heldout.config.base import Count, Number, Section, Whole

MAX_CANDIDATES = 1000
Space = Mapping[str, Mapping[str, Any]]
"""A space as a config writes it: `{"train.lr": {"log": [1e-4, 1e-2]}}`."""


class Distribution(Section):
    uniform: tuple[Number, Number] | None = None
    log: tuple[Number, Number] | None = None
    integer: tuple[Whole, Whole] | None = None
    log_integer: tuple[Whole, Whole] | None = None
    choice: Annotated[list[JsonValue], Field(min_length=1)] | None = None

    @property
    def ends(self) -> list[Any]:
        """The bounds, or every choice."""
        return list(
            self.uniform or self.log or self.integer or self.log_integer or self.choice or ()
        )

    def at(self, share: float) -> Any:
        """Return the value below which this share of the distribution lies."""
        if self.choice:
            return self.choice[int(share * len(self.choice))]
        low, high = self.ends
        is_whole = bool(self.integer or self.log_integer)
        top = high + is_whole
        value = low * (top / low) ** share if self._is_logarithmic else low + share * (top - low)
        # Three digits read well, and hide the last bits, in which machines may differ.
        return min(max(math.floor(value) if is_whole else float(f"{value:.3g}"), low), high)

    @property
    def _is_logarithmic(self) -> bool:
        return bool(self.log or self.log_integer)

    @model_validator(mode="before")
    @classmethod
    def _says_how(cls, given: Any) -> Any:
        if isinstance(given, list):
            raise ValueError(
                f"say how to draw from {given}, as in {{uniform: {given}}}. The others are log, "
                "integer, log_integer and choice"
            )
        return given

    @model_validator(mode="after")
    def _is_one_range(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError(f"give exactly one of {', '.join(Distribution.model_fields)}")
        if not self.choice and self.ends[0] >= self.ends[1]:
            raise ValueError(f"the bounds are {self.ends}. Give the lower one first")
        if self._is_logarithmic and self.ends[0] <= 0:
            raise ValueError(f"the bounds are {self.ends}, and a log scale needs both above 0")
        return self


class Search(Section):
    trials: Annotated[Count, Field(le=MAX_CANDIDATES)]
    """How many settings to try. The model's own are trial 0."""
    space: dict[str, Distribution] = {}
    """What to draw for each key. Default: the kind's own space."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_number(cls, given: Any) -> Any:
        return {"trials": given} if isinstance(given, int | str) else given


def draws(space: Mapping[str, Distribution], count: int) -> Iterator[dict[str, Any]]:
    """Yield the start of one scrambled Sobol sequence, so a longer search keeps every trial."""
    from scipy.stats import qmc  # Slow to import, and most studies don't search.

    keys = sorted(space)
    points = qmc.Sobol(len(keys), rng=0).random_base2(count.bit_length())
    for point in points[:count].tolist():
        yield {key: space[key].at(share) for key, share in zip(keys, point, strict=True)}
