"""What is measured of a class: the metrics of a decision, those of a ranking, and DeLong's test."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from heldout.core.added_metrics import Cut
from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.scoring import is_point, mean_where, ratio
from heldout.metrics.bootstrap import LEVEL, Interval

# Reported as 0 where they would divide by zero, as is the custom.
ZERO_IF_EMPTY = {
    "precision": "no sample is predicted positive",
    "recall": "no label is positive",
    "f1": "no label or prediction is positive",
    "specificity": "no label is negative",
    "npv": "no sample is predicted negative",
    "mcc": "the labels or the predictions have one class",
}
RANKED = {"roc_auc", "average_precision"}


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
    def of(cls, is_positive: Mask, scores: Floats, weights: Floats) -> Self:
        order = np.argsort(-scores)
        ranked, hits, weights = scores[order], is_positive[order], weights[order]
        ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
        return cls(ranked[ends], (weights * hits).cumsum()[ends], (weights * ~hits).cumsum()[ends])

    def metrics(self) -> dict[str, Floats]:
        return decision_metrics(self.fp[-1] - self.fp, self.fp, self.tp[-1] - self.tp, self.tp)


class Ranking:
    def __init__(self, is_positive: Mask, scores: Floats) -> None:
        self._is_positive, self._scores = is_positive, scores
        positives, negatives = (np.sort(-scores.compress(of)) for of in (is_positive, ~is_positive))
        self._sizes = len(positives), len(negatives)

        # Only the scores that a positive has move either metric.
        is_last = np.append(positives[1:] != positives[:-1], True)[: len(positives)]
        self._positives_through = np.flatnonzero(is_last) + 1
        distinct = positives[is_last]
        self._negatives_before = negatives.searchsorted(distinct)
        self._negatives_through = self._negatives_before.copy()
        if len(negatives):
            tied = negatives.take(self._negatives_before, mode="clip") == distinct
            self._negatives_through[tied] = negatives.searchsorted(distinct[tied], "right")

    def measure(self, counts: Floats, *, are_whole: bool) -> dict[str, Floats]:
        if is_point(counts):
            # With each sample counted once, it doesn't matter which stands where.
            positives, negatives = (np.arange(size + 1.0)[None] for size in self._sizes)
        else:
            positives, negatives = (
                _running_sums(counts.take(r, axis=1), are_whole) for r in self._ranked_rows
            )
        tp = positives.take(self._positives_through, axis=1)
        fp = negatives.take(self._negatives_through, axis=1)
        gained = np.diff(tp, axis=1, prepend=0.0)

        pairs = positives[:, -1] * negatives[:, -1]
        # A tied pair counts as half a misordered one.
        misordered = np.vecdot(gained, fp + negatives.take(self._negatives_before, axis=1)) / 2
        precision_sum = np.vecdot(gained, tp / np.maximum(tp + fp, 1e-300))
        return {
            "roc_auc": ratio(pairs - misordered, pairs),
            "average_precision": ratio(precision_sum, positives[:, -1] * (pairs > 0)),
        }

    @cached_property
    def _ranked_rows(self) -> tuple[Integers, Integers]:
        order = np.argsort(-self._scores)
        hits = self._is_positive[order]
        return order[hits], order[~hits]


def _running_sums(counts: Floats, are_whole: bool) -> Floats:
    sums = np.zeros((len(counts), counts.shape[1] + 1))
    # Floats add up five times slower.
    sums[:, 1:] = (counts.astype(np.int64) if are_whole else counts).cumsum(axis=1)
    return sums


class Cuts:
    """Metrics at a point of the ranking. No threshold is frozen: each resample finds its own."""

    def __init__(self, is_positive: Mask, scores: Floats) -> None:
        self._order = np.argsort(-scores)
        self._hits, ranked = is_positive[self._order], scores[self._order]
        self._ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))

    def measure(self, counts: Floats, cuts: Sequence[Cut]) -> dict[str, Floats]:
        ranked = counts.take(self._order, axis=1)
        tp, fp = (
            np.pad((ranked * side).cumsum(axis=1).take(self._ends, axis=1), [(0, 0), (1, 0)])
            for side in (self._hits, ~self._hits)
        )
        positives, negatives, rows, found = tp[:, -1], fp[:, -1], tp + fp, {}
        for cut in cuts:
            if cut.measure == "sensitivity":
                is_met = fp <= negatives[:, None] * (1 - cut.share + 1e-12)
                found[cut.name] = ratio((tp * is_met).max(axis=1), positives * (negatives > 0))
                continue
            # The rows that are tied at the cut, or that lie across it, count in proportion.
            taken = cut.share * rows[:, -1]
            hits = np.array(list(map(np.interp, taken, rows, tp)))
            base = {"precision": taken, "recall": positives, "lift": cut.share * positives}
            found[cut.name] = ratio(hits, base[cut.measure])
        return found


@dataclass(frozen=True)
class DeLong:
    difference: float
    """The first AUC less the second."""
    interval: Interval
    standard_error: float
    z: float
    p_value: float
    """Two-sided. With a standard error of 0, it is 1 for equal AUCs and NaN otherwise."""


def delong(is_positive: Mask, first: Floats, second: Floats) -> DeLong:
    """Compare two scores. Each class has at least two samples."""
    gaps = [
        _share_below(first[side], first[~side]) - _share_below(second[side], second[~side])
        for side in (is_positive, ~is_positive)
    ]
    difference = float(gaps[0].mean())
    error = math.sqrt(sum(gap.var(ddof=1) / len(gap) for gap in gaps))
    z = difference / error if error > 1e-15 else math.nan if abs(difference) > 1e-15 else 0.0
    margin = float(ndtri((1 + LEVEL) / 2)) * error
    # A constant has an AUC of exactly 0.5. Any other score can lie up to 0.5 from that.
    limit = sum(0.5 for scores in (first, second) if (scores != scores[0]).any())
    interval = max(difference - margin, -limit), min(difference + margin, limit)
    return DeLong(difference, interval, error, z, float(2 * ndtr(-abs(z))))


def _share_below(scores: Floats, others: Floats) -> Floats:
    """Return the share of `others` that each score beats, with ties as halves."""
    others = np.sort(others)
    ranks = np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")
    return ranks / (2 * len(others))
