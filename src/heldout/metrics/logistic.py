"""Logistic regression on one variable, for many sets of sample weights at once."""

import numpy as np

from heldout.arrays import Floats
from heldout.tasks.log_odds import sigmoid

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
