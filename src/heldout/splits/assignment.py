"""The partition of every sample in one split, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Integers, Mask
from heldout.config.partitions import PARTITIONS
from heldout.data.ids import SAMPLE_ID, positions_in
from heldout.data.samples import Samples, SamplesFile
from heldout.storage.parquet import read_header, read_table, write_table
from heldout.storage.provenance import Provenance


@dataclass(frozen=True)
class Assignment:
    ids: pa.ChunkedArray
    partitions: Integers
    """Positions in `PARTITIONS`."""
    groups: pa.ChunkedArray
    """A name for each set of rows that depend on each other. The bootstrap resamples these."""
    held_out: str | None = None
    """Under `leave_out`, the value whose rows are the test set."""

    def rows(self, partition: str) -> Mask:
        return np.asarray(self.partitions == PARTITIONS.index(partition))

    def where(self, rows: Mask) -> Self:
        ids, groups = self.ids.filter(rows), self.groups.filter(rows)
        return replace(self, ids=ids, partitions=self.partitions[rows], groups=groups)

    def save(self, path: Path, provenance: Provenance) -> None:
        names = pa.array(PARTITIONS).take(self.partitions)
        table = pa.table({SAMPLE_ID: self.ids, "partition": names, "group": self.groups})
        write_table(path, table, {"held_out": self.held_out, "provenance": provenance})

    @classmethod
    def load(cls, path: Path, samples: Samples) -> Self:
        """Load an assignment, in the order of `samples`."""
        table = read_table(path)
        if not (ids := table[SAMPLE_ID]).equals(samples.ids):
            table = table.take(positions_in(ids, samples.ids, source=path, reference="the samples"))
        partitions = np.asarray(pc.index_in(table["partition"], pa.array(PARTITIONS)), np.intp)
        return cls(table[SAMPLE_ID], partitions, table["group"], read_header(path)["held_out"])


def load_partition(
    samples_path: Path, assignment_path: Path, partition: str, columns: Sequence[str] | None = None
) -> Samples:
    stored = SamplesFile(samples_path)
    return stored.load(columns, Assignment.load(assignment_path, stored.load([])).rows(partition))
