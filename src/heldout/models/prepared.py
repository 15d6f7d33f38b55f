"""A partition as the arrays that training takes, made once and shared by every member."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from heldout.config.models import Columns
from heldout.core.arrays import Integers, Mask
from heldout.core.outcome import Outcome
from heldout.core.samples import Samples
from heldout.core.task import Task, task_for
from heldout.errors import HeldoutError
from heldout.features.preprocessing import Inputs, Preprocessing
from heldout.models import InputColumn, Spec
from heldout.reading.names import chosen_columns
from heldout.storage.files import replacing
from heldout.storage.parquet import header_of, read_table, with_header, write_table

GROUP = "(group)"


@dataclass(frozen=True)
class Packed:
    """As floats, a column of 100 categories would take as much room as 100 columns."""

    numbers: Inputs
    bits: NDArray[np.uint8]
    is_bit: Mask
    """For each input."""

    @classmethod
    def of(cls, inputs: Inputs, is_bit: Mask) -> Self:
        return cls(inputs[:, ~is_bit], np.packbits(inputs[:, is_bit] != 0, axis=1), is_bit)

    def __len__(self) -> int:
        return len(self.numbers)

    def only(self, inputs: Mask) -> Self:
        if inputs.all():
            return self
        bits = np.unpackbits(self.bits, axis=1, count=int(self.is_bit.sum()))
        kept = np.packbits(bits[:, inputs[self.is_bit]], axis=1)
        return type(self)(self.numbers[:, inputs[~self.is_bit]], kept, self.is_bit[inputs])

    @property
    def unpacked_bytes(self) -> int:
        return len(self) * len(self.is_bit) * self.numbers.itemsize

    def unpack(self, rows: Integers | slice = slice(None)) -> Inputs:
        bits = np.unpackbits(self.bits[rows], axis=1, count=int(self.is_bit.sum()))
        return np.hstack([self.numbers[rows], bits]).take(self._places, axis=1)

    def number(self, position: int) -> Inputs:
        """Return all rows of one input that is no bit."""
        return self.numbers[:, self._places[position]]

    @cached_property
    def _places(self) -> Integers:
        """Where each input is, when the numbers come first and the bits after them."""
        return np.argsort(np.argsort(self.is_bit, kind="stable"))


@dataclass(frozen=True)
class Prepared:
    inputs: Packed
    outcome: Outcome
    task: Task
    preprocessing: Preprocessing
    spec: Spec
    rows: pa.Table = None
    """The rows before preprocessing. This and `groups` are for a learner that `reads_rows`."""
    groups: Integers | None = None
    """A code for each row, equal for rows that depend on each other. None if no two do."""

    @classmethod
    def of(
        cls, samples: Samples, preprocessing: Preprocessing, groups: Integers | None = None
    ) -> Self:
        """Return what `save_prepared` and `load_prepared` would, without a file."""
        spec = _spec(samples, preprocessing)
        is_bit = _are_bits(spec)
        parts = [Packed.of(inputs, is_bit) for inputs in preprocessing.batches(samples.table)]
        numbers, bits = np.vstack([p.numbers for p in parts]), np.vstack([p.bits for p in parts])
        task, rows = samples.schema.task, preprocessing.raw(samples.table)
        inputs = Packed(numbers, bits, is_bit)
        return cls(inputs, samples.outcome, task, preprocessing, spec, rows, _if_shared(groups))

    def only(self, columns: Columns) -> Self:
        """Return what a model with its own `features` or `exclude` may see."""
        if columns == Columns():
            return self
        names = chosen_columns(columns, self.preprocessing.sources, "A model's ")
        preprocessing = self.preprocessing.only(names)
        return replace(
            self,
            inputs=self.inputs.only(np.array([c.column in names for c in self.spec.columns], bool)),
            preprocessing=preprocessing,
            spec=self.spec.model_copy(update={"columns": _columns(preprocessing)}),
            rows=None if self.rows is None else preprocessing.raw(self.rows),
        )

    def require_features(self) -> None:
        if not self.spec.n_features:
            raise HeldoutError(
                "The table has no column to learn from. Check data.exclude and data.features. "
                "Columns in data.text serve only a model with a `dataset`."
            )


def save_prepared(path: Path, samples: Samples, preprocessing: Preprocessing) -> None:
    """Write an Arrow file that holds nothing of any other partition, not even a hash."""
    task, spec = samples.schema.task, _spec(samples, preprocessing)
    header = {
        "rows": len(samples),
        "task": task.model_dump(mode="json"),
        "preprocessing": preprocessing.model_dump(mode="json"),
        "spec": spec.model_dump(mode="json"),
    }
    outcome, start, is_bit = samples.outcome, 0, _are_bits(spec)
    fields = {"numbers": pa.float32(), "bits": pa.uint8(), "labels": pa.float64()}
    fields |= {"events": pa.bool_(), "weights": pa.float64()}
    schema = pa.schema({name: pa.list_(kind) for name, kind in fields.items()})
    schema = with_header(schema.empty_table(), header).schema
    with replacing(path) as scratch, pa.ipc.new_file(scratch, schema) as writer:
        for inputs in preprocessing.batches(samples.table):
            packed, its = Packed.of(inputs, is_bit), outcome[start : start + len(inputs)]
            parts: list[np.ndarray] = [
                packed.numbers,
                packed.bits,
                its.columns,
                its.had_event[:, None],
                its.weights[:, None],
            ]
            writer.write(pa.record_batch([_as_lists(part) for part in parts], schema=schema))
            start += len(inputs)


def save_rows(path: Path, samples: Samples, preprocessing: Preprocessing, groups: Integers) -> None:
    write_table(path, preprocessing.raw(samples.table).append_column(GROUP, pa.array(groups)), {})


def load_prepared(path: Path, rows: Path | None = None) -> Prepared:
    with pa.OSFile(str(path)) as file:
        reader = pa.ipc.open_file(file)
        header = header_of(reader.schema, path)
        numbers, bits, labels, events, weights = _matrices(reader, header["rows"])
    task, spec = task_for(**header["task"]), Spec.model_validate(header["spec"])
    table = read_table(rows) if rows else None
    return Prepared(
        inputs=Packed(numbers, bits, _are_bits(spec)),
        outcome=Outcome(
            labels if task.targets else labels[:, 0],
            events[:, 0] if task.has_events else None,
            weights[:, 0],
        ),
        task=task,
        preprocessing=Preprocessing.model_validate(header["preprocessing"]),
        spec=spec,
        rows=None if table is None else table.drop_columns(GROUP),
        groups=None if table is None else _if_shared(np.asarray(table[GROUP])),
    )


def _if_shared(groups: Integers | None) -> Integers | None:
    if groups is None:
        return None
    distinct, codes = np.unique(groups, return_inverse=True)
    return codes if len(distinct) < len(groups) else None


def _spec(samples: Samples, preprocessing: Preprocessing) -> Spec:
    task = samples.schema.task
    return Spec(
        task=task.kind,
        n_outputs=task.n_outputs,
        classes=task.classes,
        targets=samples.schema.targets,
        columns=_columns(preprocessing),
        has_groups=samples.schema.group is not None,
    )


def _columns(preprocessing: Preprocessing) -> tuple[InputColumn, ...]:
    return tuple(InputColumn(**each._asdict()) for each in preprocessing.columns())


def _are_bits(spec: Spec) -> Mask:
    return np.array([column.kind in ("category", "missing") for column in spec.columns], bool)


def _as_lists(matrix: np.ndarray) -> pa.Array:
    return pa.ListArray.from_arrays(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel())


def _matrices(reader: pa.ipc.RecordBatchFileReader, rows: int) -> list[np.ndarray]:
    """Fill a matrix per column, batch by batch, so that nothing is in memory twice."""
    matrices: list[np.ndarray] = []
    start = 0
    for batch in map(reader.get_batch, range(reader.num_record_batches)):
        parts = [np.asarray(lists.flatten()).reshape(len(batch), -1) for lists in batch.columns]
        matrices = matrices or [np.empty((rows, part.shape[1]), part.dtype) for part in parts]
        for matrix, part in zip(matrices, parts, strict=True):
            matrix[start : start + len(batch)] = part
        start += len(batch)
    return matrices
