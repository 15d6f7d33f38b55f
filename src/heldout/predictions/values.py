"""Predictions for a set of samples, and their Parquet file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from heldout.arrays import Floats, Integers, Mask
from heldout.data.ids import SAMPLE_ID, first_ids, positions_in
from heldout.errors import HeldoutError
from heldout.phrases import counted, some
from heldout.storage.parquet import read_header, read_table, write_table
from heldout.tasks.task import Task, recorded_task


@dataclass(frozen=True)
class Predictions:
    """Probabilities, or values in the target's units, of shape (samples, task.n_outputs).

    `own_scores` has the same shape, and ranks the samples: for classes, it is the log-odds, which
    tell apart probabilities that round to 0 or 1. It is None where a model gave none.
    """

    task: Task
    values: Floats
    own_scores: Floats | None = None

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put some samples' predictions after others'."""
        has_scores = any(its.own_scores is not None for its in parts)
        scores = np.concatenate([its.as_scores() for its in parts]) if has_scores else None
        return cls(parts[0].task, np.concatenate([its.values for its in parts]), scores)

    @classmethod
    def from_outputs(cls, task: Task, outputs: Floats) -> Self:
        """Take a model's logits or, for regression, its values."""
        return cls(task, *task.from_outputs(outputs))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def scores(self) -> Floats:
        """Return what ranks the samples best."""
        return self.values if self.own_scores is None else self.own_scores

    def as_scores(self) -> Floats:
        """Return what a file holds beside the values."""
        return self.task.link(self.values) if self.own_scores is None else self.own_scores

    def linked(self) -> Floats:
        """Return the values on the scale of a linear predictor, such as log-odds."""
        return self.as_scores() if self.task.scores_restate_values else self.task.link(self.values)

    def take(self, rows: Integers | Mask) -> Self:
        scores = None if self.own_scores is None else self.own_scores[rows]
        return replace(self, values=self.values[rows], own_scores=scores)

    def of_targets(self, labels: Floats) -> Iterator[tuple[str, Mask, Floats, Self]]:
        """Yield each target's name and labelled rows, with their labels and predictions."""
        for at, (name, task) in enumerate(self.task.targets.items()):
            rows = ~np.isnan(labels[:, at])
            yield name, rows, labels[rows, at], self.of_output(at, task).take(rows)

    def of_output(self, at: int, task: Task) -> Self:
        scores = None if self.own_scores is None else self.own_scores[:, [at]]
        return type(self)(task, self.values[:, [at]], scores)

    def to_table(self, ids: pa.ChunkedArray) -> pa.Table:
        columns = {SAMPLE_ID: ids} | dict(zip(self.task.value_columns, self.values.T, strict=True))
        if self.task.score_columns:
            columns |= zip(self.task.score_columns, self.as_scores().T, strict=True)
        return pa.table(columns)


@dataclass(frozen=True)
class Identified:
    """Predictions with their IDs and, for messages, the name of their source."""

    ids: pa.ChunkedArray
    predictions: Predictions
    source: str

    @classmethod
    def from_table(cls, table: pa.Table, task: Task, source: str) -> Self:
        """Take a table with the standard columns, and check its values."""

        def stacked(names: list[str]) -> Floats:
            return np.column_stack([np.asarray(table[name], np.float64) for name in names])

        if absent := [n for n in [SAMPLE_ID, *task.value_columns] if n not in table.column_names]:
            raise HeldoutError(f"{source} lacks the columns {some(absent)}. Add or rename them.")
        names = task.score_columns
        scores = stacked(names) if names and set(names) <= set(table.column_names) else None
        predictions = Predictions(task, stacked(task.value_columns), scores)
        result = cls(table[SAMPLE_ID].cast(pa.string()), predictions, source)
        result.check_values()
        return result

    def check_values(self) -> None:
        predictions = self.predictions
        task, values, scores = predictions.task, predictions.values, predictions.own_scores
        for problem in task.impossible(values):
            self._refuse(*problem)
        if scores is not None:
            self._refuse(*task.impossible_scores(values, scores))

    def in_order_of(self, ids: pa.ChunkedArray, reference: str) -> Predictions:
        rows = positions_in(self.ids, ids, source=self.source, reference=reference)
        return self.predictions.take(rows)

    def _refuse(self, wrong: Mask, what: str, way_out: str) -> None:
        if wrong.any():
            ids = self.ids.filter(wrong.any(axis=1))
            raise HeldoutError(
                f"{self.source} has {counted(len(ids), 'row')} with {what} ({first_ids(ids)}). "
                + way_out
            )


def save_predictions(
    path: Path, ids: pa.ChunkedArray, predictions: Predictions, header: Mapping[str, Any]
) -> None:
    write_table(path, predictions.to_table(ids), {**predictions.task.header(), **header})


def load_predictions(path: Path) -> Identified:
    """Load a file that heldout wrote."""
    header = read_header(path)
    if not header:
        raise HeldoutError(f"{path} has lost heldout's metadata. Delete it and run again.")
    return Identified.from_table(read_table(path), recorded_task(header), str(path))
