"""Metrics of a decision: everything that follows from four counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heldout.arrays import Floats, Mask
from heldout.metrics.values import mean_where, ratio

# Reported as 0 where they would divide by zero, as is the custom.
ZERO_IF_EMPTY = {
    "precision": "no sample is predicted positive",
    "recall": "no label is positive",
    "f1": "no label or prediction is positive",
    "specificity": "no label is negative",
    "npv": "no sample is predicted negative",
    "mcc": "the labels or the predictions have one class",
}


def decision_metrics(tn: Floats, fp: Floats, fn: Floats, tp: Floats) -> dict[str, Floats]:
    recall, specificity = ratio(tp, tp + fn), ratio(tn, tn + fp)
    rates = np.stack([recall, specificity], axis=-1)
    return {
        "accuracy": (tp + tn) / (tp + tn + fp + fn),
        "balanced_accuracy": mean_where(rates, ~np.isnan(rates)),
        "precision": ratio(tp, tp + fp),
        "recall": recall,
        "specificity": specificity,
        "npv": ratio(tn, tn + fn),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "mcc": ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
    }


@dataclass(frozen=True)
class OperatingPoints:
    """The counts at each distinct score, from the highest, if it were the threshold."""

    thresholds: Floats
    tp: Floats
    fp: Floats

    @classmethod
    def of(cls, is_positive: Mask, scores: Floats) -> Self:
        order = np.argsort(-scores)
        ranked = scores[order]
        ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
        tp = is_positive[order].cumsum(dtype=np.float64)[ends]
        return cls(ranked[ends], tp, ends + 1 - tp)

    def metrics(self) -> dict[str, Floats]:
        return decision_metrics(self.fp[-1] - self.fp, self.fp, self.tp[-1] - self.tp, self.tp)
