"""Refusing more folds than the rows, groups or events can fill, with a number that works."""

import numpy as np

from heldout.config.base import TEST, TRAIN, VALIDATION
from heldout.config.split import Split
from heldout.core.arrays import Integers
from heldout.core.samples import Samples
from heldout.errors import HeldoutError
from heldout.phrases import counted, listed, only_if, quoted
from heldout.splits.assignment import Assignment
from heldout.splits.chronological import time_ranks
from heldout.splits.dealing import Pool
from heldout.splits.inner import inner_splits
from heldout.splits.methods import make_split
from heldout.splits.supplied import values_to_leave_out
from heldout.splits.units import count, tie
from heldout.storage.layout import REFIT, SplitKey


def make_feasible_split(samples: Samples, split: Split, number: SplitKey) -> Assignment:
    """Make a split. If it falls short and no number of folds would do, the audit says why."""
    trials = _Trials(samples, Pool.of(samples, split))
    if split.folds and split.repeats > 1 and split.folds == count(trials.pool.units()):
        raise HeldoutError(
            f"Each of the {split.folds} folds is one group or row, so every repeat would have the "
            "same test sets. Remove split.repeats, or lower split.folds."
        )
    try:
        assignment = make_split(samples, split, number, trials.pool)
    except HeldoutError:
        trials.refuse_if_fewer_work(split)
        raise
    if trials.falls_short(assignment, split, number):
        trials.refuse_if_fewer_work(split)
    return assignment


def with_folds_that_work(samples: Samples, split: Split) -> Split | None:
    """Return the split with at most its numbers of folds, or None if no numbers would do."""
    return _Trials(samples, Pool.of(samples, split)).most_that_work(split)


class _Trials:
    def __init__(self, samples: Samples, pool: Pool) -> None:
        self._samples, self.pool = samples, pool
        # Among several targets, one without both classes only gets a warning.
        self._classes = pool.labels if pool.labels.ndim == 1 else np.zeros(len(samples), np.intp)
        self._n_classes = len(np.unique(self._classes))

    def falls_short(self, assignment: Assignment, split: Split, number: SplitKey) -> bool:
        """Say whether a partition is empty or has one class, or a fit would miss a class."""
        fits = [assignment]
        if split.inner_folds:
            fits = list(inner_splits(assignment, self._samples.times, split.inner_folds))
        least = min(2, self._n_classes)
        needed = {TRAIN: self._n_classes, VALIDATION: least, TEST: least * (number != REFIT)}
        if split.method == "leave_out":  # No number of folds changes a site's classes.
            del needed[TEST]
        return any(
            len(np.unique(self._classes[fit.partitions == partition])) < classes
            for fit in fits
            for partition, classes in needed.items()
        )

    def refuse_if_fewer_work(self, split: Split) -> None:
        if working := self.most_that_work(split):
            numbers = {
                "folds": (split.folds, working.folds),
                "inner_folds": (split.inner_folds, working.inner_folds),
            }
            if fewer := {key: pair for key, pair in numbers.items() if pair[0] != pair[1]}:
                raise HeldoutError(self._message(fewer, split))

    def most_that_work(self, split: Split) -> Split | None:
        """Keep as many outer folds as possible, and then as many inner ones."""
        for folds in self._counts(split.folds):
            # Two inner folds ask the least, so they tell quickly whether these outer ones can work.
            if not self._works(split, folds, split.inner_folds and 2):
                continue
            inner = next(n for n in self._counts(split.inner_folds) if self._works(split, folds, n))
            return split.model_copy(update={"folds": folds, "inner_folds": inner})
        return None

    def _counts(self, asked: int | None) -> list[int | None]:
        """Return the numbers to try. Each fold needs two classes, so the second largest limits."""
        if asked is None:
            return [None]
        most = sorted(np.bincount(self._classes))[-min(2, self._n_classes)]
        return list(range(max(2, min(asked, most, count(self.pool.groups))), 1, -1))

    def _works(self, split: Split, folds: int | None, inner_folds: int | None) -> bool:
        split = split.model_copy(update={"folds": folds, "inner_folds": inner_folds})
        samples, splits = self._samples, split.count
        if split.repeats > 1 and folds == count(tie(self.pool.groups, self.pool.copies)):
            return False
        if split.method == "leave_out":
            splits = len(values_to_leave_out(samples.table[samples.schema.split_column]))
        numbers: list[SplitKey] = [*range(splits)]
        if split.refit:
            numbers.append(REFIT)
        try:
            return not any(
                self.falls_short(make_split(samples, split, number, self.pool), split, number)
                for number in numbers
            )
        except HeldoutError:
            return False

    def _message(self, numbers: dict[str, tuple[int | None, int | None]], split: Split) -> str:
        asked = listed(f"split.{key} is {was}" for key, (was, _) in numbers.items())
        working = listed(f"`{key}: {now}`" for key, (_, now) in numbers.items())
        units = tie(self.pool.groups, self.pool.copies)
        stock = _rows_in_groups(units)
        if (times := self._samples.times) is not None:
            stock += f" at {counted(count(time_ranks(times)), 'distinct time')}"
        if self._n_classes > 1:
            rarest = int(np.argmin(np.bincount(self._classes)))
            name = quoted(self._samples.schema.task.classes[rarest])
            stock += f", and the class {name} has {_rows_in_groups(units[self._classes == rarest])}"
        lack = only_if(self._n_classes > 1, " or would lack a class")
        gap = only_if(split.gap, f" with a split.gap of {split.gap}")
        return (
            f"{asked}, which is too many{gap}: a fold would be empty{lack}. The data has {stock}. "
            f"The most that works is {working}."
        )


def _rows_in_groups(units: Integers) -> str:
    groups = len(np.unique(units))
    grouped = only_if(groups < len(units), f" in {counted(groups, 'group')}")
    return counted(len(units), "row") + grouped
