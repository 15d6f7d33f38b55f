"""The metrics and curves of a binary task."""

import math
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from heldout.core.added_metrics import COST, OF_THE_TOP, Added, Cut
from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.links import SMALLEST_PROBABILITY
from heldout.core.outcome import Outcome, weighted_quantiles
from heldout.core.scoring import Curve, Predicted, Scorer, Trace, Values, is_point, only, ratio
from heldout.metrics.bootstrap import Loss
from heldout.metrics.calibration import Recalibration, expected_calibration_error
from heldout.metrics.classification import RANKED, Cuts, Ranking, decision_metrics
from heldout.metrics.curves import (
    MAX_POINTS,
    NetBenefit,
    Roc,
    SmoothCalibration,
    benefit_of_one_row,
    benefits,
    calibration_curves,
    curve,
    ranked_curves,
    traced,
)
from heldout.metrics.intervals import Basis
from heldout.metrics.wilson import EffectiveSize, class_sizes, unseen_log_loss

_BLOCK = 2**14  # Its terms stay in the processor's cache.


class BinaryScorer(Scorer):
    def __init__(
        self, outcome: Outcome, predictions: Predicted, threshold: float | Floats, added: Added
    ) -> None:
        self._added = added
        self._outcome, self._predictions = outcome, predictions
        self._is_positive = outcome.values == 1
        self._probabilities = predictions.values[:, 0]
        self._thresholds = np.broadcast_to(threshold, len(outcome))

    def measure(self, counts: Floats, names: Collection[str]) -> Values:
        sums = self._totals[:, None] if is_point(counts) else self._all_terms @ counts.T
        tn, fp, fn, tp, log_losses, squared_errors = sums
        total = tn + fp + fn + tp
        metrics = decision_metrics(tn, fp, fn, tp)
        metrics |= {"log_loss": log_losses / total, "brier_score": squared_errors / total}
        if not RANKED.isdisjoint(names):
            metrics |= self._ranking.measure(counts, are_whole=self._outcome.counts_rows)
        if cuts := list(filter(None, map(Cut.named, names))):
            metrics |= self._cuts.measure(counts, cuts)
        if costs := self._added.costs:
            metrics[COST] = (costs[0] * fp + costs[1] * fn) / total
        if "ece" in names:
            metrics["ece"] = expected_calibration_error(
                self._is_positive, self._probabilities, counts
            )
        if "observed_expected" in names:
            metrics["observed_expected"] = ratio(tp + fn, counts @ self._probabilities)
        if "net_benefit" in names:
            truth = self._is_positive
            gained = benefits(truth, ~truth, self._probabilities, self._thresholds)
            metrics["net_benefit"] = counts @ gained / total
        if "calibration_slope" in names or "calibration_intercept" in names:
            metrics |= self._recalibration.measure(counts)
        return Values(only(names, metrics))

    def basis(self, units: Integers) -> Basis:
        _, fp, _, tp, log_losses, squared_errors = self._all_terms
        weights, scores = self._outcome.effective_weights, self._predictions.scores[:, 0]
        size = EffectiveSize(squared_errors, weights, units)
        sizes = class_sizes(size, self._is_positive, fp + tp > 0, scores)
        sizes |= dict.fromkeys(["accuracy", "brier_score"], size.of_all())
        sizes |= {COST: sizes["accuracy"]} if self._added.costs else {}
        for cut in filter(None, map(Cut.named, self._added.cuts)):
            # A top share without a mistake has no spread, so allow for a few that it was due.
            of_positives = sizes["recall"] / (2.5 if cut.measure in OF_THE_TOP else 1)
            of_positives = of_positives if sizes["roc_auc"] < math.inf else math.inf
            top = scores >= weighted_quantiles(scores, weights, 1 - cut.share)
            sizes[cut.name] = size.of(top) if cut.measure == "precision" else of_positives
        losses = {"log_loss": Loss.mean_of(log_losses, weights, units)}
        unseen = {"net_benefit": 2 * benefit_of_one_row(self._thresholds, sizes["accuracy"])}
        return Basis(sizes, losses, unseen | unseen_log_loss(sizes["accuracy"]))

    def confusion(self) -> dict[str, int]:
        cells = self._totals[:4].astype(int).tolist()
        return dict(zip(("tn", "fp", "fn", "tp"), cells, strict=True))

    def curves(self) -> dict[str, Any]:
        truth, weights = self._is_positive, self._outcome.weights
        return {
            **ranked_curves(truth, self._predictions.scores[:, 0], weights, MAX_POINTS),
            **calibration_curves(truth, self._probabilities, weights),
            "net_benefit": _net_benefit(truth, self._probabilities, weights),
        }

    def traces(self) -> dict[str, Trace]:
        return {
            "roc": Roc(self._is_positive, self._predictions.scores[:, 0]),
            "calibration": SmoothCalibration(self._is_positive, self._probabilities),
            "net_benefit": NetBenefit(self._is_positive, self._probabilities),
        }

    def _terms(self, rows: slice) -> list[np.ndarray]:
        """Return whatever is a sum over samples: the four cells, and the two losses."""
        truth, p = self._is_positive[rows], self._probabilities[rows]
        decided = p >= self._thresholds[rows]
        of_truth = np.where(truth, p, 1 - p).clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
        cells = [~truth & ~decided, ~truth & decided, truth & ~decided, truth & decided]
        return [*cells, -np.log(of_truth), (p - truth) ** 2]

    @cached_property
    def _all_terms(self) -> Floats:
        return np.stack(self._terms(slice(None)))

    @cached_property
    def _totals(self) -> Floats:
        totals = np.zeros(6)
        for start in range(0, len(self._is_positive), _BLOCK):
            *cells, log_losses, squared_errors = self._terms(slice(start, start + _BLOCK))
            totals += [*map(np.count_nonzero, cells), log_losses.sum(), squared_errors.sum()]
        return totals

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking(self._is_positive, self._predictions.scores[:, 0])

    @cached_property
    def _cuts(self) -> Cuts:
        return Cuts(self._is_positive, self._predictions.scores[:, 0])

    @cached_property
    def _recalibration(self) -> Recalibration:
        log_odds = self._predictions.linked()[:, 0]
        return Recalibration(self._is_positive, log_odds)


def _net_benefit(is_positive: Mask, probabilities: Floats, weights: Floats) -> Curve:
    trace, share = NetBenefit(is_positive, probabilities), np.average(is_positive, weights=weights)
    return curve(
        threshold=trace.x,
        model=traced(trace, weights),
        treat_all=share - (1 - share) * trace.x / (1 - trace.x),
    )
