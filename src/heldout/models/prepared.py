"""Some rows as a learner takes them: preprocessed inputs, outcomes and groups."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from heldout.core.arrays import Integers, Mask
from heldout.core.outcome import Outcome
from heldout.core.samples import Samples
from heldout.core.task import Task
from heldout.errors import HeldoutError
from heldout.features.preprocessing import Inputs, Preprocessing
from heldout.models import InputColumn, Spec

Parts = Callable[[], Iterable[pa.Table]]
"""Reads some rows, a part at a time."""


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

    @classmethod
    def of_batches(cls, batches: Iterable[Inputs], rows: int, is_bit: Mask) -> Self:
        """Pack so many rows in place, so that nothing is in memory twice."""
        numbers = np.empty((rows, (~is_bit).sum()), np.float32)
        bits, start = np.empty((rows, (is_bit.sum() + 7) // 8), np.uint8), 0
        for inputs in batches:
            packed, own = cls.of(inputs, is_bit), slice(start, start + len(inputs))
            numbers[own], bits[own], start = packed.numbers, packed.bits, own.stop
        assert start == rows
        return cls(numbers, bits, is_bit)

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
    groups: Integers | None
    """A code for each row, equal for rows that depend on each other. None if no two do."""
    parts: Parts

    @classmethod
    def of(
        cls,
        samples: Samples,
        preprocessing: Preprocessing,
        groups: Integers | None = None,
        parts: Parts | None = None,
    ) -> Self:
        """With `parts`, the features come from there, and `samples` needs only the outcome."""
        parts, spec = parts or (lambda: [samples.table]), _spec(samples, preprocessing)
        is_bit = np.array([column.kind in ("category", "missing") for column in spec.columns], bool)
        batches = (inputs for part in parts() for inputs in preprocessing.batches(part))
        inputs = Packed.of_batches(batches, len(samples), is_bit)
        task, groups = samples.schema.task, _if_shared(groups)
        return cls(inputs, samples.outcome, task, preprocessing, spec, groups, parts)

    @cached_property
    def rows(self) -> pa.Table:
        """The columns before preprocessing. They take no memory unless a learner asks for them."""
        return pa.concat_tables(map(self.preprocessing.raw, self.parts()))

    def require_features(self) -> None:
        if not self.spec.n_features:
            raise HeldoutError(
                "The table has no column to learn from. Check data.exclude and data.features. "
                "Columns in data.text serve only a model with a `dataset`."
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
        columns=tuple(InputColumn(**each._asdict()) for each in preprocessing.columns()),
        has_groups=samples.schema.group is not None,
    )
