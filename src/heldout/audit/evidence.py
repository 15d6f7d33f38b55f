"""The rows that warnings may rest on, and the one measure that most of them use."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from heldout.arrays import Floats, Integers, Mask
from heldout.data.columns import type_of
from heldout.data.samples import Samples
from heldout.partitions import TRAIN, VALIDATION
from heldout.splits.units import codes_of

MAX_ROWS = 50_000
MIN_ROWS = 30


@dataclass(frozen=True)
class Evidence:
    """Training and validation rows, shuffled so that the file's order shows no pattern."""

    samples: Samples
    labels: Floats
    in_train: Mask
    table_rows: int

    @classmethod
    def of(cls, samples: Samples, partitions: Integers) -> Self:
        rows = np.flatnonzero(partitions <= VALIDATION)
        rows = np.random.default_rng(0).permutation(rows)[:MAX_ROWS]
        # Column by column, because taking from a chunked table copies all of it first.
        table = pa.table(
            {name: samples.table[name].take(rows) for name in samples.table.column_names}
        )
        chosen = Samples(table, samples.schema)
        return cls(chosen, chosen.labels, partitions[rows] == TRAIN, len(samples))

    def likeness(self, first: Integers, second: Integers) -> float:
        """Return how alike the labels of paired rows are: 0 by chance, 1 if always equal."""
        if self.samples.schema.task.classes:
            chance = 1 - ((np.bincount(self.labels.astype(int)) / len(self.labels)) ** 2).sum()
            found = self.labels[first] != self.labels[second]
        else:
            chance = 2 * self.labels.var()
            found = (self.labels[first] - self.labels[second]) ** 2
        return float(1 - found.mean() / chance) if chance and len(found) else 0.0


def as_numbers(column: pa.ChunkedArray) -> Floats:
    """Return numbers and dates in their order, with NaN if missing, and categories as codes."""
    match type_of(column):
        case "categorical":
            return codes_of(column).astype(np.float64)
        case "date":
            column = column.cast(pa.int64())
    return np.asarray(column.cast(pa.float64(), safe=False))


def neighbours(values: Floats) -> tuple[Integers, Integers, Mask]:
    """Pair each row with the next by value, and mark the pairs whose values are equal."""
    order = np.argsort(values, kind="stable")
    first, second = order[:-1], order[1:]
    return first, second, values[first] == values[second]
