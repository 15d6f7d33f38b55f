"""The labels that `heldout ensemble` scores against, and the task that all its files agree on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Floats
from heldout.config.data import Dialect
from heldout.data.categories import spelling_key
from heldout.data.columns import ColumnReader
from heldout.data.ids import check_ids
from heldout.data.labels import encode, positive_class, task_of
from heldout.data.tables import read_cells
from heldout.errors import HeldoutError
from heldout.phrases import quoted, some
from heldout.predictions.imported import ImportedFile
from heldout.tasks import TaskKind, task_for
from heldout.tasks.task import Task

Claim = TypeVar("Claim", bound=str)
_OTHER_CLASS = {"0": "1", "1": "0", "false": "true", "true": "false", "no": "yes", "yes": "no"}


@dataclass(frozen=True)
class LabelFile:
    reader: ColumnReader
    ids: pa.ChunkedArray
    column: str

    @classmethod
    def read(cls, path: Path, id_columns: Sequence[str], column: str, dialect: Dialect) -> Self:
        """Read labels whose IDs are in the first of `id_columns` that the file has."""
        cells = read_cells(path, dialect, column)
        id_column = next(filter(cells.finder.matches, id_columns), id_columns[0])
        ids = cells.text(cells.finder.find(id_column, "--id-column"))
        check_ids(ids, path)
        return cls(ColumnReader(cells, dialect), ids, cells.finder.find(column, "--label-column"))

    def labels(self, task: Task) -> Floats:
        if not task.has_classes:
            labels = self.reader.numbers(self.column, "For classes, set --task.")
        else:
            labels = self.reader.categories(self.column, task.classes)
        encoded = encode(self._filled(self.column, labels), task)
        if np.isnan(encoded).any():
            raise self.reader.cells.error(
                self.column,
                np.isnan(encoded),
                f"is not one of the predictions' classes, {some(task.classes, 10)}. "
                "Correct the label.",
            )
        return encoded

    def groups(self, column: str) -> pa.ChunkedArray:
        name = self.reader.cells.finder.find(column, "--group-column")
        return self._filled(name, self.reader.unified(name, self.reader.cells.text(name)))

    def binary_task(self, positive: str | None) -> Task:
        words = self._filled(self.column, self.reader.categories(self.column))
        found = pc.unique(words).to_pylist()
        if len(found) > 1:
            return task_of(words, "binary", positive, name=self.column, prefix="--")
        # Labels of one class are scored too, so the other class needs a name.
        (word,) = found
        is_negative = positive is not None and spelling_key(positive) != spelling_key(word)
        other = _OTHER_CLASS.get(spelling_key(word), positive if is_negative else f"not {word}")
        classes = [word, str(other)]
        chosen = positive_class(classes, positive, "--")
        return task_for("binary", classes=(*(c for c in classes if c != chosen), chosen))

    def _filled(self, name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        if column.null_count:
            problem = "has no value. Fill it in, or remove the sample from every file."
            raise self.reader.cells.error(name, np.asarray(column.is_null()), problem)
        return column


def agreed_task(
    files: Sequence[ImportedFile],
    labels: LabelFile | None,
    kind: TaskKind | None,
    positive: str | None,
) -> tuple[Task, str]:
    """Return the task, and the name of its source. Nothing is guessed from the values."""
    kinds = {"--task": kind} | {str(file.cells.path): file.kind for file in files}
    # Other tools call any output "prediction", so that name yields to --task.
    for file in files:
        if kind and file.kind == "regression" and not file.recorded:
            del kinds[str(file.cells.path)]
    task = task_for(kind := _the_one(kinds, "task") or "binary")
    if positive is not None and not task.has_threshold:
        raise HeldoutError(f"--positive is for binary tasks, and the task is {kind}. Remove it.")
    positives = {"--positive": positive} | {str(f.cells.path): f.positive for f in files}
    positive = _the_one(positives, "positive class")

    for file in files:
        if file.recorded and file.recorded.is_named:
            return file.recorded, str(file.cells.path)
    if task.has_an_output_per_class:
        classes = tuple(sorted(files[0].class_columns(task)))
        return task_for(kind, classes=classes), str(files[0].cells.path)
    if task.has_threshold and labels:
        return labels.binary_task(positive), str(labels.reader.cells.path)
    return task, str(files[0].cells.path)


def _the_one(claims: dict[str, Claim | None], what: str) -> Claim | None:
    made = [(source, claim) for source, claim in claims.items() if claim is not None]
    for source, claim in made[1:]:
        if spelling_key(claim) != spelling_key(made[0][1]):
            raise HeldoutError(
                f"The {what} is {quoted(made[0][1])} for {made[0][0]}, but {quoted(claim)} for "
                f"{source}. Only predictions of the same thing can be combined."
            )
    return made[0][1] if made else None
