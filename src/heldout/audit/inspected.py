"""The rows that warnings may rest on, and the one measure that most of them use."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from heldout.arrays import Floats, Integers, Mask
from heldout.config.partitions import TEST, TRAIN, UNUSED, VALIDATION
from heldout.data.columns import type_of
from heldout.data.samples import Samples
from heldout.splits.assignment import Assignment
from heldout.splits.units import codes_of, count

MAX_ROWS = 50_000
MIN_ROWS = 30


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
        # Column by column, because taking from a chunked table copies all of it first.
        table = pa.table(
            {name: samples.table[name].take(rows) for name in samples.table.column_names}
        )
        chosen = Samples(table, samples.schema)
        labels = chosen.labels
        return cls(
            samples=chosen,
            labels=labels,
            in_train=partitions[rows] == TRAIN,
            units=codes_of(assignment.groups.take(rows)),
            _scores=labels if samples.schema.task.classes else np.asarray(pd.Series(labels).rank()),
            _whole=samples.table.drop_columns(samples.schema.targets),
            _partitions=partitions,
        )

    def likeness(self, first: Integers, second: Integers) -> float:
        """Return how alike the labels of paired rows are: 0 by chance, 1 if always equal."""
        scores = self._scores
        if self.samples.schema.task.classes:
            chance = 1 - ((np.bincount(scores.astype(int)) / len(scores)) ** 2).sum()
            found = scores[first] != scores[second]
        else:
            chance = 2 * scores.var()
            found = (scores[first] - scores[second]) ** 2
        return float(1 - found.mean() / chance) if chance and len(found) else 0.0

    def census(self, name: str) -> Census:
        column = self._whole[name]
        known = np.asarray(column.is_valid()) & (self._partitions != UNUSED)
        codes, partitions = codes_of(column.filter(known)), self._partitions[known]
        seen = np.isin(codes, codes[partitions == TRAIN])
        parted = (seen[rows].mean() for p in (VALIDATION, TEST) if (rows := partitions == p).any())
        return Census(len(codes), count(codes), float(max(parted, default=0)))


def as_numbers(column: pa.ChunkedArray) -> Floats:
    """Return numbers and dates in their order, with NaN if missing, and categories as codes."""
    match type_of(column):
        case "categorical":
            return codes_of(column).astype(np.float64)
        case "date" | "time-of-day":
            column = column.cast(pa.int64())
    return np.asarray(column.cast(pa.float64(), safe=False))


def neighbours(values: Floats) -> tuple[Integers, Integers, Mask]:
    """Pair each row with the next by value, and mark the pairs whose values are equal."""
    order = np.argsort(values, kind="stable")
    first, second = order[:-1], order[1:]
    return first, second, values[first] == values[second]
