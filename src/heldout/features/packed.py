"""A model's inputs, with a bit for each that is only ever 0 or 1."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from heldout.core.arrays import Integers, Mask
from heldout.features.preprocessing import Inputs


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
