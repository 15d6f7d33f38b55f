"""The scorer for one target or several: each on its labelled samples, and then their mean."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from math import hypot
from typing import Any, TypeVar

import numpy as np

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.scoring import Scorer, Values, mean_where
from heldout.core.task import Threshold, threshold_of
from heldout.metrics.bootstrap import mean_over_targets, sums_by
from heldout.metrics.classification import ZERO_IF_EMPTY
from heldout.metrics.intervals import Basis, basis_of
from heldout.metrics.own import WithOwnMetrics
from heldout.metrics.wilson import size_of_mean

_T = TypeVar("_T")


class SeveralScorer(Scorer):
    def __init__(self, targets: Mapping[str, tuple[Mask, Scorer | None]]) -> None:
        """Take each target's labelled rows and its scorer, which is None if it has no label."""
        self._targets = targets

    def measure(self, counts: Floats, names: Collection[str]) -> Values:
        parts, labelled = {}, []
        for target, (rows, scorer) in self._targets.items():
            its_counts = counts.compress(rows, axis=1)
            labelled.append(drawn := its_counts.any(axis=1))
            parts[target] = {name: np.full(len(counts), np.nan) for name in names}
            if scorer and drawn.any():
                for name, values in scorer.measure(its_counts[drawn], names).metrics.items():
                    parts[target][name][drawn] = values

        means = {}
        for name in names:
            values = np.column_stack([part[name] for part in parts.values()])
            counted = np.column_stack(labelled) if name in ZERO_IF_EMPTY else ~np.isnan(values)
            means[name] = mean_where(values, counted)
        return Values(means, parts)

    def basis(self, units: Integers) -> Basis:
        parts = {
            target: _basis_of_target(scorer, rows, units)
            for target, (rows, scorer) in self._targets.items()
            if scorer
        }
        return Basis(
            _combined([part.sizes for part in parts.values()], size_of_mean),
            _combined([part.losses for part in parts.values()], mean_over_targets),
            _combined([part.unseen for part in parts.values()], lambda its: hypot(*its) / len(its)),
            parts,
        )

    def confusion(self) -> dict[str, Any]:
        """Return each target's number of labels, and its counts."""
        return {
            target: (int(rows.sum()), scorer and scorer.confusion())
            for target, (rows, scorer) in self._targets.items()
        }

    def curves(self) -> dict[str, Any]:
        return {"targets": {name: its.curves() for name, (_, its) in self._targets.items() if its}}


def _basis_of_target(scorer: Scorer, rows: Mask, units: Integers) -> Basis:
    """A target numbers only the units that have its label. The others get a weight of 0."""
    labelled, codes = np.unique(units[rows], return_inverse=True)
    basis, count = basis_of(scorer, codes), int(units.max()) + 1
    losses = {
        name: replace(
            loss,
            losses=sums_by(labelled, loss.losses, count),
            weights=sums_by(labelled, loss.weights, count),
        )
        for name, loss in basis.losses.items()
    }
    return replace(basis, losses=losses)


def _combined(tables: list[dict[str, _T]], combine: Callable[[list[_T]], _T]) -> dict[str, _T]:
    names = dict.fromkeys(name for table in tables for name in table)
    return {name: combine([table[name] for table in tables if name in table]) for name in names}


def scorer_for(outcome: Outcome, predictions: Predictions, threshold: Threshold | Floats) -> Scorer:
    """An array of thresholds has one for each label, as the rows of several splits need."""
    if predictions.task.targets:
        targets = {}
        for at, (name, rows, its_outcome, its) in enumerate(predictions.of_targets(outcome)):
            own = (
                threshold[rows, at]
                if isinstance(threshold, np.ndarray)
                else threshold_of(threshold, name)
            )
            targets[name] = rows, scorer_for(its_outcome, its, own) if rows.any() else None
        return SeveralScorer(targets)
    assert not isinstance(threshold, dict)
    scorer = predictions.task.scorer(outcome, predictions, threshold)
    if predictions.task.added.own:
        return WithOwnMetrics(scorer, outcome, predictions, threshold)
    return scorer


def check_own_metrics(
    outcome: Outcome, predictions: Predictions, threshold: Threshold, rows: str
) -> list[str]:
    """Stop if one of the user's functions fails on these rows. Return any warnings about them."""
    if not isinstance(scorer := scorer_for(outcome, predictions, threshold), WithOwnMetrics):
        return []
    return [
        warning for name in predictions.task.added.own for warning in scorer.warnings(name, rows)
    ]


def metric_value(
    name: str, outcome: Outcome, predictions: Predictions, threshold: Threshold = None
) -> float | None:
    values = scorer_for(outcome, predictions, threshold).measure(outcome.weights[None], [name])
    return reported(values.metrics)[name]


def reported(point: Mapping[str, Floats]) -> dict[str, float | None]:
    """Return point estimates as reported: an undefined one is None or, by convention, 0."""
    return {
        name: float(value[0]) if np.isfinite(value[0]) else 0.0 if name in ZERO_IF_EMPTY else None
        for name, value in point.items()
    }
