"""Curves for figures, thinned to a size that doesn't grow with the samples."""

from typing import Any

import numpy as np

from heldout.arrays import Floats, Mask
from heldout.metrics.confusion import OperatingPoints
from heldout.metrics.reliability import bins_of
from heldout.metrics.traces import SmoothCalibration, Trace
from heldout.predictions.values import Predictions

MAX_POINTS = 200
_HISTOGRAM_BARS = 40

Curve = dict[str, list[float]]


def curves_of(labels: Floats, predictions: Predictions) -> dict[str, Any]:
    if predictions.task.targets:
        parts = predictions.of_targets(labels)
        return {"targets": {name: curves_of(y, its) for name, _, y, its in parts if len(y)}}
    return predictions.task.curves(labels, predictions)


def ranked_curves(is_positive: Mask, scores: Floats, max_points: int) -> dict[str, Curve]:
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
        "roc": curve(fpr=np.append(0.0, fpr[kept]), tpr=np.append(0.0, tpr[kept])),
        "precision_recall": curve(recall=tpr[kept], precision=precision[kept]),
    }


def reliability_curve(hits: Mask, probabilities: Floats) -> Curve:
    _, bins, samples = np.unique(bins_of(probabilities), return_inverse=True, return_counts=True)
    return curve(
        predicted=np.bincount(bins, probabilities) / samples,
        observed=np.bincount(bins, hits) / samples,
        samples=samples,
    )


def calibration_curves(hits: Mask, probabilities: Floats) -> dict[str, Curve]:
    """Return the bins, the smooth curve, and a histogram of the probabilities by outcome."""
    smooth = SmoothCalibration(hits, probabilities)
    edges = np.linspace(0, min(1.0, 1.05 * probabilities.max()) or 1.0, _HISTOGRAM_BARS + 1)
    without, with_it = (np.histogram(probabilities[rows], edges)[0] for rows in (~hits, hits))
    return {
        "reliability": reliability_curve(hits, probabilities),
        "calibration": curve(predicted=smooth.x, observed=traced(smooth, len(hits))),
        "risks": curve(edges=edges, negative=without, positive=with_it),
    }


def traced(trace: Trace, samples: int) -> Floats:
    return np.asarray(trace.measure(np.ones((1, samples)))[0])


def curve(**columns: np.ndarray) -> Curve:
    return {name: values.tolist() for name, values in columns.items()}
