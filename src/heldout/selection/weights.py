"""The models' weights in the ensemble."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from heldout.arrays import Floats
from heldout.config.select import ThresholdRule, WeightsRule
from heldout.errors import HeldoutError
from heldout.metrics.scorers import metric_value
from heldout.predictions.values import Predictions
from heldout.selection.applying import weighted
from heldout.selection.stacking import PENALTY, stacked_weights
from heldout.selection.threshold import threshold_for
from heldout.tasks.metric_names import DECIDED, mode_of

GREEDY_STEPS = 25


@dataclass(frozen=True)
class Judge:
    """Scores candidates on the validation rows."""

    metric: str
    labels: Floats
    threshold: ThresholdRule

    def score(self, predictions: Predictions) -> float | None:
        """Score at the threshold that the candidate would get. None if it can't meet the floor."""
        if not predictions.task.has_threshold or self.metric not in DECIDED:
            return metric_value(self.metric, self.labels, predictions)
        try:
            threshold, _ = threshold_for(self.threshold, self.labels, predictions)
        except HeldoutError:
            return None
        return metric_value(self.metric, self.labels, predictions, threshold)


def best_of(scores: Mapping[Any, float | None], metric: str) -> Any:
    """Return the key of the best score. The first wins a tie, and an undefined one loses."""
    sign = 1 if mode_of(metric) == "max" else -1
    return max(scores, key=lambda key: -math.inf if (s := scores[key]) is None else sign * s)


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
        shares, evidence["penalty"] = stacked_weights(models, judge.labels), PENALTY
    else:
        shares, evidence["steps"] = _greedy(models, judge)
    total = sum(shares.values())
    return {name: shares.get(name, 0) / total for name in models}, evidence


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
