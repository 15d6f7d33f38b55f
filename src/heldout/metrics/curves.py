"""Curves for figures, and their pointwise 95% bands, with the trained models held fixed."""

from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.scoring import Curve, Trace, ratio
from heldout.metrics.bootstrap import Bootstrap, Interval
from heldout.metrics.calibration import bins_of
from heldout.metrics.classification import OperatingPoints
from heldout.metrics.targets import scorer_for
from heldout.metrics.wilson import EffectiveSize, Wilson

_LEVELS = 1000
_POINTS = 60
MAX_POINTS = 200
_HISTOGRAM_BARS = 40

MOST_RESAMPLES = 200
"""A band rests on a standard error, which needs far fewer than a percentile would."""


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


def benefits(cases: Mask, controls: Mask, risks: Floats, threshold: float | Floats) -> Floats:
    """Return what each row adds to the net benefit. At a threshold of 1, that is undefined."""
    odds = threshold / np.where(threshold < 1, 1 - threshold, np.nan)
    return np.asarray((risks >= threshold) * (cases - controls * odds))


def benefit_of_one_row(threshold: float | Floats, rows: float) -> float:
    """Return how far one more decision could move the net benefit of so many rows."""
    highest = float(np.max(threshold))
    return max(1, highest / (1 - highest or 1)) / max(rows, 1)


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


def curves_of(outcome: Outcome, predictions: Predictions) -> dict[str, Any]:
    return scorer_for(outcome, predictions, None).curves()


def ranked_curves(
    is_positive: Mask, scores: Floats, weights: Floats, max_points: int
) -> dict[str, Curve]:
    if is_positive.all() or not is_positive.any():
        return {}
    points = OperatingPoints.of(is_positive, scores, weights)
    tpr, fpr = points.tp / points.tp[-1], points.fp / points.fp[-1]
    kept = np.arange(len(tpr))
    if len(kept) >= max_points:
        # Evenly along the ROC curve, so that its steep start keeps its detail.
        kept = np.unique(np.searchsorted(tpr + fpr, np.linspace(0, 2, max_points - 1)))
    precision = points.tp / (points.tp + points.fp)
    return {
        "roc": curve(fpr=np.append(0.0, fpr[kept]), tpr=np.append(0.0, tpr[kept])),
        "precision_recall": curve(recall=tpr[kept], precision=precision[kept]),
    }


def reliability_curve(hits: Mask, probabilities: Floats, weights: Floats) -> Curve:
    _, bins, samples = np.unique(bins_of(probabilities), return_inverse=True, return_counts=True)
    totals = np.bincount(bins, weights)
    return curve(
        predicted=np.bincount(bins, weights * probabilities) / totals,
        observed=np.bincount(bins, weights * hits) / totals,
        samples=samples,
    )


def calibration_curves(hits: Mask, probabilities: Floats, weights: Floats) -> dict[str, Curve]:
    """Return the bins, the smooth curve, and a histogram of the rows' probabilities by outcome."""
    smooth = SmoothCalibration(hits, probabilities)
    edges = np.linspace(0, min(1.0, 1.05 * probabilities.max()) or 1.0, _HISTOGRAM_BARS + 1)
    without, with_it = (np.histogram(probabilities[rows], edges)[0] for rows in (~hits, hits))
    return {
        "reliability": reliability_curve(hits, probabilities, weights),
        "calibration": curve(predicted=smooth.x, observed=traced(smooth, weights)),
        "risks": curve(edges=edges, negative=without, positive=with_it),
    }


def traced(trace: Trace, weights: Floats) -> Floats:
    return np.asarray(trace.measure(weights[None])[0])


def curve(**columns: np.ndarray) -> Curve:
    return {name: values.tolist() for name, values in columns.items()}


def bands_of(outcome: Outcome, predictions: Predictions, bootstrap: Bootstrap) -> dict[str, Curve]:
    traces = scorer_for(outcome, predictions, None).traces()
    if not (traces and bootstrap.resamples and bootstrap.freedom):
        return {}
    bootstrap = replace(bootstrap, resamples=min(bootstrap.resamples, MOST_RESAMPLES))
    chunks: dict[str, list[Floats]] = {name: [] for name in traces}
    for counts in bootstrap.counts():
        for name, trace in traces.items():
            chunks[name].append(trace.measure(counts * outcome.weights))
    errors = np.square(predictions.task.errors(outcome, predictions.values)).sum(axis=1)
    worth = EffectiveSize(errors, outcome.weights, bootstrap.units).of_all() / len(errors)
    bands = {
        name: _band(its, outcome.weights, np.vstack(chunks[name]), bootstrap, worth)
        for name, its in traces.items()
    }
    if low := bands.get("roc", {}).get("low"):  # That curve never falls, and it ends at 1.
        low[:] = *accumulate(low[:-1], max), 1.0
    return bands


def _band(
    trace: Trace, weights: Floats, resampled: Floats, bootstrap: Bootstrap, worth: float
) -> Curve:
    """One row is `worth` that share of an independent one."""
    values = traced(trace, weights)

    def ends(at: int, error: float) -> Interval:
        if trace.sizes is None:
            return values[at] - bootstrap.critical * error, values[at] + bootstrap.critical * error
        size = trace.sizes[at] * worth
        return Wilson.of(values[at], (0, 1), error, size, bootstrap.freedom).interval()

    errors = enumerate(map(bootstrap.standard_error, resampled.T))
    known = {at: ends(at, error) for at, error in errors if error is not None}
    low, high = np.reshape(list(known.values()), (-1, 2)).T
    return curve(x=trace.x[list(known)], low=low, high=high)
