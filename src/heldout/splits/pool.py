"""Rows that are ready to be dealt: their units and their classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from heldout.arrays import Integers, Mask
from heldout.config.split import Split
from heldout.data.samples import Samples
from heldout.errors import HeldoutError
from heldout.phrases import counted
from heldout.splits.dealing import Into, deal
from heldout.splits.units import codes_of, count, duplicate_codes, group_codes, tie

_FEW_UNITS = 30


@dataclass(frozen=True)
class Pool:
    groups: Integers
    copies: Integers
    """Equal for rows with identical features, unless `duplicates` is `independent`."""
    classes: Integers

    @classmethod
    def of(cls, samples: Samples, split: Split) -> Self:
        copies = np.arange(len(samples))
        if split.duplicates == "together":
            copies = duplicate_codes(samples.table, samples.schema.features)
        classes = np.zeros(len(samples), np.intp)
        if samples.schema.task.classes:
            classes = samples.labels.astype(np.intp)
        return cls(group_codes(samples), copies, classes)

    def where(self, rows: Mask) -> Self:
        """Return some of the rows. The others leave no trace, not even as links."""
        return type(self)(
            codes_of(self.groups[rows]), codes_of(self.copies[rows]), self.classes[rows]
        )

    def units(self) -> Integers:
        units = tie(self.groups, self.copies)
        if count(units) < min(_FEW_UNITS, count(self.groups) / 2):
            raise self._coincidences(units, "too few to split")
        return units

    def deal(
        self, shares: Sequence[float], seed: Sequence[int], into: Into = "partitions"
    ) -> Integers:
        units = self.units()
        parts = deal(units, self.classes, shares, seed, into=into)
        if count(units) < count(self.groups) and misses(parts, shares):
            without_ties = deal(self.groups, self.classes, shares, seed, into=into)
            if not misses(without_ties, shares):
                raise self._coincidences(units, "which can't meet the asked shares")
        return parts

    def _coincidences(self, units: Integers, consequence: str) -> HeldoutError:
        return HeldoutError(
            f"Keeping rows with identical features together turns {counted(len(units), 'row')} "
            f"into {counted(count(units), 'unit')}, {consequence}. If the features take few "
            "values, identical rows are coincidences and not copies: set "
            "`duplicates: independent` under split."
        )


def misses(parts: Integers, shares: Sequence[float]) -> bool:
    """Say whether a part is off by five points or by half its share, and not just by rounding."""
    wanted = np.asarray(shares) * len(parts)
    errors = np.abs(np.bincount(parts, minlength=len(shares)) - wanted)
    return bool((errors > np.minimum(0.05 * len(parts), wanted / 2).clip(min=2)).any())
