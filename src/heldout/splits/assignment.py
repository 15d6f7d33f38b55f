"""The partition of every sample in one split, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.base import PARTITIONS
from heldout.config.durations import Duration
from heldout.core.arrays import Integers, Mask
from heldout.core.ids import SAMPLE_ID, positions_in
from heldout.core.samples import Samples, SamplesFile
from heldout.storage.parquet import read_header, read_table, write_table
from heldout.storage.records import Provenance

NO_FOLD = -1
_INNER_FOLD = "inner_fold"


@dataclass(frozen=True)
class Assignment:
    ids: pa.ChunkedArray
    partitions: Integers
    """Positions in `PARTITIONS`."""
    groups: pa.ChunkedArray
    """A name for each set of rows that depend on each other. The bootstrap resamples these."""
    held_out: str | None = None
    """Under `leave_out`, the value whose rows are the test set."""
    inner_folds: Integers | None = None
    """The inner fold that holds each row out, or `NO_FOLD`."""
    gap: Duration = None
    """Under `time`, what each inner fold leaves out before it. `partitions` have it already."""

    def rows(self, partition: str) -> Mask:
        """With inner folds, the validation rows are the training rows that those hold out."""
        if partition == "validation" and self.inner_folds is not None:
            return np.asarray(self.inner_folds != NO_FOLD)
        return np.asarray(self.partitions == PARTITIONS.index(partition))

    def where(self, rows: Mask) -> Self:
        ids, groups = self.ids.filter(rows), self.groups.filter(rows)
        folds = None if self.inner_folds is None else self.inner_folds[rows]
        return replace(
            self, ids=ids, partitions=self.partitions[rows], groups=groups, inner_folds=folds
        )

    def save(self, path: Path, provenance: Provenance) -> None:
        names = pa.array(PARTITIONS).take(self.partitions)
        table = pa.table({SAMPLE_ID: self.ids, "partition": names, "group": self.groups})
        if (folds := self.inner_folds) is not None:
            table = table.append_column(_INNER_FOLD, pa.array(folds, mask=folds == NO_FOLD))
        header = {"held_out": self.held_out, "gap": self.gap, "provenance": provenance}
        write_table(path, table, header)

    @classmethod
    def load(cls, path: Path, samples: Samples) -> Self:
        """Load an assignment, in the order of `samples`."""
        table = read_table(path)
        if not (ids := table[SAMPLE_ID]).equals(samples.ids):
            table = table.take(positions_in(ids, samples.ids, source=path, reference="the samples"))
        partitions = np.asarray(pc.index_in(table["partition"], pa.array(PARTITIONS)), np.intp)
        folds = None
        if _INNER_FOLD in table.column_names:
            folds = np.asarray(table[_INNER_FOLD].fill_null(NO_FOLD), np.intp)
        header = read_header(path)
        held_out, gap = header["held_out"], header.get("gap")
        return cls(table[SAMPLE_ID], partitions, table["group"], held_out, folds, gap)


def load_partition(
    samples_path: Path, assignment_path: Path, partition: str, columns: Sequence[str] | None = None
) -> Samples:
    stored = SamplesFile(samples_path)
    return stored.load(columns, Assignment.load(assignment_path, stored.load([])).rows(partition))


def partition_of(samples: Samples, assignment_path: Path, partition: str) -> Samples:
    return samples.where(Assignment.load(assignment_path, samples).rows(partition))


def in_any(assignments: Sequence[Assignment], partition: str) -> Mask:
    return np.asarray(np.logical_or.reduce([assigned.rows(partition) for assigned in assignments]))
