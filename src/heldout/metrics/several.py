"""Several targets: each scored on its labelled samples, and the mean over those defined."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from math import hypot
from typing import Any, TypeVar

import numpy as np

from heldout.arrays import Floats, Integers, Mask
from heldout.metrics.confusion import ZERO_IF_EMPTY
from heldout.metrics.intervals import Basis, basis_of
from heldout.metrics.sizes import size_of_mean
from heldout.metrics.studentised import mean_over_targets, sums_by
from heldout.metrics.values import Scorer, Values, mean_where

_T = TypeVar("_T")


class SeveralScorer:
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
