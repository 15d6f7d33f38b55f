"""How many independent samples a bounded score rests on.

One more mistake moves a score by about its range over that size. An infinite size marks a score
that no sample can move, such as the AUC of a constant.
"""

import math
from collections.abc import Iterable

import numpy as np

from heldout.arrays import Floats, Integers, Mask

FEW_EQUAL_UNITS = 20


class EffectiveSize:
    """Counts rows, and discounts them by how much the errors within a unit resemble each other.

    The errors are continuous, so they show that resemblance even if no decision is wrong.
    """

    def __init__(self, errors: Floats, units: Integers) -> None:
        self._units = units
        self._is_independent = units.max() + 1 == len(units)
        self._ranks = np.zeros(len(units)) if self._is_independent else _ranks(errors)

    def of(self, rows: Mask) -> float:
        count = int(rows.sum())
        if self._is_independent or not count:
            return count
        units, centred = self._units[rows], self._ranks[rows] - self._ranks[rows].mean()
        fewest = kish_count(units)
        if fewest == 1 or not centred.any():
            return fewest
        totals = np.bincount(units, centred)
        design_effect = (totals @ totals) / (1 - 1 / fewest) / (count * centred.var(ddof=1))
        return max(fewest, count / max(float(design_effect), 1))

    def of_all(self) -> float:
        return self.of(np.ones(len(self._units), bool))


def kish_count(units: Integers) -> float:
    """Return how many equal units these are worth, if each unit's rows are copies."""
    sizes = np.bincount(units)
    return len(units) ** 2 / float(sizes @ sizes)


def size_of_mean(sizes: Iterable[float]) -> float:
    """Return the size of a mean over classes or targets. Those without samples don't count."""
    steps = [1 / size for size in sizes if size]
    if not any(steps):
        return math.inf if steps else 0
    return len(steps) / math.hypot(*steps)


def class_sizes(
    size: EffectiveSize, truth: Mask, decided: Mask, scores: Floats
) -> dict[str, float]:
    """Return the sizes for one class against the rest."""
    positives, negatives = size.of(truth), size.of(~truth)
    said_yes, said_no = size.of(decided), size.of(~decided)
    both = size_of_mean([positives, negatives])
    is_constant = bool(positives and negatives and (scores == scores[0]).all())
    return {
        "roc_auc": (math.inf if is_constant else both) if positives and negatives else 0,
        "average_precision": positives,
        "balanced_accuracy": math.inf if is_constant and not (said_yes and said_no) else both,
        "precision": said_yes,
        "recall": positives,
        "specificity": negatives,
        "npv": said_no,
        "f1": size.of(truth | decided),
        "mcc": both,
    }


def unseen_log_loss(size: float) -> dict[str, float]:
    """By the rule of three, a set can lack 3 mistakes that it was due. Each costs about 1."""
    return {"log_loss": 3 / size}


def _ranks(values: Floats) -> Floats:
    """Equal values share their mean rank. Importing scipy.stats for this takes half a second."""
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[levels])
