"""Between probabilities and log-odds, without losing the far ends of either.

SciPy's `expit` and `logit` round the last bit otherwise, which would change stored predictions.
"""

import numpy as np

from heldout.core.arrays import Floats

SMALLEST_PROBABILITY = 1e-15
LARGEST_LOG_ODDS = float(-np.log(SMALLEST_PROBABILITY))


def sigmoid(log_odds: Floats) -> Floats:
    # In one array, since the bootstrap calls this on thousands of large ones.
    result = np.asarray(-1.0 * log_odds)
    with np.errstate(over="ignore"):
        np.exp(result, out=result)
    result += 1
    return np.reciprocal(result, out=result)


def logit(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(probabilities) - np.log1p(-probabilities)


def squeezed(log_odds: Floats, limit: float) -> Floats:
    """Bring what lies past the limit, infinity too, to within 1 of it. The order is kept."""
    inner = log_odds.clip(-limit, limit)
    return np.asarray(inner + np.arctan(log_odds - inner) * 2 / np.pi)
