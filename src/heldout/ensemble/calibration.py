"""Temperature and Platt scaling. Both keep the order of a binary task's scores."""

from dataclasses import replace

import numpy as np
from scipy.special import log_expit, softmax

from heldout.config.select import CalibrationMethod
from heldout.core.arrays import Floats
from heldout.core.links import squeezed
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.metrics.calibration import MAX_SLOPE, MIN_SLOPE, root_of
from heldout.storage.records import Record


class Calibration(Record):
    """Log-odds become `intercept + slope * log_odds`. A temperature is 1 / slope."""

    method: CalibrationMethod = "none"
    slope: float = 1.0
    intercept: float = 0.0
    temperature: float | None = None
    limit: float | None = None
    """Set if a validation probability was 0 or 1, which no slope could move: the largest finite
    log-odds. Those past it are first squeezed to within 1 of it."""

    targets: dict[str, "Calibration"] = {}
    """With several targets, these stand in place of the numbers above."""

    def logits(self, predictions: Predictions) -> Floats:
        """Return what the slope multiplies, both in the fit and afterwards."""
        log_odds = predictions.linked()
        if self.limit is not None:
            log_odds = squeezed(log_odds, self.limit)
        return log_expit(log_odds) if predictions.task.has_an_output_per_class else log_odds

    def apply(self, predictions: Predictions) -> Predictions:
        if self.method == "none":
            return predictions
        if self.targets:
            parts = [
                self.targets[name].apply(predictions.of_output(at, task))
                for at, (name, task) in enumerate(predictions.task.targets.items())
            ]
            values = np.hstack([part.values for part in parts])
            return Predictions(predictions.task, values, np.hstack([p.linked() for p in parts]))
        logits = self.intercept + self.slope * self.logits(predictions)
        link, before = predictions.task.link, predictions.linked()[:, 0]
        earlier = {  # A row's hazard changes by one factor at all times.
            time: link.predict(link.outputs(risks) - before + logits[:, 0])[0]
            for time, risks in predictions.earlier.items()
        }
        return replace(Predictions.from_outputs(predictions.task, logits), earlier=earlier)


def fit_calibration(
    method: CalibrationMethod, outcome: Outcome, predictions: Predictions
) -> Calibration:
    if method == "none":
        return Calibration()
    if predictions.task.targets:
        targets = {
            name: fit_calibration(method if len(np.unique(y.values)) > 1 else "none", y, its)
            for name, _, y, its in predictions.of_targets(outcome)
        }
        return Calibration(method=method, targets=targets)
    sizes = np.abs(predictions.linked())
    limit = sizes[np.isfinite(sizes)].max(initial=0) if np.isinf(sizes).any() else None
    logits = Calibration(limit=limit).logits(predictions)
    if method == "platt":
        slope, intercept = predictions.task.line(outcome, logits[:, 0])
        return Calibration(method=method, slope=slope, intercept=intercept, limit=limit)
    if not predictions.task.has_an_output_per_class:
        logits = np.column_stack([np.zeros(len(outcome)), logits])
    slope = _inverse_temperature(outcome.values, logits, outcome.scaled_weights)
    return Calibration(method=method, slope=slope, temperature=1 / slope, limit=limit)


def _inverse_temperature(labels: Floats, logits: Floats, weights: Floats) -> float:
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
        return float(weights @ (expected - of_truth))

    return root_of(derivative, MIN_SLOPE, MAX_SLOPE)
