"""Restricted cubic splines, with the knots and the basis that Harrell gives."""

import numpy as np

from heldout.arrays import Floats

_OUTER_QUANTILE = {3: 0.1, 7: 0.025}


def knots_of(values: Floats, count: int) -> list[float]:
    """Return no knots if there are too few distinct values, as there may be in one fold."""
    distinct, outer = np.unique(values), _OUTER_QUANTILE.get(count, 0.05)
    if len(distinct) < count:
        return []
    shares = np.linspace(outer, 1 - outer, count)
    knots = np.quantile(values, shares)
    if not np.diff(knots).all():  # A common value, such as zero, took several of them.
        knots = np.quantile(distinct, shares)
    return [float(knot) for knot in knots]


def nonlinear_terms(values: Floats, knots: list[float]) -> Floats:
    """Return two terms fewer than there are knots, in the units of the values."""
    span = knots[-1] - knots[0]
    x, t = (values[:, None] - knots[0]) / span, (np.array(knots) - knots[0]) / span
    # Past the last knot the cubes cancel. Continuing with the slope there loses no digits.
    past = np.maximum(np.minimum(x, 1) - t, 0)
    cubes = past**3 + 3 * past**2 * np.maximum(x - 1, 0)
    return np.asarray(span * (cubes[:, :-2] - cubes[:, [-2]] * (1 - t[:-2]) / (1 - t[-2])))
