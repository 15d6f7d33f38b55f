"""Binary, multiclass and regression: their classes and their prediction columns."""

from collections.abc import Iterable
from typing import Literal

from heldout.errors import HeldoutError
from heldout.phrases import some
from heldout.records import Record

TaskKind = Literal["binary", "multiclass", "regression"]


class Task(Record):
    """What is predicted.

    A label is a position in `classes`, or a value for regression. Binary classes are
    (negative, positive), so label 1 is the positive class.
    """

    kind: TaskKind
    classes: tuple[str, ...] = ()

    @property
    def positive(self) -> str | None:
        return self.classes[1] if self.kind == "binary" and self.classes else None

    @property
    def n_outputs(self) -> int:
        return len(self.classes) if self.kind == "multiclass" else 1

    @property
    def value_columns(self) -> list[str]:
        return ["prediction"] if self.kind == "regression" else self._columns("probability")

    @property
    def log_odds_columns(self) -> list[str]:
        return [] if self.kind == "regression" else self._columns("log_odds")

    def _columns(self, stem: str) -> list[str]:
        if self.kind == "binary":
            return [stem]
        return [f"{stem}_{name}" for name in self.classes]


def task_of_columns(names: Iterable[str], source: object) -> Task:
    """Return the task that a table declares by using the standard column names."""
    names = list(names)
    classes = [
        name.removeprefix("probability_") for name in names if name.startswith("probability_")
    ]
    if "probability" in names:
        return Task(kind="binary")
    if len(classes) > 1:
        return Task(kind="multiclass", classes=tuple(sorted(classes)))
    if "prediction" in names:
        return Task(kind="regression")
    raise HeldoutError(
        f"{source} has the columns {some(names, 10)}. Predictions are in 'probability', in "
        "'probability_<class>' for each class, or in 'prediction' for regression."
    )
