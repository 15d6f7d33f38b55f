"""prepared/inner-folds.parquet: a split's training rows, and their role in each inner fold."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from heldout.arrays import Integers, Mask
from heldout.config.partitions import TRAIN, VALIDATION
from heldout.data.prepared import GROUP
from heldout.data.samples import DESCRIPTORS, FINGERPRINT, Samples, SamplesFile, load_samples
from heldout.splits.assignment import Assignment
from heldout.splits.inner import inner_splits
from heldout.splits.units import codes_of
from heldout.storage.parquet import write_table

_ROLES = "(role in each inner fold)"


@dataclass(frozen=True)
class TrainingRows:
    samples: Samples
    roles: Integers
    """Positions in `PARTITIONS`, of shape (rows, inner folds)."""
    groups: Integers

    @classmethod
    def of(cls, samples_path: Path, assignment_path: Path) -> Self:
        stored = SamplesFile(samples_path)
        everything = stored.load(columns=[])
        assignment, schema = Assignment.load(assignment_path, everything), everything.schema
        rows, fits = assignment.rows("train") | assignment.rows("validation"), [assignment]
        if assignment.inner_folds is not None:
            count = int(assignment.inner_folds.max()) + 1
            fits = list(inner_splits(assignment, everything.times, count))
        roles = [fit.partitions[rows] for fit in fits]
        columns = [*schema.inputs, *([FINGERPRINT, DESCRIPTORS] if schema.smiles else [])]
        groups = codes_of(assignment.groups.filter(rows))
        return cls(stored.load(columns, rows), np.column_stack(roles), groups)

    @property
    def count(self) -> int:
        return int(self.roles.shape[1])

    def fold(self, number: int) -> tuple[Mask, Mask]:
        """Return the rows that a fold trains on, and those that it holds out."""
        return self.roles[:, number] == TRAIN, self.roles[:, number] == VALIDATION

    def save(self, path: Path) -> None:
        """Write nothing that depends on another partition: no hash, count or finding."""
        schema = self.samples.schema.model_copy(update={"findings": [], "unlabelled": 0})
        roles = pa.FixedSizeListArray.from_arrays(self.roles.astype(np.int8).ravel(), self.count)
        table = self.samples.table.append_column(_ROLES, roles)
        table = table.append_column(GROUP, pa.array(self.groups))
        write_table(path, table.combine_chunks(), {"schema": schema.model_dump(mode="json")})

    @classmethod
    def load(cls, path: Path) -> Self:
        samples = load_samples(path)
        roles = np.asarray(samples.table[_ROLES].combine_chunks().flatten(), np.intp)
        return cls(samples, roles.reshape(len(samples), -1), np.asarray(samples.table[GROUP]))
