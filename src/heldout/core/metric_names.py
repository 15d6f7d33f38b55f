"""What a metric's name says of it, whatever the task."""

from functools import cache
from typing import Literal

from heldout.core.task import TASKS, task_for

DECIDED = {
    "accuracy",
    "balanced_accuracy",
    "precision",
    "recall",
    "f1",
    "mcc",
    "specificity",
    "npv",
}
"""The metrics that depend on the threshold."""
_SPELLED = {
    "roc_auc": "ROC AUC",
    "brier_score": "Brier score",
    "recall": "sensitivity",
    "precision": "positive predictive value",
    "ece": "expected calibration error",
    "npv": "negative predictive value",
    "harrell_c": "Harrell's C",
    "uno_c": "Uno's C",
    "ipa": "index of prediction accuracy",
    "f1": "F1",
    "mcc": "Matthews correlation",
    "mae": "MAE",
    "mse": "MSE",
    "rmse": "RMSE",
    "r2": "R²",
    "spearman": "Spearman correlation",
    "observed_expected": "observed/expected ratio",
}


@cache
def mode_of(metric: str) -> Literal["min", "max"]:
    return "min" if any(metric in task_for(kind).lower_is_better for kind in TASKS) else "max"


def metric_name(metric: str) -> str:
    """Return the name as it stands within a sentence."""
    return _SPELLED.get(metric, metric.replace("_", " "))
