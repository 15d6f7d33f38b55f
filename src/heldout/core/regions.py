"""What conformal prediction gives each sample: a range of values, or a set of classes."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from heldout.core.arrays import Floats, Mask

_TIE = 1e-8
"""Probabilities this close are equal, so that rounding drops no class that ties with the bound."""


class Regions(Protocol):
    """One region for each sample, of one target."""

    def columns(self) -> dict[str, np.ndarray]:
        """Return the regions as a prediction file has them."""

    def hold(self, labels: Floats) -> Mask: ...

    def sizes(self) -> Floats: ...


@dataclass(frozen=True)
class Ranges:
    low: Floats
    high: Floats

    @classmethod
    def around(cls, centres: Floats, reach: float) -> Self:
        # Rounding could leave out a label whose error is exactly `reach`, and many may tie there.
        padded = reach + 2 * np.finfo(np.float64).eps * (np.abs(centres) + reach)
        return cls(centres - padded, centres + padded)

    def columns(self) -> dict[str, np.ndarray]:
        return {"low": self.low, "high": self.high}

    def hold(self, labels: Floats) -> Mask:
        return (self.low <= labels) & (labels <= self.high)

    def sizes(self) -> Floats:
        return self.high - self.low


@dataclass(frozen=True)
class Sets:
    classes: tuple[str, ...]
    inside: Mask
    """Of shape (samples, classes)."""

    @classmethod
    def up_to(cls, classes: tuple[str, ...], nonconformity: Floats, bound: float) -> Self:
        return cls(classes, nonconformity <= bound + _TIE)

    def columns(self) -> dict[str, np.ndarray]:
        return {f"in_set_{name}": self.inside[:, at] for at, name in enumerate(self.classes)}

    def hold(self, labels: Floats) -> Mask:
        return self.inside[np.arange(len(labels)), labels.astype(np.intp)]

    def sizes(self) -> Floats:
        return np.asarray(self.inside.sum(axis=1), np.float64)
