"""Result files, as the plain JSON that docs/results.md describes."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]


class Metric(NamedTuple):
    name: str
    is_lower_better: bool


METRICS = {
    "accuracy": Metric("accuracy", is_lower_better=False),
    "rmse": Metric("RMSE", is_lower_better=True),
    "roc_auc": Metric("ROC AUC", is_lower_better=False),
}


def read_json(path: Path) -> Json:
    content: Json = json.loads(path.read_bytes())
    return content


def main_score(scores: Json, of: Json | None = None) -> float:
    """Return the headline metric of a predictor: by default, of the selected ensemble."""
    value: float | None = (of or scores["ensemble"])["metrics"][scores["metric"]]
    assert value is not None, "The audit refuses a test set with one class."
    return value


def seed_scores(scores: Json, model: str) -> list[float]:
    return [main_score(scores, member) for member in scores["models"][model]["members"].values()]


def best_score(values: Iterable[float], metric: str) -> float:
    return min(values) if METRICS[metric].is_lower_better else max(values)
