"""Curves for figures, thinned to a size that doesn't grow with the samples."""

from typing import Any

import numpy as np

from heldout.arrays import Floats, Mask
from heldout.metrics.confusion import OperatingPoints
from heldout.metrics.reliability import bins_of
from heldout.predictions.values import Predictions

MAX_POINTS = 200
_MAX_POINTS_PER_CLASS = 50

Curve = dict[str, list[float]]


def curves_of(labels: Floats, predictions: Predictions) -> dict[str, Any]:
    if predictions.task.targets:
        parts = predictions.of_targets(labels)
        return {"targets": {name: curves_of(y, its) for name, _, y, its in parts if len(y)}}
    values, scores = predictions.values, predictions.scores
    match predictions.task.kind:
        case "binary":
            return {
                **_ranked(labels == 1, scores[:, 0], MAX_POINTS),
                "reliability": _reliability(labels == 1, values[:, 0]),
                "net_benefit": _net_benefit(labels == 1, values[:, 0]),
            }
        case "multiclass":
            return {
                "reliability": _reliability(values.argmax(axis=1) == labels, values.max(axis=1)),
                "classes": {
                    name: _ranked(labels == at, scores[:, at], _MAX_POINTS_PER_CLASS)
                    for at, name in enumerate(predictions.task.classes)
                },
            }
        case "regression":
            order = np.lexsort([labels, values[:, 0]])
            shown = order[np.unique(np.linspace(0, len(order) - 1, MAX_POINTS).astype(int))]
            return {"scatter": _curve(predicted=values[shown, 0], observed=labels[shown])}


def _ranked(is_positive: Mask, scores: Floats, max_points: int) -> dict[str, Curve]:
    if is_positive.all() or not is_positive.any():
        return {}
    points = OperatingPoints.of(is_positive, scores)
    tpr, fpr = points.tp / points.tp[-1], points.fp / points.fp[-1]
    kept = np.arange(len(tpr))
    if len(kept) >= max_points:
        # Evenly along the ROC curve, so that its steep start keeps its detail.
        kept = np.unique(np.searchsorted(tpr + fpr, np.linspace(0, 2, max_points - 1)))
    precision = points.tp / (points.tp + points.fp)
    return {
        "roc": _curve(fpr=np.append(0.0, fpr[kept]), tpr=np.append(0.0, tpr[kept])),
        "precision_recall": _curve(recall=tpr[kept], precision=precision[kept]),
    }


def _reliability(hits: Mask, probabilities: Floats) -> Curve:
    _, bins, samples = np.unique(bins_of(probabilities), return_inverse=True, return_counts=True)
    return _curve(
        predicted=np.bincount(bins, probabilities) / samples,
        observed=np.bincount(bins, hits) / samples,
        samples=samples,
    )


def _net_benefit(is_positive: Mask, probabilities: Floats) -> Curve:
    """True positives per sample, less false ones weighted by the odds of the threshold."""
    thresholds = np.arange(1, 100) / 100
    odds, share = thresholds / (1 - thresholds), is_positive.mean()
    tp, fp = (
        side.sum() - np.searchsorted(np.sort(probabilities[side]), thresholds)
        for side in (is_positive, ~is_positive)
    )
    return _curve(
        threshold=thresholds,
        model=(tp - fp * odds) / len(probabilities),
        treat_all=share - (1 - share) * odds,
    )


def _curve(**columns: np.ndarray) -> Curve:
    return {name: values.tolist() for name, values in columns.items()}
