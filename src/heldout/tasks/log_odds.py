"""Between probabilities and log-odds, without losing the far ends of either.

scipy.special has most of these, but jobs that train or predict would pay for its import.
"""

import numpy as np

from heldout.arrays import Floats

SMALLEST_PROBABILITY = 1e-15
LARGEST_LOG_ODDS = float(-np.log(SMALLEST_PROBABILITY))


def sigmoid(log_odds: Floats) -> Floats:
    # In one array, since the bootstrap calls this on thousands of large ones.
    result = np.asarray(-1.0 * log_odds)
    with np.errstate(over="ignore"):
        np.exp(result, out=result)
    result += 1
    return np.reciprocal(result, out=result)


def log_sigmoid(log_odds: Floats) -> Floats:
    return -np.logaddexp(0.0, -log_odds)


def logit(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(probabilities) - np.log1p(-probabilities)


def squeezed(log_odds: Floats, limit: float) -> Floats:
    """Bring what lies past the limit, infinity too, to within 1 of it. The order is kept."""
    inner = log_odds.clip(-limit, limit)
    return np.asarray(inner + np.arctan(log_odds - inner) * 2 / np.pi)


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def class_log_odds(logits: Floats) -> Floats:
    """Return each class's log-odds against all others, for logits of shape (samples, classes)."""
    log_p = log_softmax(logits)
    with np.errstate(divide="ignore"):
        log_rest = np.log1p(-np.exp(log_p))
    # Only the likeliest class can round to 1, so only its rest is summed from the others.
    is_top = np.arange(logits.shape[1]) == logits.argmax(axis=1, keepdims=True)
    log_rest[is_top] = np.logaddexp.reduce(np.where(is_top, -np.inf, log_p), axis=1)
    return np.asarray(log_p - log_rest)
