"""The metrics that a study adds to those of its task: at a cut, of costs, and its own."""

import re
from typing import NamedTuple, Self

from pydantic import Field

from heldout.core.scoring import Metric
from heldout.storage.records import Record

COST = "cost"
OF_THE_TOP = ("precision", "recall", "lift")
_PERCENT = r"([1-9]?\d(?:\.\d*[1-9])?)%"
_CUTS = (
    re.compile(rf"({'|'.join(OF_THE_TOP)})_in_top_{_PERCENT}"),
    re.compile(rf"(sensitivity)_at_{_PERCENT}_specificity"),
)


def break_even(costs: tuple[float, float]) -> float:
    """Return the calibrated risk at which acting costs as much as not acting."""
    return costs[0] / sum(costs)


class Cut(NamedTuple):
    """A metric at a point of the ranking. Its name says all, as `lift_in_top_10%` does."""

    measure: str
    share: float
    """Of all rows from the top or, for sensitivity, of the negatives from the bottom."""

    @classmethod
    def named(cls, name: str) -> Self | None:
        found = next(filter(None, (pattern.fullmatch(name) for pattern in _CUTS)), None)
        return cls(found[1], float(found[2]) / 100) if found and float(found[2]) else None

    @property
    def name(self) -> str:
        percent = f"{100 * self.share:.10f}".rstrip("0").removesuffix(".")
        if self.measure in OF_THE_TOP:
            return f"{self.measure}_in_top_{percent}%"
        return f"{self.measure}_at_{percent}%_specificity"

    @property
    def metric(self) -> Metric:
        label = self.name.replace("_in_", " in the ").replace("_", " ")
        return Metric(self.name, label, (0, 1 / self.share if self.measure == "lift" else 1))


class OwnMetric(Record):
    function: str
    higher_is_better: bool
    columns: list[str] = []


class Added(Record):
    cuts: list[str] = []
    costs: tuple[float, float] | None = None
    """Of a false positive, and of a false negative."""
    own: dict[str, OwnMetric] = {}
    labels: list[bool | int | str] = Field([], exclude=True)
    """The classes, typed as the user's functions get them."""
    always: list[str] = Field([], exclude=True)
    """The columns that they get without listing them."""

    def metrics(self, *, has_threshold: bool) -> list[Metric]:
        found = [cut.metric for cut in map(Cut.named, self.cuts) if cut]
        if self.costs:
            bounds = 0, max(self.costs)
            found.append(Metric(COST, COST, bounds, lower_is_better=True, needs_threshold=True))
        return found + [
            Metric(
                name,
                name.replace("_", " "),
                lower_is_better=not own.higher_is_better,
                needs_threshold=has_threshold,
            )
            for name, own in self.own.items()
        ]

    def only(self, name: str) -> Self:
        """Keep what one metric needs, so that a change to another reruns nothing."""
        return type(self)(
            cuts=[name] if name in self.cuts else [],
            costs=self.costs if name == COST else None,
            own={name: self.own[name]} if name in self.own else {},
        )

    @property
    def columns(self) -> list[str]:
        return sorted({column for own in self.own.values() for column in own.columns})
