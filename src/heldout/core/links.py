"""From a model's outputs to predictions and back, without losing the far ends of either.

SciPy's `expit` and `logit` round the last bit otherwise, which would change stored predictions.
"""

from collections.abc import Iterator

import numpy as np

from heldout.core.arrays import Floats, Mask

SMALLEST_PROBABILITY = 1e-15
LARGEST_LOG_ODDS = float(-np.log(SMALLEST_PROBABILITY))
ROUNDING = 1e-3
"""Loose enough for probabilities that another tool rounded to three decimals."""

Impossible = tuple[Mask, str, str]
"""The cells that can't be predictions, what is wrong with them, and the way out."""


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


class Link:
    """A task's prediction columns, and how they follow from a model's outputs.

    This one is the identity: the outputs are the predictions.
    """

    value_name = "prediction"
    score_name: str | None = None
    """Of the column that ranks the samples, if prediction files have one."""
    scores_restate_values = False

    def predict(self, outputs: Floats) -> tuple[Floats, Floats | None]:
        """Return the values and the scores that outputs, such as logits, stand for."""
        return outputs, None

    def outputs(self, values: Floats) -> Floats:
        """Undo `predict`."""
        return values

    def impossible(self, values: Floats, scores: Floats | None) -> Iterator[Impossible]:
        yield ~np.isfinite(values), "a blank, NaN or infinite value", "Predict every row."


class Logit(Link):
    value_name, score_name = "probability", "log_odds"
    scores_restate_values = True

    def predict(self, outputs: Floats) -> tuple[Floats, Floats]:
        return sigmoid(outputs), outputs

    def outputs(self, values: Floats) -> Floats:
        return logit(values)

    def impossible(self, values: Floats, scores: Floats | None) -> Iterator[Impossible]:
        yield from super().impossible(values, scores)
        way_out = "Give probabilities, not logits or percentages."
        yield (values < 0) | (values > 1), "a probability outside [0, 1]", way_out
        if scores is not None:
            yield (
                ~(np.abs(sigmoid(scores) - values) <= ROUNDING),
                "log-odds that contradict the probability",
                "Log-odds are log(p / (1 - p)): correct them, or remove the column.",
            )


class Softmax(Logit):
    """A score is the log-odds of its class against all others."""

    def predict(self, outputs: Floats) -> tuple[Floats, Floats]:
        from scipy.special import log_softmax  # Slow to import, and planning never comes here.

        log_p = log_softmax(outputs, axis=1)
        with np.errstate(divide="ignore"):
            log_rest = np.log1p(-np.exp(log_p))
        # Only the likeliest class can round to 1, so only its rest is summed from the others.
        is_top = np.arange(outputs.shape[1]) == outputs.argmax(axis=1, keepdims=True)
        log_rest[is_top] = np.logaddexp.reduce(np.where(is_top, -np.inf, log_p), axis=1)
        return np.exp(log_p), log_p - log_rest

    def impossible(self, values: Floats, scores: Floats | None) -> Iterator[Impossible]:
        yield from super().impossible(values, scores)
        is_off = np.abs(values.sum(axis=1, keepdims=True) - 1) > ROUNDING * values.shape[1] ** 0.5
        yield is_off, "probabilities that don't sum to 1", "Give a probability for every class."


class LogHazard(Link):
    """An output is the log of the cumulative hazard at the horizon, and its value is the risk."""

    value_name, score_name = "risk", "risk_score"

    def predict(self, outputs: Floats) -> tuple[Floats, Floats]:
        return -np.expm1(-np.exp(outputs.clip(max=50))), outputs

    def outputs(self, values: Floats) -> Floats:
        risks = values.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
        return np.asarray(np.log(-np.log1p(-risks)))

    def impossible(self, values: Floats, scores: Floats | None) -> Iterator[Impossible]:
        yield from super().impossible(values, scores)
        way_out = "Give the probability of the event by the horizon. A hazard goes in risk_score."
        yield values != values.clip(0, 1), "a risk outside [0, 1]", way_out
        if scores is not None:
            yield ~np.isfinite(scores), "a blank or infinite risk_score", "Fill it in."
