"""Temperature and Platt scaling. Both keep the order of a binary task's scores."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from heldout.arrays import Floats
from heldout.config.select import CalibrationMethod
from heldout.metrics.logistic import fit_line
from heldout.predictions.values import Predictions
from heldout.selection.record import Calibration
from heldout.tasks.log_odds import LARGEST_LOG_ODDS, sigmoid

MIN_SLOPE, MAX_SLOPE = 0.01, 20.0


def fit_calibration(
    method: CalibrationMethod, labels: Floats, predictions: Predictions
) -> Calibration:
    if method == "none":
        return Calibration()
    if predictions.task.targets:
        targets = {
            name: fit_calibration(method if len(np.unique(y)) > 1 else "none", y, its)
            for name, _, y, its in predictions.of_targets(labels)
        }
        return Calibration(method=method, targets=targets)
    sizes = np.abs(predictions.as_log_odds())
    limit = sizes[np.isfinite(sizes)].max(initial=0) if np.isinf(sizes).any() else None
    logits = Calibration(limit=limit).logits(predictions)
    if method == "platt":
        slope, intercept = _platt(labels, logits[:, 0])
        return Calibration(method=method, slope=slope, intercept=intercept, limit=limit)
    if not predictions.task.has_an_output_per_class:
        logits = np.column_stack([np.zeros(len(labels)), logits])
    slope = _inverse_temperature(labels, logits)
    return Calibration(method=method, slope=slope, temperature=1 / slope, limit=limit)


def _platt(labels: Floats, log_odds: Floats) -> tuple[float, float]:
    # Platt's targets stop just short of 0 and 1, so separable data has a finite fit too.
    positives, negatives = labels.sum(), len(labels) - labels.sum()
    targets = np.where(labels == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    once = np.ones((1, len(labels)))
    _, slopes = fit_line(log_odds, targets, once, (0.0, 0.0))
    is_fitted = np.ptp(log_odds) > 0 and np.isfinite(slopes[0])
    slope = float(slopes[0].clip(MIN_SLOPE, MAX_SLOPE)) if is_fitted else 1.0

    # With the slope bounded, the best intercept is the one that gets the mean risk right.
    reach = slope * float(np.abs(log_odds).max()) + LARGEST_LOG_ODDS
    intercept = _root(
        lambda at: sigmoid(at + slope * log_odds).sum() - targets.sum(), -reach, reach
    )
    return slope, intercept


def _inverse_temperature(labels: Floats, logits: Floats) -> float:
    if not np.ptp(logits, axis=1).any():
        return 1.0  # Every temperature fits alike.
    samples, classes = logits.shape
    of_truth = logits[np.arange(samples), labels.astype(np.intp)]
    if (of_truth >= logits.max(axis=1)).all():
        # Without an error, the loss falls for ever as the temperature does. Laplace's rule of
        # succession gives every class one imagined sample.
        of_truth = (samples * of_truth + logits.sum(axis=1)) / (samples + classes)

    def derivative(slope: float) -> float:
        expected = np.vecdot(softmax(slope * logits, axis=1), logits)
        return float(expected.sum() - of_truth.sum())

    return _root(derivative, MIN_SLOPE, MAX_SLOPE)


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    """Find where a convex loss's derivative is 0, or else return the nearer bound."""
    from scipy.optimize import brentq  # Slow to import, and most studies don't calibrate.

    if rising(low) > 0 or rising(high) <= 0:
        return low if rising(low) > 0 else high
    return float(brentq(rising, low, high, xtol=1e-14, maxiter=1000))
