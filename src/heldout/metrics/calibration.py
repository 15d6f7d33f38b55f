"""How well probabilities agree with frequencies, and the logistic regression that measures it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.links import LARGEST_LOG_ODDS, sigmoid

MIN_SLOPE, MAX_SLOPE = 0.01, 20.0
"""A recalibration's slope stays between these, even for separable labels."""
_MAX_STEPS = 1000
_SETTLED = 1e-5  # Newton's method squares the error, so the step after this one is about 1e-10.
_FLAT = 1e-10  # Per sample. Below it, the loss's gradient and curvature are mostly rounding.
_ERROR, _MOST_SHARES = 1e-10, 2**20
BINS = 15


def fit_line(
    x: Floats, hits: Floats, weights: Floats, start: tuple[float, float], *, fit_slope: bool = True
) -> tuple[Floats, Floats]:
    """Fit P(y) = sigmoid(intercept + slope * x) for each row of `weights`.

    `hits` is the part of each weight whose y is 1.
    `start` is (intercept, slope). Returns intercepts and slopes, NaN where a fit doesn't settle
    or the loss is too flat to place it.
    """
    center = x.mean()
    terms = np.stack([np.ones_like(x), x - center, (x - center) ** 2])
    ends = np.array([[1.0, 1.0], [terms[1].min(), terms[1].max()]])
    observed = hits @ terms[:2].T
    line = np.tile([start[0] + start[1] * center, start[1]], (len(weights), 1))

    active, flat = np.arange(len(weights)), _FLAT * weights.sum(axis=1)
    for _ in range(_MAX_STEPS):
        if not len(active):
            break
        p = sigmoid(line[active] @ terms[:2])
        expected = weights * p
        g0, g1 = (observed[active] - expected @ terms[:2].T).T
        h0, h1, h2 = terms @ (expected * (1 - p)).T
        g0[np.maximum(np.abs(g0), h0) < flat[active]] = np.nan
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if fit_slope:
                step = np.stack([h2 * g0 - h1 * g1, h0 * g1 - h1 * g0]) / (h0 * h2 - h1 * h1)
            else:
                step = np.stack([g0 / h0, np.zeros_like(g0)])
            # Shortened this way, a step can't raise a logistic loss, so no line search is needed.
            reach = np.abs(step.T @ ends).max(axis=1) + 1e-300
            line[active] += (step * np.log1p(reach) / reach).T
        if not (moving := reach > _SETTLED).all():
            active, weights = active[moving], weights[moving]
    line[active] = np.nan
    return line[:, 0] - line[:, 1] * center, line[:, 1]


def platt_targets(cases: Mask, controls: Mask, weights: Floats) -> Floats:
    """Stop just short of 0 and 1, so that separable data has a finite fit too.

    The imagined rows weigh as the lighter class's do. Heavier ones would swamp rare cases.
    """
    unit = min((weights[its].mean() for its in (cases, controls) if its.any()), default=1)
    positives, negatives = weights @ cases / unit, weights @ controls / unit
    return np.asarray(np.where(cases, (positives + 1) / (positives + 2), 1 / (negatives + 2)))


def platt_line(labels: Floats, log_odds: Floats, weights: Floats) -> tuple[float, float]:
    """Return the slope and the intercept."""
    targets = platt_targets(labels == 1, labels != 1, weights)
    _, slopes = fit_line(log_odds, (weights * targets)[None], weights[None], (0.0, 0.0))
    is_fitted = np.ptp(log_odds) > 0 and np.isfinite(slopes[0])
    slope = float(slopes[0].clip(MIN_SLOPE, MAX_SLOPE)) if is_fitted else 1.0

    # With the slope bounded, the best intercept is the one that gets the mean risk right.
    reach = slope * float(np.abs(log_odds).max()) + LARGEST_LOG_ODDS
    intercept = root_of(
        lambda at: float(weights @ (sigmoid(at + slope * log_odds) - targets)), -reach, reach
    )
    return slope, intercept


def root_of(rising: Callable[[float], float], low: float, high: float) -> float:
    """Find where a convex loss's derivative is 0, or else return the nearer bound."""
    from scipy.optimize import brentq  # Slow to import, and most studies don't calibrate.

    if rising(low) > 0 or rising(high) <= 0:
        return low if rising(low) > 0 else high
    return float(brentq(rising, low, high, xtol=1e-14, maxiter=1000))


def bins_of(probabilities: Floats) -> Integers:
    """Return bins of equal width. Each holds its lower edge, and the last also holds 1."""
    return np.minimum((probabilities * BINS).astype(np.intp), BINS - 1)


def expected_calibration_error(hits: Mask, probabilities: Floats, counts: Floats) -> Floats:
    bins, gaps = bins_of(probabilities), hits - probabilities
    return np.array([np.abs(np.bincount(bins, row * gaps)).sum() / row.sum() for row in counts])


@dataclass(frozen=True)
class _FewPoints:
    """Points among which each row's weight is shared out, so that a fit needs only those.

    A logistic curve equals the polynomial through its values at enough Chebyshev points. So its sum
    over any number of rows is a sum over these points. A steeper curve needs more of them.
    """

    x: Floats
    shares: Floats
    """Of shape (rows, points)."""
    steepest: float

    @classmethod
    def of(cls, x: Floats, steepest: float) -> Self | None:
        """Return None if the points would save little time, or take much memory."""
        if not (half := float(np.ptp(x)) / 2):
            return None
        # The error shrinks by this power of e with each point.
        count = 2 + math.ceil(-math.log(_ERROR) / math.asinh(math.pi / (steepest * half)))
        if 2 * count > len(x) or count * len(x) > _MOST_SHARES:
            return None
        middle, points = x.min() + half, chebpts1(count)
        of_rows, of_points = (chebvander(its, count - 1) for its in ((x - middle) / half, points))
        return cls(middle + half * points, of_rows @ np.linalg.inv(of_points), steepest)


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
        fits, hits = np.full((3, len(counts)), np.nan), counts * self._y

        def fit_the_rest(x: Floats, hits: Floats, weights: Floats) -> None:
            free, held = overlap & np.isnan(fits[1]), both & np.isnan(fits[2])
            fits[:2, free] = fit_line(x, hits[free], weights[free], self._starts[0])
            fits[2, held] = fit_line(
                x, hits[held], weights[held], self._starts[1], fit_slope=False
            )[0]

        # A few points stand in for the rows, in all resamples but those with a steep slope.
        if len(counts) > 1 and (few := self._few_points):
            fit_the_rest(few.x, hits @ few.shares, counts @ few.shares)
            fits[:2, np.abs(fits[1]) > few.steepest] = np.nan
        fit_the_rest(self._x, hits, counts)
        return fits

    @cached_property
    def _few_points(self) -> _FewPoints | None:
        return _FewPoints.of(self._x, steepest=1 + 1.5 * abs(self._starts[0][1]))

    def _range(self, counts: Floats, ascending: Integers) -> Floats:
        """Return the lowest and the highest log-odds that each resample drew from one class."""
        if not len(ascending):
            return np.full((2, len(counts)), np.nan)
        drawn = counts.take(ascending, axis=1) > 0
        ends = np.stack([drawn.argmax(axis=1), -1 - drawn[:, ::-1].argmax(axis=1)])
        return np.where(drawn.any(axis=1), self._x[ascending[ends]], np.nan)
