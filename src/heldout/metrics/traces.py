"""Curves that can be traced again for any weights of the rows, and so get a band."""

from typing import Protocol

import numpy as np

from heldout.arrays import Floats, Integers, Mask
from heldout.metrics.values import ratio

_LEVELS = 1000
_POINTS = 60


class Trace(Protocol):
    x: Floats
    sizes: Floats | None
    """If its values are proportions: how many rows each rests on."""

    def measure(self, counts: Floats) -> Floats:
        """Return (resamples, len(x)) for counts of shape (resamples, samples)."""


class Roc:
    """The sensitivity at evenly spaced false positive rates."""

    def __init__(self, is_positive: Mask, scores: Floats) -> None:
        edges = np.unique(np.quantile(scores, np.linspace(0, 1, _LEVELS), method="nearest"))
        self._levels = len(edges) - np.searchsorted(edges, scores, side="right")
        self._is_positive = is_positive
        self.x = np.linspace(0, 1, 101)
        self.sizes: Floats | None = np.full(len(self.x), float(is_positive.sum()))

    def measure(self, counts: Floats) -> Floats:
        sums = (its.cumsum(axis=1) for its in _tally(self._levels, self._is_positive, counts))
        fprs, tprs = (np.pad(ratio(its, its[:, -1:]), [(0, 0), (1, 0)]) for its in sums)
        found = np.array([np.interp(self.x, *pair) for pair in zip(fprs, tprs, strict=True)])
        return np.where(np.isnan(fprs[:, -1:] + tprs[:, -1:]), np.nan, found)


class NetBenefit:
    """True positives per row, minus false ones weighted by the odds of the threshold."""

    def __init__(self, is_positive: Mask, probabilities: Floats) -> None:
        self.x = np.arange(1, 100) / 100
        self.sizes: Floats | None = None
        self._is_positive = is_positive
        self._reached = np.searchsorted(self.x, probabilities, side="right")

    def measure(self, counts: Floats) -> Floats:
        tallies = _tally(self._reached, self._is_positive, counts, len(self.x) + 1)
        fp, tp = (its[:, ::-1].cumsum(axis=1)[:, -2::-1] for its in tallies)
        return np.asarray((tp - fp * self.x / (1 - self.x)) / counts.sum(axis=1, keepdims=True))


class SmoothCalibration:
    """Lowess of the outcome on the predicted probability, without robustness steps.

    Each point is a local straight line, so a calibrated model's curve has no bias.
    """

    def __init__(self, hits: Mask, probabilities: Floats) -> None:
        ends = np.quantile(probabilities, [0.005, 0.995], method="nearest")
        self.x = np.unique(np.linspace(ends[0], ends[1], _POINTS))
        width = np.ptp(probabilities) or 1.0
        bins = ((probabilities - probabilities.min()) / width * _LEVELS).astype(np.intp)
        _, self._levels, rows = np.unique(bins, return_inverse=True, return_counts=True)
        self._hits = hits
        self._offsets = np.bincount(self._levels, probabilities) / rows - self.x[:, None]

        # Two thirds of the rows is the usual span. Many rows can show finer bends.
        neighbours = min(2 * len(hits) // 3, max(1000, len(hits) // 10))
        distances = np.abs(self._offsets)
        order = distances.argsort(axis=1)
        last = (rows[order].cumsum(axis=1) < neighbours).sum(axis=1, keepdims=True)
        reach = np.take_along_axis(distances, np.take_along_axis(order, last, 1), 1)
        reach = np.maximum(1.001 * reach, width / 50)  # Tied rows must keep some weight.
        self._kernel = (1 - (distances / reach).clip(max=1) ** 3) ** 3
        self.sizes: Floats | None = (self._kernel @ rows) ** 2 / (self._kernel**2 @ rows)

    def measure(self, counts: Floats) -> Floats:
        misses, hits = _tally(self._levels, self._hits, counts)
        kernel, offsets, rows = self._kernel, self._offsets, misses + hits
        x, xx, y, xy = (
            ratio(its @ (kernel * offsets**power).T, rows @ kernel.T)
            for its, power in ((rows, 1), (rows, 2), (hits, 0), (hits, 1))
        )
        slope = np.nan_to_num(ratio(xy - x * y, np.where(xx - x**2 > 1e-9 * xx, xx - x**2, 0)))
        return np.asarray((y - slope * x).clip(0, 1))


def _tally(levels: Integers, is_positive: Mask, counts: Floats, size: int = 0) -> Floats:
    """Return the weight of the negatives and of the positives, as (2, resamples, levels)."""
    size = size or int(levels.max()) + 1
    cells = levels + size * is_positive
    sums = np.array([np.bincount(cells, row, 2 * size) for row in counts], np.float64)
    return sums.reshape(len(counts), 2, size).swapaxes(0, 1)
