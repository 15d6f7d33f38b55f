"""How well probabilities agree with frequencies."""

import numpy as np

from heldout.arrays import Floats, Integers, Mask
from heldout.metrics.logistic import fit_line
from heldout.tasks.log_odds import LARGEST_LOG_ODDS

BINS = 15


def bins_of(probabilities: Floats) -> Integers:
    """Return bins of equal width. Each holds its lower edge, and the last also holds 1."""
    return np.minimum((probabilities * BINS).astype(np.intp), BINS - 1)


def expected_calibration_error(hits: Mask, probabilities: Floats, counts: Floats) -> Floats:
    bins, gaps = bins_of(probabilities), hits - probabilities
    return np.array([np.abs(np.bincount(bins, row * gaps)).sum() / row.sum() for row in counts])


class Recalibration:
    """The logistic regression of the labels on the log-odds.

    The slope is that of the free fit. The intercept is fitted with the slope held at 1, so it
    says whether risks are too high or too low overall.
    """

    def __init__(self, is_positive: Mask, log_odds: Floats) -> None:
        self._y = is_positive.astype(np.float64)
        self._x = log_odds.clip(-LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)
        order = np.argsort(self._x)
        self._by_class = [order[~is_positive[order]], order[is_positive[order]]]
        # Resamples lie near the whole sample, so they start from its fit.
        self._starts = (0.0, 0.0), (0.0, 1.0)
        free_intercept, slope, intercept = np.nan_to_num(self._fit(np.ones((1, len(order))))[:, 0])
        self._starts = (free_intercept, slope), (intercept, 1.0)

    def measure(self, counts: Floats) -> dict[str, Floats]:
        _, slope, intercept = self._fit(counts)
        return {"calibration_slope": slope, "calibration_intercept": intercept}

    def _fit(self, counts: Floats) -> Floats:
        """Return the free intercept, the slope, and the intercept at slope 1, where they exist."""
        (low_no, high_no), (low_yes, high_yes) = (self._range(counts, r) for r in self._by_class)
        overlap = (low_yes < high_no) & (low_no < high_yes)
        both = ~np.isnan(low_no + low_yes)
        fits = np.full((3, len(counts)), np.nan)
        fits[:2, overlap] = fit_line(self._x, self._y, counts[overlap], self._starts[0])
        intercepts, _ = fit_line(self._x, self._y, counts[both], self._starts[1], fit_slope=False)
        fits[2, both] = intercepts
        return fits

    def _range(self, counts: Floats, ascending: Integers) -> Floats:
        """Return the lowest and the highest log-odds that each resample drew from one class."""
        if not len(ascending):
            return np.full((2, len(counts)), np.nan)
        drawn = counts.take(ascending, axis=1) > 0
        ends = np.stack([drawn.argmax(axis=1), -1 - drawn[:, ::-1].argmax(axis=1)])
        return np.where(drawn.any(axis=1), self._x[ascending[ends]], np.nan)
