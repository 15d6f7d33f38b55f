"""Rows that are ready to be dealt: their units and their classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from heldout.arrays import Integers, Mask
from heldout.config.split import Split
from heldout.data.samples import SCAFFOLD, Samples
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
    labels: Integers
    """Classes or, for several binary targets, a column each that is 1 where it is positive."""
    largest_train: bool = False
    """Whether units too large for the other partitions always go to training."""

    @classmethod
    def of(cls, samples: Samples, split: Split) -> Self:
        schema, groups, copies = samples.schema, group_codes(samples), np.arange(len(samples))
        if split.duplicates == "together":
            copies = duplicate_codes(
                samples.table, [schema.smiles] if schema.smiles else schema.inputs
            )
        labels = schema.task.strata(samples.labels)
        if split.method == "scaffold":
            groups = tie(groups, codes_of(samples.table[SCAFFOLD]))
        return cls(groups, copies, labels, largest_train=split.method == "scaffold")

    @property
    def classes(self) -> Integers:
        """Return what to balance. Of several targets, it is a row's rarest positive one."""
        if self.labels.ndim == 1:
            return self.labels
        rarest_first = self.labels[:, np.argsort(self.labels.sum(axis=0), kind="stable")]
        return np.where(rarest_first.any(axis=1), 1 + rarest_first.argmax(axis=1), 0)

    def where(self, rows: Mask) -> Self:
        """Return some of the rows. The others leave no trace, not even as links."""
        groups, copies = codes_of(self.groups[rows]), codes_of(self.copies[rows])
        return replace(self, groups=groups, copies=copies, labels=self.labels[rows])

    def units(self) -> Integers:
        units = tie(self.groups, self.copies)
        if count(units) < min(_FEW_UNITS, count(self.groups) / 2):
            raise self._coincidences(units, "too few to split")
        return units

    def deal(
        self, shares: Sequence[float], seed: Sequence[int], into: Into = "partitions"
    ) -> Integers:
        units = self.units()
        if self.largest_train and into == "partitions":
            return self._deal_the_smaller(units, shares, seed)
        parts = deal(units, self.classes, shares, seed, into=into)
        if count(units) < count(self.groups) and misses(parts, shares):
            without_ties = deal(self.groups, self.classes, shares, seed, into=into)
            if not misses(without_ties, shares):
                raise self._coincidences(units, "which can't meet the asked shares")
        return parts

    def _deal_the_smaller(
        self, units: Integers, shares: Sequence[float], seed: Sequence[int]
    ) -> Integers:
        is_small = np.bincount(units)[units] <= max(1, min(shares) * len(units) / 2)
        left = np.array(shares)
        left[0] = max(left[0] - (~is_small).mean(), 1e-9)
        parts = np.zeros(len(units), np.intp)
        parts[is_small] = deal(
            codes_of(units[is_small]), self.classes[is_small], left.tolist(), seed
        )
        return parts

    def _coincidences(self, units: Integers, consequence: str) -> HeldoutError:
        return HeldoutError(
            f"Keeping rows with identical features together turns {counted(len(units), 'row')} "
            f"into {counted(count(units), 'set')}, {consequence}. If the features take few "
            "values, identical rows are coincidences and not copies: set "
            "`duplicates: independent` under split."
        )


def misses(parts: Integers, shares: Sequence[float]) -> bool:
    """Say whether a part is off by five points or by half its share, and not just by rounding."""
    wanted = np.asarray(shares) * len(parts)
    errors = np.abs(np.bincount(parts, minlength=len(shares)) - wanted)
    return bool((errors > np.minimum(0.05 * len(parts), wanted / 2).clip(min=2)).any())
