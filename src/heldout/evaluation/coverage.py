"""How often the conformal ranges or sets held the label, overall and by subgroup and class."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import Task
from heldout.ensemble.conformal import Conformal, nonconformity
from heldout.evaluation.labelled import LabelledSet
from heldout.evaluation.results import Coverage, Covered
from heldout.metrics.bootstrap import Interval
from heldout.metrics.wilson import EffectiveSize, share_interval


def coverage_of(labelled: LabelledSet, resamples: int) -> Coverage | None:
    """Take all splits' rows together, each with the regions of its own split."""
    conformal, outcome = labelled.splits[0].conformal, labelled.outcome
    parts = [
        trials
        for at, split in enumerate(labelled.splits)
        if split.conformal
        for trials in _trials(split.conformal, outcome[split.rows], split.ensemble, split.rows, at)
    ]
    if not (conformal and any(len(part.rows) for part in parts)):
        return None
    splits_differ = labelled.variation != "shuffled"
    survey = _Survey(labelled.dependence.codes, labelled.slices, bool(resamples), splits_differ)
    return survey.coverage(conformal.level, labelled.task, _Trials.join(parts))


@dataclass(frozen=True)
class _Trials:
    """One entry for each time that a label met its region."""

    rows: Integers
    splits: Integers
    targets: Integers
    labels: Floats
    weights: Floats
    hits: Mask
    sizes: Floats
    nonconformity: Floats

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(part.arrays() for part in parts), strict=True)))

    def where(self, kept: Mask) -> Self:
        return type(self)(*(array[kept] for array in self.arrays()))

    def arrays(self) -> list[np.ndarray]:
        return [vars(self)[field.name] for field in fields(self)]


@dataclass(frozen=True)
class _Survey:
    """What is known of the scored rows, which `_Trials.rows` points into."""

    units: Integers
    slices: Mapping[str, Mapping[str, Mask]]
    has_intervals: bool
    splits_differ: bool
    """Whether the splits are sites or periods, whose coverages differ by more than chance."""

    def coverage(self, level: float, task: Task, trials: _Trials) -> Coverage:
        def parts(masks: Mapping[str, Mask]) -> dict[str, _Trials]:
            return {name: trials.where(mask) for name, mask in masks.items() if mask.any()}

        def covered(masks: Mapping[str, Mask]) -> dict[str, Covered]:
            return {name: self._covered(task, its) for name, its in parts(masks).items()}

        targets = parts({name: trials.targets == at for at, name in enumerate(task.targets)})
        classes = () if task.targets else task.classes
        return Coverage(
            level=level,
            overall=self._covered(task, trials),
            slices={
                column: covered({name: rows[trials.rows] for name, rows in subgroups.items()})
                for column, subgroups in self.slices.items()
            },
            classes=covered({name: trials.labels == at for at, name in enumerate(classes)}),
            targets={n: self.coverage(level, task.targets[n], its) for n, its in targets.items()},
        )

    def _covered(self, task: Task, trials: _Trials) -> Covered:
        def mean(values: Floats | Mask) -> float:
            return float(np.average(values, weights=trials.weights))

        sizes = trials.sizes
        return Covered(
            samples=len(np.unique(trials.rows)),
            coverage=mean(trials.hits),
            interval=self._interval(trials) if self.has_intervals else None,
            size=mean(sizes) if np.isfinite(sizes).all() else None,
            single=mean(sizes == 1) if task.has_classes else None,
            empty=mean(sizes == 0) if task.has_classes else None,
        )

    def _interval(self, trials: _Trials) -> Interval | None:
        rows, first = np.unique(trials.rows, return_index=True)
        units = np.unique(self.units[rows], return_inverse=True)[1]
        size = EffectiveSize(trials.nonconformity[first], trials.weights[first], units).of_all()
        groupings = [self.units[trials.rows], *([trials.splits] if self.splits_differ else [])]
        intervals = (share_interval(trials.hits, trials.weights, each, size) for each in groupings)
        ends = [end for interval in intervals for end in interval or ()]
        return (min(ends), max(ends)) if ends else None


def _trials(
    conformal: Conformal,
    outcome: Outcome,
    ensemble: Predictions,
    rows: Integers,
    split: int,
    target: int = 0,
) -> Iterator[_Trials]:
    if conformal.targets:
        for at, (name, is_labelled, its_outcome, its) in enumerate(ensemble.of_targets(outcome)):
            own = conformal.targets[name]
            yield from _trials(own, its_outcome, its, rows[is_labelled], split, at)
        return
    regions = conformal.regions(ensemble)
    yield _Trials(
        rows=rows,
        splits=np.full(len(rows), split),
        targets=np.full(len(rows), target),
        labels=outcome.values,
        weights=outcome.weights,
        hits=regions.hold(outcome.values),
        sizes=regions.sizes(),
        nonconformity=nonconformity(outcome, ensemble),
    )
