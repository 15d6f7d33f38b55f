"""The metrics of a binary task."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from heldout.arrays import Floats
from heldout.log_odds import SMALLEST_PROBABILITY
from heldout.metrics.confusion import decision_metrics
from heldout.metrics.ranking import RANKED, Ranking
from heldout.metrics.reliability import CALIBRATION, Recalibration, expected_calibration_error
from heldout.metrics.values import Values, only
from heldout.predictions import Predictions


class BinaryScorer:
    def __init__(self, labels: Floats, predictions: Predictions, threshold: float) -> None:
        self._predictions = predictions
        self._is_positive = truth = labels == 1
        self._probabilities = p = predictions.values[:, 0]
        decided = p >= threshold
        of_truth = np.where(truth, p, 1 - p).clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
        # Whatever is a sum over samples comes from one matrix product with the counts.
        cells = [~truth & ~decided, ~truth & decided, truth & ~decided, truth & decided]
        self._terms = np.stack([*cells, -np.log(of_truth), (p - labels) ** 2])

    def measure(self, counts: Floats, names: Collection[str]) -> Values:
        tn, fp, fn, tp, log_losses, squared_errors = self._terms @ counts.T
        total = tn + fp + fn + tp
        metrics = decision_metrics(tn, fp, fn, tp)
        metrics |= {"log_loss": log_losses / total, "brier_score": squared_errors / total}
        if not RANKED.isdisjoint(names):
            metrics |= self._ranking.measure(counts)
        if "ece" in names:
            metrics["ece"] = expected_calibration_error(
                self._is_positive, self._probabilities, counts
            )
        if any(name in names for name in CALIBRATION):
            metrics |= self._recalibration.measure(counts)
        return Values(only(names, metrics))

    def confusion(self) -> dict[str, int]:
        cells = self._terms[:4].sum(axis=1).astype(int).tolist()
        return dict(zip(("tn", "fp", "fn", "tp"), cells, strict=True))

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking(self._is_positive, self._predictions.scores[:, 0])

    @cached_property
    def _recalibration(self) -> Recalibration:
        log_odds = self._predictions.as_log_odds()[:, 0]
        return Recalibration(self._is_positive, self._probabilities, log_odds)
