"""Dealing whole units into parts of given shares, with the classes in balance.

scikit-learn's splitters either count groups where shares are of rows, or can leave a part empty.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from heldout.config.split import Split
from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.samples import SCAFFOLD, Samples
from heldout.errors import HeldoutError
from heldout.phrases import counted
from heldout.splits.units import codes_of, count, duplicate_codes, group_codes, tie

_ATTEMPTS = 50

Into = Literal["partitions", "folds", "additions"]
"""What the parts are. Partitions and folds each get every class that has units enough. Of a
scarcer class, training gets the first unit, and no fold gets two. Additions to an earlier split
follow the shares alone."""
_FEW_CENSORED = 0.05
_FEW_UNITS = 30


def deal(
    units: Integers,
    classes: Integers,
    shares: Sequence[float],
    seed: Sequence[int],
    *,
    into: Into = "partitions",
) -> Integers:
    """Return each row's part, as a position in `shares`.

    The first shuffle that is close to the shares is taken, not the closest of many, because
    with few units the closest is the same for every seed.
    """
    if not len(units):
        return units
    # NumPy promises that this generator never changes, so an upgrade moves no row.
    random = np.random.RandomState(list(seed))
    wanted = np.asarray(shares) / sum(shares)
    classes = np.unique(classes, return_inverse=True)[1]
    sizes = np.bincount(units)
    strata = _strata(units, classes)
    balance = _Balance(units, classes, wanted)

    best, best_miss = units, (np.inf, np.inf)
    for _ in range(_ATTEMPTS if len(sizes) < len(units) else 1):
        parts = _cut([random.permutation(s) for s in strata], sizes, wanted, into)
        miss = balance.miss(parts)
        if miss < best_miss:
            best, best_miss = parts, miss
        if miss <= (0, 1):
            break
    return best[units]


def _strata(units: Integers, classes: Integers) -> list[Integers]:
    """Sort units by the rarest class that each holds, and return them rarest first."""
    rarity = np.argsort(np.argsort(np.bincount(classes), kind="stable"))
    stratum = np.full(units.max() + 1, len(rarity))
    np.minimum.at(stratum, units, rarity[classes])
    order = np.argsort(stratum, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1)


def _cut(strata: list[Integers], sizes: Integers, shares: Floats, into: Into) -> Integers:
    """Cut each stratum where its running count of rows comes nearest to the shares."""
    parts = np.empty(len(sizes), np.intp)
    owed = np.zeros(len(shares))  # One stratum's rounding is made up for by the next.
    for stratum in strata:
        rows = sizes[stratum]
        owed += shares * rows.sum()
        if into == "folds" and len(stratum) < len(shares):
            parts[stratum] = np.argsort(-owed, kind="stable")[: len(stratum)]
        else:
            cuts = np.searchsorted(rows.cumsum() - rows / 2, owed.cumsum()[:-1])
            if into != "additions":
                cuts = leaving_none_empty(cuts, len(stratum))
            cuts = np.maximum.accumulate(cuts)
            parts[stratum] = np.searchsorted(cuts, np.arange(len(stratum)), side="right")
        owed -= np.bincount(parts[stratum], rows, len(shares))
    if into == "partitions":
        _fill_empty_parts(parts, np.concatenate(strata), len(shares))
    return parts


def leaving_none_empty(cuts: Integers, items: int, first: int = 1) -> Integers:
    """Move cuts so that the first part has `first` items and, if they suffice, each other one."""
    least = first + np.arange(len(cuts))
    if items <= least[-1]:
        return cuts.clip(min=first)
    return np.asarray(least + np.maximum.accumulate(cuts - least).clip(0, items - 1 - least[-1]))


def _fill_empty_parts(parts: Integers, rarest_first: Integers, n_parts: int) -> None:
    """Give each empty part the fullest part's unit of the commonest class."""
    for part in range(n_parts):
        held = np.bincount(parts, minlength=n_parts)
        if not held[part] and held.max() > 1:
            parts[rarest_first[parts[rarest_first] == held.argmax()][-1]] = part


class _Balance:
    """Measures how far a deal is from the shares, for all rows and for each class."""

    def __init__(self, units: Integers, classes: Integers, shares: Floats) -> None:
        self._shares = shares[:, None]
        self._n_classes = classes.max() + 1
        pairs, self._rows = np.unique(units * self._n_classes + classes, return_counts=True)
        self._units, self._classes = np.divmod(pairs, self._n_classes)
        holders = np.bincount(self._classes)
        self._can_be_everywhere = holders >= len(shares)
        # No deal can be finer than one unit.
        self._slack = np.append(np.maximum(0.02, 1 / holders), max(0.01, 1 / (units.max() + 1)))

    def miss(self, parts: Integers) -> tuple[float, float]:
        """Return the parts that needlessly lack a class, and the worst error over its slack."""
        cells = parts[self._units] * self._n_classes + self._classes
        rows = np.bincount(cells, self._rows, len(self._shares) * self._n_classes)
        rows = rows.reshape(len(self._shares), -1)
        lacking = (rows[:, self._can_be_everywhere] == 0).sum()
        rows = np.column_stack([rows, rows.sum(axis=1)])
        errors = np.abs(rows / rows.sum(axis=0) - self._shares) / self._slack
        return float(lacking), float(errors.max())


@dataclass(frozen=True)
class Pool:
    groups: Integers
    copies: Integers
    """Equal for identical rows and near copies, unless `duplicates` is `independent`."""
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
        labels = strata(samples)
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
            f"Keeping rows with identical features, or near copies, together turns "
            f"{counted(len(units), 'row')} into {counted(count(units), 'set')}, {consequence}. "
            "If the features take few values, identical rows are coincidences and not copies: set "
            "`duplicates: independent` under split."
        )


def misses(parts: Integers, shares: Sequence[float]) -> bool:
    """Say whether a part is off by five points or by half its share, and not just by rounding."""
    wanted = np.asarray(shares) * len(parts)
    errors = np.abs(np.bincount(parts, minlength=len(shares)) - wanted)
    return bool((errors > np.minimum(0.05 * len(parts), wanted / 2).clip(min=2)).any())


def strata(samples: Samples) -> Integers:
    """Return what a split balances: the class in each target, or whether there was an event."""
    outcome = samples.outcome
    if samples.schema.task.has_classes:
        return np.nan_to_num(outcome.values).astype(np.intp)
    # Every fold must get each stratum, and none needs a censored row.
    events = outcome.had_event
    return np.asarray(events & (1 - events.mean() > _FEW_CENSORED), np.intp)
