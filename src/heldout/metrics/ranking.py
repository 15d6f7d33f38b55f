"""AUC and average precision from sorted scores. Tied scores are one operating point."""

from functools import cached_property

import numpy as np

from heldout.arrays import Floats, Integers, Mask
from heldout.metrics.values import is_point, ratio

RANKED = {"roc_auc", "average_precision"}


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

    def measure(self, counts: Floats) -> dict[str, Floats]:
        if is_point(counts):
            # With each sample counted once, it doesn't matter which stands where.
            positives, negatives = (np.arange(size + 1.0)[None] for size in self._sizes)
        else:
            positives, negatives = (
                _running_sums(counts.take(r, axis=1)) for r in self._ranked_rows
            )
        tp = positives.take(self._positives_through, axis=1)
        fp = negatives.take(self._negatives_through, axis=1)
        gained = np.diff(tp, axis=1, prepend=0.0)

        pairs = positives[:, -1] * negatives[:, -1]
        # A tied pair counts as half a misordered one.
        misordered = np.vecdot(gained, fp + negatives.take(self._negatives_before, axis=1)) / 2
        precision_sum = np.vecdot(gained, tp / np.maximum(tp + fp, 1))
        return {
            "roc_auc": ratio(pairs - misordered, pairs),
            "average_precision": ratio(precision_sum, positives[:, -1] * (pairs > 0)),
        }

    @cached_property
    def _ranked_rows(self) -> tuple[Integers, Integers]:
        order = np.argsort(-self._scores)
        hits = self._is_positive[order]
        return order[hits], order[~hits]


def _running_sums(counts: Floats) -> Floats:
    sums = np.zeros((len(counts), counts.shape[1] + 1))
    sums[:, 1:] = counts.astype(np.int64).cumsum(axis=1)  # Floats add up five times slower.
    return sums
