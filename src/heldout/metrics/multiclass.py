"""The metrics and curves of a multiclass task."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from heldout.core.arrays import Floats, Integers
from heldout.core.links import SMALLEST_PROBABILITY
from heldout.core.outcome import Outcome
from heldout.core.scoring import Predicted, Scorer, Trace, Values, mean_where, only, ratio
from heldout.metrics.bootstrap import Loss
from heldout.metrics.calibration import expected_calibration_error
from heldout.metrics.classification import RANKED, Ranking
from heldout.metrics.curves import SmoothCalibration, calibration_curves, ranked_curves
from heldout.metrics.intervals import Basis
from heldout.metrics.wilson import EffectiveSize, class_sizes, size_of_mean, unseen_log_loss

_POINTS_PER_CLASS = 50


class MulticlassScorer(Scorer):
    """Decides for the likeliest class, or the first of several.

    Precision, recall and F1 are averaged over the classes that occur in the labels or the
    decisions. AUC and AP set each class against the rest, and are averaged where defined.
    """

    def __init__(self, outcome: Outcome, predictions: Predicted, classes: Sequence[str]) -> None:
        self._outcome, self._predictions = outcome, predictions
        self._classes = classes
        self._truth = outcome.values.astype(np.intp)
        p = predictions.values
        self._decided = p.argmax(axis=1)
        of_truth = p[np.arange(len(p)), self._truth]
        log_losses = -np.log(of_truth.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))
        squared_errors = (p**2).sum(axis=1) - of_truth**2 + (1 - of_truth) ** 2
        self._terms = np.stack([log_losses, squared_errors])

    def measure(self, counts: Floats, names: Collection[str]) -> Values:
        hits = self._truth == self._decided
        actual = self._by_class(self._truth, counts)
        decided = self._by_class(self._decided, counts)
        tp = self._by_class(self._truth, counts * hits)
        total, correct = actual.sum(axis=1), tp.sum(axis=1)

        per_class = {
            "precision": ratio(tp, decided),
            "recall": ratio(tp, actual),
            "f1": ratio(2 * tp, actual + decided),
        }
        metrics = {name: mean_where(v, actual + decided > 0) for name, v in per_class.items()}
        if not RANKED.isdisjoint(names):
            are_whole = self._outcome.counts_rows
            ranked = [ranking.measure(counts, are_whole=are_whole) for ranking in self._rankings]
            for name in RANKED:
                per_class[name] = np.column_stack([values[name] for values in ranked])
                metrics[name] = mean_where(per_class[name], ~np.isnan(per_class[name]))

        metrics["accuracy"] = correct / total
        metrics["balanced_accuracy"] = mean_where(per_class["recall"], actual > 0)
        metrics["log_loss"], metrics["brier_score"] = self._terms @ counts.T / total
        spreads = np.vecdot(actual, _others(actual)) * np.vecdot(decided, _others(decided))
        metrics["mcc"] = ratio(correct * total - np.vecdot(actual, decided), np.sqrt(spreads))
        if "ece" in names:
            confidence = self._predictions.values.max(axis=1)
            metrics["ece"] = expected_calibration_error(hits, confidence, counts)

        classes = {
            name: {metric: values[:, at] for metric, values in only(names, per_class).items()}
            for at, name in enumerate(self._classes)
        }
        return Values(only(names, metrics), classes)

    def basis(self, units: Integers) -> Basis:
        log_losses, squared_errors = self._terms
        size = EffectiveSize(squared_errors, self._outcome.weights, units)
        classes = [
            class_sizes(size, self._truth == at, self._decided == at, scores)
            for at, scores in enumerate(self._predictions.scores.T)
        ]
        sizes = {
            name: size_of_mean(its[name] for its in classes)
            for name in ("precision", "recall", "f1", *RANKED)
        }
        sizes["balanced_accuracy"] = sizes["mcc"] = sizes["recall"]
        sizes |= dict.fromkeys(["accuracy", "brier_score"], size.of_all())
        parts = {name: Basis(its) for name, its in zip(self._classes, classes, strict=True)}
        losses = {"log_loss": Loss.mean_of(log_losses, self._outcome.effective_weights, units)}
        return Basis(sizes, losses, unseen_log_loss(sizes["accuracy"]), parts)

    def confusion(self) -> dict[str, Any]:
        """Return the matrix, with a row per true class and a column per decided class."""
        size = len(self._classes)
        cells = np.bincount(self._truth * size + self._decided, minlength=size * size)
        return {"classes": list(self._classes), "matrix": cells.reshape(size, size).tolist()}

    def curves(self) -> dict[str, Any]:
        values, scores = self._predictions.values, self._predictions.scores
        weights = self._outcome.weights
        return {
            **calibration_curves(self._decided == self._truth, values.max(axis=1), weights),
            "classes": {
                name: ranked_curves(self._truth == at, scores[:, at], weights, _POINTS_PER_CLASS)
                for at, name in enumerate(self._classes)
            },
        }

    def traces(self) -> dict[str, Trace]:
        confidence = self._predictions.values.max(axis=1)
        return {"calibration": SmoothCalibration(self._decided == self._truth, confidence)}

    def _by_class(self, classes: Integers, counts: Floats) -> Floats:
        return np.array([np.bincount(classes, row, len(self._classes)) for row in counts])

    @cached_property
    def _rankings(self) -> list[Ranking]:
        return [Ranking(self._truth == at, s) for at, s in enumerate(self._predictions.scores.T)]


def _others(totals: Floats) -> Floats:
    """Return the weight of all other classes. With one class it is exactly 0, despite rounding."""
    return np.asarray(totals.sum(axis=1, keepdims=True) - totals)
