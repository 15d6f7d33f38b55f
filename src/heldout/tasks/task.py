"""Binary, multiclass and regression: their classes and their prediction columns."""

from collections.abc import Iterable
from typing import Literal

from heldout.errors import HeldoutError
from heldout.phrases import some
from heldout.storage.records import Record

TaskKind = Literal["binary", "multiclass", "regression"]
Threshold = float | dict[str, float] | None
"""Of a binary decision: one number, or one per target. None for other tasks."""


def threshold_of(threshold: Threshold, target: str) -> float | None:
    return threshold[target] if isinstance(threshold, dict) else threshold


class Task(Record):
    """What is predicted.

    A label is a position in `classes`, or a value for regression. Binary classes are
    (negative, positive), so label 1 is the positive class.
    """

    kind: TaskKind
    classes: tuple[str, ...] = ()
    targets: dict[str, "Task"] = {}
    """With several targets, the task of each. Labels then have a column each, NaN if blank."""

    @property
    def positive(self) -> str | None:
        return self.classes[1] if self.kind == "binary" and self.classes else None

    @property
    def is_named(self) -> bool:
        """Whether it says what its outputs are about. Another tool's probabilities don't."""
        return self.kind == "regression" or bool(self.classes or self.targets)

    @property
    def n_outputs(self) -> int:
        return len(self.classes) if self.kind == "multiclass" else len(self.targets) or 1

    @property
    def value_columns(self) -> list[str]:
        return self._columns("prediction" if self.kind == "regression" else "probability")

    @property
    def log_odds_columns(self) -> list[str]:
        return [] if self.kind == "regression" else self._columns("log_odds")

    @property
    def outputs(self) -> tuple[str, ...]:
        """The class or the target of each output, if there are several."""
        return self.classes if self.kind == "multiclass" else tuple(self.targets)

    def _columns(self, stem: str) -> list[str]:
        return [f"{stem}_{name}" for name in self.outputs] or [stem]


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
