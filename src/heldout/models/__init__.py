"""The kinds of model, in a folder each. Here: what a user's builder is told about its data."""

from typing import Any, Literal

from heldout.core.task import TaskKind
from heldout.storage.records import Record


class InputColumn(Record):
    """One column of the input tensor."""

    column: str
    """The column of the table that it comes from."""
    kind: Literal["numeric", "missing", "category", "cycle", "fingerprint", "descriptor"]
    name: str | None = None
    """The category, cycle, bit or descriptor."""


class Spec(Record):
    task: TaskKind
    n_outputs: int
    classes: tuple[str, ...]
    """Multiclass: the class of each output. Binary: the negative, then the positive class."""
    targets: tuple[str, ...]
    """With several, the target of each output."""
    columns: tuple[InputColumn, ...]
    has_groups: bool = False
    """Whether the config names a column of groups."""
    params: dict[str, Any] = {}
    fitted: Any = None
    """What the user's `fit_dataset` returned."""
    training: bool = False
    """Whether the rows given to a `dataset` are about to be trained on."""

    @property
    def n_features(self) -> int:
        return len(self.columns)
