"""Logistic regression on one variable, for many sets of sample weights at once."""

from collections.abc import Callable

import numpy as np

from heldout.arrays import Floats
from heldout.tasks.log_odds import LARGEST_LOG_ODDS, sigmoid

MIN_SLOPE, MAX_SLOPE = 0.01, 20.0
"""A recalibration's slope stays between these, even for separable labels."""
_MAX_STEPS = 1000
_SETTLED = 1e-5  # Newton's method squares the error, so the step after this one is about 1e-10.
_FLAT = 1e-10  # Per sample. Below it, the loss's gradient and curvature are mostly rounding.


def fit_line(
    x: Floats, y: Floats, weights: Floats, start: tuple[float, float], *, fit_slope: bool = True
) -> tuple[Floats, Floats]:
    """Fit P(y) = sigmoid(intercept + slope * x) for each row of `weights`.

    `start` is (intercept, slope). Returns intercepts and slopes, NaN where a fit doesn't settle
    or the loss is too flat to place it.
    """
    center = x.mean()
    terms = np.stack([np.ones_like(x), x - center, (x - center) ** 2])
    ends = np.array([[1.0, 1.0], [terms[1].min(), terms[1].max()]])
    observed = weights @ (terms[:2] * y).T
    line = np.tile([start[0] + start[1] * center, start[1]], (len(weights), 1))

    active = np.arange(len(weights))
    for _ in range(_MAX_STEPS):
        if not len(active):
            break
        p = sigmoid(line[active] @ terms[:2])
        expected = weights * p
        g0, g1 = (observed[active] - expected @ terms[:2].T).T
        h0, h1, h2 = terms @ (expected * (1 - p)).T
        g0[np.maximum(np.abs(g0), h0) < _FLAT * len(x)] = np.nan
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


def platt_line(labels: Floats, log_odds: Floats) -> tuple[float, float]:
    """Return the slope and the intercept."""
    # Platt's targets stop just short of 0 and 1, so separable data has a finite fit too.
    positives, negatives = labels.sum(), len(labels) - labels.sum()
    targets = np.where(labels == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    once = np.ones((1, len(labels)))
    _, slopes = fit_line(log_odds, targets, once, (0.0, 0.0))
    is_fitted = np.ptp(log_odds) > 0 and np.isfinite(slopes[0])
    slope = float(slopes[0].clip(MIN_SLOPE, MAX_SLOPE)) if is_fitted else 1.0

    # With the slope bounded, the best intercept is the one that gets the mean risk right.
    reach = slope * float(np.abs(log_odds).max()) + LARGEST_LOG_ODDS
    intercept = root_of(
        lambda at: sigmoid(at + slope * log_odds).sum() - targets.sum(), -reach, reach
    )
    return slope, intercept


def root_of(rising: Callable[[float], float], low: float, high: float) -> float:
    """Find where a convex loss's derivative is 0, or else return the nearer bound."""
    from scipy.optimize import brentq  # Slow to import, and most studies don't calibrate.

    if rising(low) > 0 or rising(high) <= 0:
        return low if rising(low) > 0 else high
    return float(brentq(rising, low, high, xtol=1e-14, maxiter=1000))
