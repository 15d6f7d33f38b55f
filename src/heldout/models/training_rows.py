"""prepared/rows.parquet: all that training sees of a split.

It has the training and validation rows, and their role in each inner fold. It holds nothing that
depends on another partition: no hash, count or finding.
"""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from heldout.config.base import TRAIN, VALIDATION
from heldout.core.arrays import Mask
from heldout.core.samples import Samples, SamplesFile, with_computed
from heldout.features.preprocessing import Preprocessing
from heldout.models.prepared import Prepared
from heldout.splits.assignment import Assignment
from heldout.splits.inner import inner_splits
from heldout.splits.units import codes_of
from heldout.storage.files import replacing
from heldout.storage.parquet import header_of, read_from, with_header

_ROLES, _GROUP = "(role in each inner fold)", "(group)"
_PART_ROWS = 16_384
"""Rows are written and read a part at a time, so that a long table is never in memory whole."""


def save_training_rows(
    path: Path, samples_path: Path, assignment_path: Path, preprocessing: Preprocessing | None
) -> None:
    """Set a split's rows apart. With a `preprocessing`, every member's fit will take that one."""
    stored = SamplesFile(samples_path)
    labelled = stored.load(columns=[])
    assignment, schema = Assignment.load(assignment_path, labelled), labelled.schema
    folds = inner_splits(assignment, labelled.times)
    roles = np.column_stack([fold.partitions.astype(np.int8) for fold in folds])
    rows = assignment.rows("train") | (roles == VALIDATION).any(axis=1)
    roles = roles[rows]
    groups = codes_of(assignment.groups.filter(rows))
    inputs = (name for column in schema.inputs for name in with_computed(column, schema))
    columns = list(dict.fromkeys([*labelled.table.column_names, *inputs]))
    header = {
        "schema": schema.model_dump(mode="json") | {"findings": [], "unlabelled": 0},
        "preprocessing": preprocessing and preprocessing.model_dump(mode="json"),
        "inputs": preprocessing and len(preprocessing.columns()),
    }

    def parts() -> Iterator[pa.Table]:
        for number, part in enumerate(_evened(_read(stored.file, rows, columns))):
            own = slice(number * _PART_ROWS, (number + 1) * _PART_ROWS)
            lists = pa.FixedSizeListArray.from_arrays(roles[own].ravel(), roles.shape[1])
            yield part.append_column(_ROLES, lists).append_column(_GROUP, pa.array(groups[own]))

    _write(path, parts(), header)


class TrainingRows:
    """The stored rows. Their IDs and labels are in memory, and their features on disk."""

    def __init__(self, path: Path) -> None:
        stored = SamplesFile(path)
        self._file = stored.file
        self._labelled = stored.load(columns=[])
        self.task, table = self._labelled.schema.task, read_from(self._file, [_ROLES, _GROUP])
        self._roles = np.asarray(table[_ROLES].combine_chunks().flatten()).reshape(len(table), -1)
        self.groups = np.asarray(table[_GROUP])
        shared = header_of(self._file.schema_arrow, path)["preprocessing"]
        self.preprocessing = Preprocessing.model_validate(shared) if shared else None
        """The split's own, if its members share it."""
        self._added = pa.table({})

    def fold(self, number: int | None) -> tuple[Mask, Mask]:
        """Return the rows that a fit learns from, and those that it holds out."""
        if number is None:
            return np.ones(len(self._roles), bool), np.zeros(len(self._roles), bool)
        return self._roles[:, number] == TRAIN, self._roles[:, number] == VALIDATION

    def labelled(self, rows: Mask) -> Samples:
        """Return some rows without their features."""
        return self._labelled.where(rows)

    def load(self, rows: Mask) -> Samples:
        return replace(self._labelled, table=pa.concat_tables(self._parts(rows)))

    def prepared(self, rows: Mask, preprocessing: Preprocessing) -> Prepared:
        parts = partial(self._parts, rows)
        return Prepared.of(self.labelled(rows), preprocessing, self.groups[rows], parts)

    def with_only(self, name: str) -> Samples:
        """Return all rows with one of their features."""
        columns = read_from(self._file, with_computed(name, self._labelled.schema))
        labels = self._labelled.table.select(self._labelled.schema.outcomes)
        return replace(self._labelled, table=beside(labels, columns))

    def adding(self, columns: pa.Table) -> Self:
        """Return the rows with more columns, which are held in memory."""
        if not columns.num_columns:
            return self
        wider = copy(self)
        wider._added = columns
        return wider

    def _parts(self, rows: Mask) -> Iterator[pa.Table]:
        parts = [self._whole.filter(rows)] if len(rows) <= _PART_ROWS else _read(self._file, rows)
        added, start = self._added.filter(rows) if self._added.num_columns else self._added, 0
        for part in parts:
            yield beside(part, added.slice(start, len(part)))
            start += len(part)

    @cached_property
    def _whole(self) -> pa.Table:
        """A short table is read only once, since reading takes time for every column."""
        return read_from(self._file)


def beside(table: pa.Table, more: pa.Table) -> pa.Table:
    if not more.num_columns:
        return table
    return pa.table([*table.columns, *more.columns], [*table.column_names, *more.column_names])


def _read(file: pq.ParquetFile, rows: Mask, columns: list[str] | None = None) -> Iterator[pa.Table]:
    start = 0
    for batch in file.iter_batches(_PART_ROWS, columns=columns, use_threads=False):
        yield pa.table(batch.filter(rows[start : start + len(batch)]))
        start += len(batch)
    pa.default_memory_pool().release_unused()  # Or it would keep what training needs next.


def _evened(parts: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Cut rows into parts of one length, which no longer shows where other rows lay."""
    waiting = next(parts)
    for part in parts:
        waiting = pa.concat_tables([waiting, part])
        if len(waiting) > _PART_ROWS:
            yield waiting.slice(0, _PART_ROWS).combine_chunks()
            waiting = waiting.slice(_PART_ROWS)
    yield waiting.combine_chunks()


def _write(path: Path, parts: Iterator[pa.Table], header: Mapping[str, Any]) -> None:
    first = with_header(next(parts), header)
    is_long = first.num_rows >= first.num_columns  # Otherwise dictionaries only cost time.
    with (
        replacing(path) as scratch,
        pq.ParquetWriter(scratch, first.schema, use_dictionary=is_long) as writer,
    ):
        for part in chain([first], parts):
            writer.write_table(part)
