"""The rows that warnings may rest on, and the one measure that most of them use."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from heldout.config.base import TEST, TRAIN, UNUSED, VALIDATION
from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.samples import Samples, type_of
from heldout.core.schema import ColumnType
from heldout.core.task import task_for
from heldout.phrases import only_if
from heldout.reading.text import in_blocks, is_short
from heldout.splits.assignment import Assignment
from heldout.splits.units import codes_of, count

_WHETHER = task_for("binary", classes=("no", "yes"))
MAX_ROWS = 50_000
MIN_ROWS = 30


def views(samples: Samples) -> Iterator[tuple[str, Mask, Samples]]:
    """Yield what a message calls each, its rows, and those as a study of it alone."""
    schema = samples.schema
    if not schema.event:
        for name in schema.targets:
            yield (
                "the target" + only_if(schema.task.targets, f" {name!r}"),
                *samples.of_target(name),
            )
        return
    (time,), outcome = schema.targets, samples.outcome
    times, events, competing = outcome.values, outcome.had_event, outcome.had_competing
    is_early, everyone = times <= schema.task.settings()["horizon"], np.ones(len(times), bool)
    for title, rows, answers in (
        ("the event", everyone, events),
        ("the time", everyone, None),
        # A copy of the outcome that was cut off at some time shows only in these two.
        ("the time of the early events", events & is_early, None),
        ("the event by the horizon", events | competing | ~is_early, is_early & ~competing),
        *only_if(competing.any(), [("the competing event", everyone, competing)]),
    ):
        table, task = samples.table.drop_columns([schema.event]), task_for("regression")
        if answers is not None:
            words = pa.array(_WHETHER.classes).take(answers.astype(np.intp))
            table, task = table.drop_columns([time]).append_column(time, words), _WHETHER
        plain = schema.model_copy(update={"task": task, "event": None})
        yield title, rows, Samples(table if rows.all() else table.filter(rows), plain)


@dataclass(frozen=True)
class Census:
    """A column's values in all used rows. In a sample, small groups would pass for single rows."""

    rows: int
    values: int
    parted: float
    """The share of validation or of test rows, whichever is larger, with a training row's value."""


@dataclass(frozen=True)
class Inspected:
    """Training and validation rows, shuffled so that the file's order shows no pattern."""

    samples: Samples
    labels: Floats
    in_train: Mask
    units: Integers
    _scores: Floats
    """Classes or, for regression, ranks, so that no outlier decides a likeness."""
    _whole: pa.Table
    """Every row, without the target."""
    _partitions: Integers

    @classmethod
    def of(cls, samples: Samples, assignment: Assignment) -> Self:
        partitions = assignment.partitions
        rows = np.flatnonzero(partitions <= VALIDATION)
        rows = np.random.default_rng(0).permutation(rows)[:MAX_ROWS]
        chosen = Samples(_take(samples.table, rows), samples.schema)
        labels = chosen.outcome.values
        return cls(
            samples=chosen,
            labels=labels,
            in_train=partitions[rows] == TRAIN,
            units=codes_of(assignment.groups.take(rows)),
            _scores=labels if samples.schema.task.classes else np.asarray(pd.Series(labels).rank()),
            _whole=samples.table.drop_columns(samples.schema.outcomes),
            _partitions=partitions,
        )

    def features(self) -> Iterator[tuple[list[str], ColumnType, Floats]]:
        """Yield some features of one type at a time, `as_numbers` of shape (features, rows)."""
        table = self.samples.table
        for block in in_blocks((name, table[name]) for name in self.samples.schema.features):
            kind = type_of(block.columns[0])
            if kind == "categorical":
                yield block.keys, kind, np.array([as_numbers(column) for column in block.columns])
            else:
                yield block.keys, kind, block.matrix(as_numbers(block.cells))

    @cached_property
    def whole_features(self) -> list[str]:
        """The features that could name something: categories and whole numbers."""
        return [
            name
            for names, kind, values in self.features()
            if kind in ("numeric", "categorical")
            for name in compress(names, are_whole(values))
        ]

    def likeness(self, first: Integers, second: Integers) -> float:
        """Return how alike the labels of paired rows are: 0 by chance, 1 if always equal."""
        return float(self.likenesses(first, second, np.ones(len(first), bool)))

    def likenesses(self, first: Integers, second: Integers, counted: Mask) -> Floats:
        """Return the likeness of the `counted` pairs along the last axis."""
        scores, pairs = self._scores, counted.sum(axis=-1)
        if self.samples.schema.task.classes:
            found = scores[first] != scores[second]
        else:
            found = (scores[first] - scores[second]) ** 2
        with np.errstate(divide="ignore", invalid="ignore"):
            likeness = 1 - (found * counted).sum(axis=-1) / pairs / self._chance
        return np.where(pairs * self._chance > 0, likeness, 0.0)

    @cached_property
    def _chance(self) -> float:
        """How much the labels of two random rows disagree."""
        scores = self._scores
        if self.samples.schema.task.classes:
            return float(1 - ((np.bincount(scores.astype(int)) / len(scores)) ** 2).sum())
        return float(2 * scores.var())

    def census(self, name: str) -> Census:
        column = self._whole[name]
        known = np.asarray(column.is_valid()) & (self._partitions != UNUSED)
        codes, partitions = codes_of(column.filter(known)), self._partitions[known]
        seen = np.isin(codes, codes[partitions == TRAIN])
        parted = (seen[rows].mean() for p in (VALIDATION, TEST) if (rows := partitions == p).any())
        return Census(len(codes), count(codes), float(max(parted, default=0)))


def _take(table: pa.Table, rows: Integers) -> pa.Table:
    if isinstance(table, pa.Table) and is_short(len(table)):
        return table.take(rows)
    # Column by column, because taking from a chunked table copies all of it first.
    return pa.table({name: table[name].take(rows) for name in table.column_names})


def as_numbers(column: pa.ChunkedArray) -> Floats:
    """Return numbers and dates in their order, with NaN if missing, and categories as codes."""
    match type_of(column):
        case "categorical":
            return codes_of(column).astype(np.float64)
        case "date" | "time-of-day":
            column = column.cast(pa.int64())
    return np.asarray(column.cast(pa.float64(), safe=False))


def are_whole(values: Floats) -> Mask:
    """Whether all values along the last axis are whole or missing."""
    return np.asarray(((values == values.round()) | np.isnan(values)).all(axis=-1))


def neighbours(values: Floats) -> tuple[Integers, Integers, Mask]:
    """Pair each row with the next by value, along the last axis, and mark the equal pairs."""
    order = np.argsort(values, kind="stable")
    ordered = np.take_along_axis(values, order, axis=-1)
    return order[..., :-1], order[..., 1:], ordered[..., :-1] == ordered[..., 1:]
