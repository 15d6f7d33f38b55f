"""selection.json: the frozen choices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import log_expit

from heldout.config.select import CalibrationMethod
from heldout.core.arrays import Floats
from heldout.core.links import squeezed
from heldout.core.predictions import Predictions
from heldout.core.task import Task, Threshold
from heldout.ensemble.conformal import Conformal
from heldout.ensemble.grid import Grid
from heldout.metrics.scores import spread
from heldout.storage.records import Record, Stored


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
        return Predictions.from_outputs(predictions.task, logits)


class Choices(Stored):
    """What scoring needs from validation: of one split, or pooled over all of them."""

    metric: str
    best_model: str
    scores: dict[str, float | None]
    """Each model's `metric`, for the ensemble of its members."""
    outside: list[str] = []
    """The models that are in no average, and can't be `best_model`."""
    threshold: Threshold
    conformal: Conformal | None = None
    baseline: list[float]
    """The prediction that ignores the features: the training prior or mean."""
    winners: dict[str, str] = {}
    """Each grid's winning candidate. Pooled: only where all splits agree."""
    evidence: dict[str, Any]

    @property
    def is_threshold_fitted(self) -> bool:
        return bool(self.evidence.get("threshold", {}).get("rule", "given") != "given")

    def winner_of(self, model: str) -> str:
        """Return the name under which a model's members trained."""
        return self.winners.get(model, model)

    def baseline_for(self, task: Task, samples: int) -> Predictions:
        return Predictions(task, np.tile(self.baseline, (samples, 1)))


class Selection(Choices):
    weights: dict[str, float]
    calibration: Calibration
    grids: dict[str, Grid] = {}
    warnings: list[str] = []


def mean_scores(selections: Sequence[Choices]) -> dict[str, float | None]:
    """Return each model's validation score, averaged over the splits."""
    return {name: spread([s.scores[name] for s in selections])[0] for name in selections[0].scores}
