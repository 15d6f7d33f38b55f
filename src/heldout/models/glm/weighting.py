"""Statistics of weighted rows. With equal weights they are the usual ones."""

import numpy as np
from numpy.typing import ArrayLike

from heldout.core.arrays import Floats, Integers
from heldout.core.outcome import weighted_quantiles
from heldout.features.preprocessing import Scaling


def weighted_scaling(values: Floats, weights: Floats) -> Scaling:
    return Scaling.fit(values, weights=weights if (weights != weights[:1]).any() else None)


def quantiles(values: Floats, weights: Floats, shares: ArrayLike) -> Floats:
    if not np.ptp(weights):
        return np.asarray(np.quantile(values, np.asarray(shares)))
    # Where a share is met exactly, rounding must not choose between two values.
    return weighted_quantiles(values, weights, np.asarray(shares) - 1e-10)


def robust_units(groups: Integers | None, weights: Floats) -> Integers | None:
    """Return the independent units of a robust covariance, if one is needed."""
    return np.arange(len(weights)) if groups is None and np.ptp(weights) else groups
