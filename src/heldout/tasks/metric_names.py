"""Each task's metrics, and the direction in which each improves."""

from typing import Literal

from heldout.tasks.task import TaskKind

_CLASSIFICATION = (
    "roc_auc",
    "average_precision",
    "log_loss",
    "brier_score",
    "ece",
    "accuracy",
    "balanced_accuracy",
    "precision",
    "recall",
    "f1",
    "mcc",
)
METRICS: dict[TaskKind, tuple[str, ...]] = {
    "binary": (*_CLASSIFICATION, "specificity", "npv"),
    "multiclass": _CLASSIFICATION,
    "regression": ("mae", "mse", "rmse", "r2", "spearman"),
}
CALIBRATION = ("calibration_slope", "calibration_intercept", "observed_expected")
ENSEMBLE_METRICS = METRICS | {"binary": (*METRICS["binary"], *CALIBRATION)}
"""Calibration takes a fit per resample, so single members go without."""
HEADLINE: dict[TaskKind, str] = {
    "binary": "roc_auc",
    "multiclass": "log_loss",
    "regression": "rmse",
}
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
_LOWER_IS_BETTER = {"loss", "log_loss", "brier_score", "ece", "mae", "mse", "rmse"}


def mode_of(metric: str) -> Literal["min", "max"]:
    return "min" if metric in _LOWER_IS_BETTER else "max"
