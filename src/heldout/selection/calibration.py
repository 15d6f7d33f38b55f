"""Temperature and Platt scaling. Both keep the order of a binary task's scores."""

import numpy as np

from heldout.arrays import Floats
from heldout.config.select import CalibrationMethod
from heldout.log_odds import LARGEST_LOG_ODDS, log_sigmoid, log_softmax
from heldout.logistic import fit_line
from heldout.predictions import Predictions
from heldout.selection.record import Calibration

MIN_SLOPE, MAX_SLOPE = 0.01, 20.0


def fit_calibration(
    method: CalibrationMethod, labels: Floats, predictions: Predictions
) -> Calibration:
    if method == "none":
        return Calibration()
    log_odds = predictions.as_log_odds()
    # Only infinite log-odds are pulled in: the fit must see how far out the others are.
    log_odds = np.nan_to_num(log_odds, posinf=LARGEST_LOG_ODDS, neginf=-LARGEST_LOG_ODDS)
    if method == "platt":
        return _platt(labels, log_odds[:, 0])
    if predictions.task.kind == "binary":
        return _temperature(labels, np.column_stack([np.zeros(len(labels)), log_odds]))
    return _temperature(labels, log_sigmoid(log_odds))


def _platt(labels: Floats, log_odds: Floats) -> Calibration:
    # Platt's targets stop just short of 0 and 1, so separable data has a finite fit too.
    positives, negatives = labels.sum(), len(labels) - labels.sum()
    targets = np.where(labels == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    once = np.ones((1, len(labels)))
    _, slopes = fit_line(log_odds, targets, once, (0.0, 0.0))
    is_fitted = np.ptp(log_odds) > 0 and np.isfinite(slopes[0])
    slope = float(slopes[0].clip(MIN_SLOPE, MAX_SLOPE)) if is_fitted else 1.0
    start = -slope * float(np.median(log_odds)), slope
    intercepts, _ = fit_line(log_odds, targets, once, start, fit_slope=False)
    return Calibration(method="platt", slope=slope, intercept=intercepts[0])


def _temperature(labels: Floats, logits: Floats) -> Calibration:
    samples, classes = logits.shape
    of_truth = logits[np.arange(samples), labels.astype(np.intp)]
    if (of_truth >= logits.max(axis=1)).all():
        # Without an error, the loss falls for ever as the temperature does. Laplace's rule of
        # succession gives every class one imagined sample.
        of_truth = (samples * of_truth + logits.sum(axis=1)) / (samples + classes)

    # The loss is convex in the slope, so bisection finds where its derivative changes sign.
    low, high = MIN_SLOPE, MAX_SLOPE
    for _ in range(40):
        slope = (low * high) ** 0.5
        expected = np.vecdot(np.exp(log_softmax(slope * logits)), logits)
        low, high = (low, slope) if expected.sum() > of_truth.sum() else (slope, high)
    return Calibration(method="temperature", slope=slope, temperature=1 / slope)
