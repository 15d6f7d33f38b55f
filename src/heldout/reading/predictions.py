"""Prediction files from any tool, as CSV or Parquet."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from heldout.config.data import Dialect
from heldout.core.ids import SAMPLE_ID, check_ids
from heldout.core.predictions import (
    Identified,
    Predictions,
    earlier_column,
    require_task,
    score_columns,
    value_columns,
)
from heldout.core.samples import Samples
from heldout.core.task import Task, TaskKind, recorded_task
from heldout.errors import HeldoutError
from heldout.phrases import fold_name, quoted, some
from heldout.reading.categories import spelling_key
from heldout.reading.columns import ColumnReader
from heldout.reading.numbers import NumberReader
from heldout.reading.tables import Cells, read_cells
from heldout.storage.parquet import read_header


@dataclass(frozen=True)
class Columns:
    """Where a file has its IDs and its values. Messages name these as `id_key` and `value_key`."""

    id: str | None = None
    value: str | None = None
    """For several classes, what their columns' names start with."""
    id_key: str = "id_column"
    value_key: str = "value_column"


@dataclass(frozen=True)
class ImportedFile:
    cells: Cells
    columns: Columns
    dialect: Dialect
    recorded: Task | None
    """What heldout's own metadata says, if the file has it."""
    positive: str | None

    @classmethod
    def read(cls, path: Path, columns: Columns, dialect: Dialect) -> Self:
        cells = read_cells(path, dialect, columns.id or SAMPLE_ID)
        header = read_header(path) if path.suffix.lower() in (".parquet", ".pq") else {}
        recorded = recorded_task(header) if "task" in header else None
        return cls(cells, columns, dialect, recorded, header.get("positive"))

    @property
    def kind(self) -> TaskKind | None:
        """Return the task that the metadata or the standard column names declare."""
        if self.recorded:
            return self.recorded.kind
        if self.columns.value:
            return None
        if self.cells.finder.matches("probability"):
            return "binary"
        if len(self._by_class("probability")) > 1:
            return "multiclass"
        return "regression" if self.cells.finder.matches("prediction") else None

    @property
    def named_task(self) -> Task | None:
        """Its recorded task, if that says what the outputs are about. Bare probabilities don't."""
        task = self.recorded
        return task if task and (task.classes or task.targets or not task.has_classes) else None

    def class_columns(self, task: Task) -> dict[str, str]:
        """Return the column of each class or target."""
        stem = self.columns.value or task.link.value_name
        if len(found := self._by_class(stem)) < 2:
            raise HeldoutError(
                f"{self.cells.path} has the columns {some(self.cells.table.column_names, 10)}. "
                f"Each class or target needs a column, such as {quoted(stem + '_<name>')}. "
                f"Set {self.columns.value_key} to what their names start with."
            )
        return found

    def identified(self, task: Task, reference: str, earlier: Sequence[float] = ()) -> Identified:
        """Return the checked predictions, as those of `task`, which `reference` has."""
        path, find = self.cells.path, self.cells.finder.find
        ids = self.cells.text(find(self.columns.id or SAMPLE_ID, self.columns.id_key))
        check_ids(ids, path)
        # A file that names its classes is read as what it says, and then held to the task.
        own = self.named_task or task
        if own.outputs:
            values = self._in_class_order(self.class_columns(own), own, reference)
            log_odds = self._by_class(own.link.score_name or "log_odds")
            is_whole = len(log_odds) == len(values)
            odds = self._in_class_order(log_odds, own, reference) if is_whole else []
        else:
            values = [find(self.columns.value or value_columns(own)[0], self.columns.value_key)]
            odds = self.cells.finder.matches(own.link.score_name or "log_odds")

        columns = dict(zip(value_columns(own), values, strict=True))
        # Beside a column of the user's choice, the log-odds may be another column's.
        if self.columns.value in (None, own.link.value_name):
            columns |= zip(score_columns(own), odds, strict=False)
            for name in map(earlier_column, earlier):
                columns |= zip([name], self.cells.finder.matches(name), strict=False)
        table = pa.table({SAMPLE_ID: ids} | {k: self._numbers(v) for k, v in columns.items()})
        result = Identified.from_table(table, own, str(path))
        require_task(result, task, reference)
        return result

    def _by_class(self, stem: str) -> dict[str, str]:
        stem = stem.rstrip("_ ")
        return {
            name[len(stem) :].removeprefix("_").strip(): name
            for name in self.cells.table.column_names
            if fold_name(name[: len(stem)]) == fold_name(stem)
            and name[len(stem) :].strip("_ ")
            and fold_name(name) != fold_name(self.columns.id or SAMPLE_ID)
        }

    def _in_class_order(self, columns: dict[str, str], task: Task, reference: str) -> list[str]:
        by_key = {spelling_key(word): column for word, column in columns.items()}
        ordered = [columns.get(word) or by_key.get(spelling_key(word)) for word in task.outputs]
        if set(ordered) != set(columns.values()) or len(ordered) != len(columns):
            what = "targets" if task.targets else "classes"
            raise HeldoutError(
                f"{self.cells.path} has the {what} {some(columns, 10)}, but {reference} has "
                f"{some(task.outputs, 10)}. Give a column for each of the same {what}."
            )
        return [str(column) for column in ordered]

    def _numbers(self, name: str) -> np.ndarray:
        """Read a column whose blank and infinite values `Identified` judges, by their IDs."""
        column = ColumnReader(self.cells, self.dialect).present(name)
        if pa.types.is_nested(column.type) or pa.types.is_temporal(column.type):
            column = self.cells.text(name)
        numbers = NumberReader(self.cells, self.dialect).read(name, column)
        if (wrong := np.isnan(numbers) & np.asarray(column.is_valid())).any():
            raise self.cells.error(name, wrong, "is not a number. Give one for every row.")
        return numbers


def import_predictions(
    path: Path, columns: Columns, samples: Samples, reference: str
) -> Predictions:
    """Read a file as predictions for exactly these samples, which `reference` describes."""
    file, task = ImportedFile.read(path, columns, Dialect()), samples.schema.task
    if file.positive and spelling_key(file.positive) != spelling_key(task.positive or ""):
        raise HeldoutError(
            f"{path} has the positive class {quoted(file.positive)}, and the study has "
            f"{quoted(task.positive)}. Give the probability of the study's."
        )
    found = file.identified(task, "the study", samples.schema.more_horizons)
    return found.in_order_of(samples.ids, reference)
