"""The metrics and curves of a regression task."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from heldout.core.arrays import Floats, Integers
from heldout.core.outcome import Outcome
from heldout.core.scoring import Predicted, Scorer, Values, only, ratio
from heldout.metrics.bootstrap import Loss, sums_by
from heldout.metrics.curves import MAX_POINTS, curve
from heldout.metrics.intervals import Basis
from heldout.metrics.wilson import EffectiveSize


class RegressionScorer(Scorer):
    def __init__(self, outcome: Outcome, predictions: Predicted) -> None:
        self._labels = labels = outcome.values
        self._weights = outcome.effective_weights
        self._values, self._scores = predictions.values[:, 0], predictions.scores[:, 0]
        errors = self._values - labels
        centred = labels - np.median(labels)  # Spares the variance a large cancellation.
        self._terms = np.stack([np.abs(errors), errors**2, centred, centred**2])

    def measure(self, counts: Floats, names: Collection[str]) -> Values:
        mae, mse, mean, mean_square = self._terms @ counts.T / counts.sum(axis=1)
        variance = mean_square - mean**2
        variance[variance <= 1e-12 * mean_square] = 0  # What rounding leaves of equal labels.
        metrics = {"mae": mae, "mse": mse, "rmse": np.sqrt(mse), "r2": 1 - ratio(mse, variance)}
        if "spearman" in names:
            first, second = (_centred_ranks(levels, counts) for levels in self._levels)
            spreads = np.vecdot(counts * first, first) * np.vecdot(counts * second, second)
            metrics["spearman"] = ratio(np.vecdot(counts * first, second), np.sqrt(spreads))
        return Values(only(names, metrics))

    def basis(self, units: Integers) -> Basis:
        (absolute, squared, centred, _), weights = self._terms, self._weights
        losses = {
            "mae": Loss.mean_of(absolute, weights, units),
            "mse": Loss.mean_of(squared, weights, units),
            "rmse": Loss.mean_of(squared, weights, units, power=0.5),
        }
        centred = centred - np.average(centred, weights=weights)
        if (spread := sums_by(units, weights * centred**2)).any():
            losses["r2"] = Loss(losses["mse"].losses, spread, sign=-1, offset=1)
        # A sample that is ranked at random loses half the range, as it does for an AUC.
        return Basis({"spearman": 2 * EffectiveSize(absolute, weights, units).of_all()}, losses)

    def curves(self) -> dict[str, Any]:
        labels, values = self._labels, self._values
        order = np.lexsort([labels, values])
        shown = order[np.unique(np.linspace(0, len(order) - 1, MAX_POINTS).astype(int))]
        quarters = _quarters(np.argsort(values, kind="stable"), self._weights)

        def means(of: Floats) -> list[float]:
            return [float(np.average(of[rows], weights=self._weights[rows])) for rows in quarters]

        return {
            "scatter": curve(predicted=values[shown], observed=labels[shown]),
            "quarters": {
                "lowest": [values[rows[0]].item() for rows in quarters],
                "highest": [values[rows[-1]].item() for rows in quarters],
                "predicted": means(values),
                "observed": means(labels),
                "mae": means(np.abs(values - labels)),
            },
        }

    @cached_property
    def _levels(self) -> list[Integers]:
        return [np.unique(v, return_inverse=True)[1] for v in (self._labels, self._scores)]


def _quarters(order: Integers, weights: Floats) -> list[Integers]:
    """Cut rows in order into four parts of about equal weight."""
    through = weights[order].cumsum() / weights.mean()
    size, rest = divmod(len(order), 4)  # As many rows as np.array_split gives each part.
    ends = through.searchsorted([part * size + min(part, rest) + 0.5 for part in (1, 2, 3)])
    return [rows for rows in np.split(order, ends) if len(rows)]


def _centred_ranks(levels: Integers, counts: Floats) -> Floats:
    """Rank the samples within each resample. Equal values share their mean rank."""
    sizes = np.array([np.bincount(levels, row) for row in counts])
    through = sizes.cumsum(axis=1)
    return np.asarray((through - (sizes + through[:, -1:]) / 2).take(levels, axis=1))
