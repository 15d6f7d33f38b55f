"""Split conformal prediction: how far a range or a set must reach to hold a share of the labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
import pyarrow as pa

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.outcome import Outcome, effective_size
from heldout.core.predictions import Predictions
from heldout.errors import HeldoutError
from heldout.phrases import counted, only_if, quoted
from heldout.storage.records import Record

_TIE = 1e-8
"""Probabilities this close are equal, so that rounding drops no class that ties with the bound."""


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


class Conformal(Record):
    level: float
    samples: int
    """The different validation rows that sized it."""
    effective: int | None = None
    """If their weights differ: how many rows of equal weight they are worth."""
    bound: float | None = None
    """The largest nonconformity that a region admits. None if the rows are too few for any."""
    targets: dict[str, "Conformal"] = {}
    """With several targets, these stand in place of `bound`."""

    def regions(self, predictions: Predictions) -> Ranges | Sets:
        """Return the ranges or sets of one target."""
        bound = math.inf if self.bound is None else self.bound
        if predictions.task.has_classes:
            return Sets.up_to(predictions.task.classes, 1 - _by_class(predictions), bound)
        return Ranges.around(predictions.values[:, 0], bound)

    def columns(self, predictions: Predictions) -> Iterator[tuple[str, np.ndarray]]:
        if not self.targets:
            yield from self.regions(predictions).columns().items()
        for at, (target, task) in enumerate(predictions.task.targets.items()):
            for name, column in self.targets[target].columns(predictions.of_output(at, task)):
                yield f"{name}_{target}", column

    def added_to(self, table: pa.Table, predictions: Predictions) -> pa.Table:
        for name, column in self.columns(predictions):
            if name in table.column_names:
                raise HeldoutError(
                    f"Two targets' classes would share the column {quoted(name)}. Rename a target."
                )
            table = table.append_column(name, pa.array(column))
        return table

    def warnings(self) -> list[str]:
        return [
            f"A conformal level of {self.level} needs at least {rows_needed(self.level):,} "
            f"validation rows, and {f'the target {quoted(target)}' if target else 'a split'} has "
            f"{counted(its.samples, 'row')}"
            f"{only_if(its.effective, f', which their weights make worth {its.effective}')}. So "
            "its ranges are unbounded, or its sets hold every class. Lower the level, or set "
            "split.inner_folds to use all training rows."
            for target, its in (self.targets or {"": self}).items()
            if its.bound is None
        ]


def fit_conformal(
    level: float, outcome: Outcome, predictions: Predictions, rows: Integers | None = None
) -> Conformal:
    """Size the regions on validation predictions. `rows` numbers the samples, if some recur."""
    rows = np.arange(len(outcome)) if rows is None else rows
    first = np.unique(rows, return_index=True)[1]
    samples = len(first)
    if predictions.task.targets:
        targets = {
            name: fit_conformal(level, its_outcome, its, rows[is_labelled])
            for name, is_labelled, its_outcome, its in predictions.of_targets(outcome)
        }
        return Conformal(level=level, samples=samples, targets=targets)
    effective = round(effective_size(outcome.weights[first])) if outcome.is_weighted else None
    scores = nonconformity(outcome, predictions)
    bound = _quantile(scores, outcome.scaled_weights, level, effective or samples)
    return Conformal(level=level, samples=samples, effective=effective, bound=bound)


def nonconformity(outcome: Outcome, predictions: Predictions) -> Floats:
    """Return how badly each label fits its prediction, for one target."""
    if predictions.task.has_classes:
        return 1 - _by_class(predictions)[np.arange(len(outcome)), outcome.values.astype(np.intp)]
    return abs(outcome.values - predictions.values[:, 0])


def _by_class(predictions: Predictions) -> Floats:
    values = predictions.values
    return np.hstack([1 - values, values]) if predictions.task.has_threshold else values


def rows_needed(level: float) -> int:
    return math.ceil(_as_written(level) / (1 - _as_written(level)))


def _quantile(scores: Floats, weights: Floats, level: float, samples: int) -> float | None:
    """Return the ⌈(n + 1) level⌉-th smallest of n scores: a new one is as likely to take any rank.

    Where several splits scored a row, its scores are not several rows' worth of evidence. So n
    counts the rows, and the same share of all scores is taken. With weights, n is the effective
    size: a new member of the population would come with 1 / n of the rows' weight, on average.
    """
    rank = math.ceil((samples + 1) * _as_written(level))
    if rank > samples:
        return None
    order = np.argsort(scores)
    reached = weights[order].cumsum()
    wanted = reached[-1] * rank / samples * (1 - 1e-13)  # Rounding must not cost a rank.
    return float(scores[order[np.searchsorted(reached, wanted)]])


def _as_written(level: float) -> Fraction:
    """In floating point 100 * 0.55 is above 55, which would round up to the wrong rank."""
    return Fraction(str(level))
