"""AUC and average precision from one sort. Tied scores are one operating point."""

import numpy as np

from heldout.arrays import Floats, Mask
from heldout.metrics.values import ratio

RANKED = {"roc_auc", "average_precision"}


class Ranking:
    def __init__(self, is_positive: Mask, scores: Floats) -> None:
        order = np.argsort(-scores)
        ranked, hits = scores[order], is_positive[order]
        self._positives, self._negatives = order[hits], order[~hits]

        # Only runs of equal scores that hold a positive move either metric.
        edges = np.flatnonzero(np.concatenate([[True], ranked[1:] != ranked[:-1], [True]]))
        positives_above = np.concatenate([[0], hits.cumsum()])[edges]
        negatives_above = edges - positives_above
        runs = np.flatnonzero(np.diff(positives_above))
        self._positives_through = positives_above[runs + 1]
        self._negatives_before = negatives_above[runs]
        self._negatives_through = negatives_above[runs + 1]

    def measure(self, counts: Floats) -> dict[str, Floats]:
        positives = _running_sums(counts.take(self._positives, axis=1))
        negatives = _running_sums(counts.take(self._negatives, axis=1))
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


def _running_sums(counts: Floats) -> Floats:
    sums = np.zeros((len(counts), counts.shape[1] + 1))
    np.cumsum(counts, axis=1, out=sums[:, 1:])
    return sums
