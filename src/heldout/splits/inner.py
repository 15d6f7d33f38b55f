"""Inner folds: cross-validation within a split's training rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from heldout.config.base import TRAIN, UNUSED, VALIDATION
from heldout.core.arrays import Integers, Mask
from heldout.core.samples import DESCRIPTORS, FINGERPRINT, Samples, SamplesFile, load_samples
from heldout.models.prepared import GROUP
from heldout.splits.assignment import NO_FOLD, Assignment
from heldout.splits.chronological import later_windows, time_ranks
from heldout.splits.dealing import Pool
from heldout.splits.units import codes_of
from heldout.storage.parquet import write_table

_ROLES = "(role in each inner fold)"


def assign_inner_folds(
    in_train: Mask, pool: Pool, times: pa.ChunkedArray | None, count: int, seed: list[int]
) -> Integers:
    """Give each training row its fold. The other rows have no say in it."""
    folds, own = np.full(len(in_train), NO_FOLD), pool.where(in_train)
    if times is None:
        folds[in_train] = own.deal([1 / count] * count, seed, "folds")
    elif in_train.any():
        folds[in_train] = later_windows(times.filter(in_train), own.groups, count) + NO_FOLD
    return folds


def inner_splits(
    assignment: Assignment, times: pa.ChunkedArray | None, count: int
) -> Iterator[Assignment]:
    """Yield each inner fold as a split whose validation partition is that fold."""
    folds = assignment.inner_folds
    assert folds is not None
    ranks = None if times is None else time_ranks(times)
    for fold in range(count):
        partitions = np.where(folds == fold, VALIDATION, assignment.partitions)
        if ranks is not None:
            # This also leaves out the late rows of a group that began before the fold did.
            is_late = ranks >= ranks[folds == fold].min(initial=len(ranks))
            partitions[(partitions == TRAIN) & is_late] = UNUSED
        yield replace(assignment, partitions=partitions, inner_folds=None)


def with_last_folds_held_out(assignment: Assignment, count: int) -> Assignment:
    """Return a split whose validation partition is about the last fifth of the inner folds."""
    assert assignment.inner_folds is not None
    is_held_out = assignment.inner_folds >= count * 4 // 5
    partitions = np.where(is_held_out, VALIDATION, assignment.partitions)
    return replace(assignment, partitions=partitions, inner_folds=None)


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
