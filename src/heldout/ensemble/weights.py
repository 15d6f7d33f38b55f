"""The models' weights in the ensemble: given, equal, all on the best, stacked or greedy."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from heldout.config.select import ThresholdRule, WeightsRule
from heldout.core.arrays import Floats
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.scoring import Metric
from heldout.ensemble.members import weighted
from heldout.ensemble.threshold import threshold_for
from heldout.errors import HeldoutError
from heldout.metrics.targets import check_own_metrics, metric_value

PENALTY = 16.0
"""Leaving equal weights by a distance of d must save this many rows' error, times d squared."""
GREEDY_STEPS = 25


@dataclass(frozen=True)
class Judge:
    """Scores candidates on the validation rows."""

    metric: Metric
    outcome: Outcome
    threshold: ThresholdRule

    def score(self, predictions: Predictions) -> float | None:
        """Score at the threshold that the candidate would get. None if it can't meet the floor."""
        threshold = None
        if predictions.task.has_threshold and self.metric.needs_threshold:
            try:
                threshold, _ = threshold_for(self.threshold, self.outcome, predictions)
            except HeldoutError:
                return None
        value = metric_value(self.metric.name, self.outcome, predictions, threshold)
        if value is None:
            check_own_metrics(self.outcome, predictions, threshold, "validation")
        return value


def best_of(scores: Mapping[Any, float | None], metric: Metric) -> Any:
    """Return the key of the best score. The first wins a tie, and an undefined one loses."""
    return max(scores, key=lambda key: -math.inf if (s := scores[key]) is None else metric.sign * s)


def choose_weights(
    rule: WeightsRule, models: Mapping[str, Predictions], best_model: str, judge: Judge
) -> tuple[dict[str, float], dict[str, Any]]:
    """Return weights that sum to 1, and the evidence for them."""
    evidence: dict[str, Any] = {"rule": rule if isinstance(rule, str) else "given"}
    shares: Mapping[str, float]
    if isinstance(rule, dict):
        shares = rule
    elif rule == "equal":
        shares = dict.fromkeys(models, 1)
    elif rule == "best":
        shares = {best_model: 1}
    elif rule == "stacked":
        shares, evidence["penalty"] = stacked_weights(models, judge.outcome), PENALTY
    else:
        shares, evidence["steps"] = _greedy(models, judge)
    total = sum(shares.values())
    return {name: shares.get(name, 0) / total for name in models}, evidence


def stacked_weights(
    models: Mapping[str, Predictions], outcome: Outcome, penalty: float = PENALTY
) -> dict[str, float]:
    """Return the mix with the least squared error, shrunk towards equal weights.

    For classes that error is the Brier score, which is a proper loss. The weights start at 0 and
    sum to 1, and the penalty makes them unique.
    """
    from scipy.optimize import nnls  # Slow to import, and the other rules need none of it.

    names = sorted(models)  # So the order of the config changes no digit.
    errors = list(_errors([models[name] for name in names], outcome))
    distances = np.sqrt(penalty) * (np.eye(len(names)) - 1 / len(names))
    terms = np.vstack([*errors, distances]) / np.sqrt(len(outcome))
    # The objective is |terms @ w|². It is homogeneous in w, so asking for a sum near 1 and then
    # rescaling gives its exact minimum among the weights that sum to 1.
    system = np.vstack([terms, np.ones(len(names))])
    weights, _ = nnls(system, np.append(np.zeros(len(terms)), 1), maxiter=100 * len(names))
    return dict(zip(names, (weights / weights.sum()).tolist(), strict=True))


def _errors(models: list[Predictions], outcome: Outcome) -> Iterator[Floats]:
    """Yield each target's errors, a column per model, scaled by those of its best model."""
    targets = [[(outcome, model)] for model in models]
    if models[0].task.targets:
        targets = [[(y, its) for _, _, y, its in model.of_targets(outcome)] for model in models]
    for target in zip(*targets, strict=True):
        scale = np.sqrt(target[0][0].effective_weights)[:, None]
        each = [(scale * its.task.errors(y, its.values)).ravel() for y, its in target]
        errors = np.column_stack(each)
        if errors.any():
            means = np.square(errors).sum(axis=0) / np.square(scale).sum()
            # A model without any error would leave no unit.
            yield errors / np.sqrt(max(means.min(), 1e-12 * means.max()))


def _greedy(
    models: Mapping[str, Predictions], judge: Judge
) -> tuple[Counter[str], list[dict[str, Any]]]:
    """Add the model that helps most, with replacement, and keep the best stage on the way."""
    picks: list[str] = []
    scores: dict[int, float | None] = {}
    for step in range(1, GREEDY_STEPS + 1 if len(models) > 1 else 2):
        trials = {name: judge.score(weighted(models, Counter([*picks, name]))) for name in models}
        picks.append(best_of(trials, judge.metric))
        scores[step] = trials[picks[-1]]
    kept = best_of(scores, judge.metric)
    steps = [{"added": picks[step - 1], "score": scores[step]} for step in range(1, kept + 1)]
    return Counter(picks[:kept]), steps
