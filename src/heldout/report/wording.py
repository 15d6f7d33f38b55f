"""Names as a reader of a paper knows them."""

import json
from collections.abc import Iterable

from heldout.tasks.metric_names import mode_of

_METRICS = {
    "roc_auc": "ROC AUC",
    "brier_score": "Brier score",
    "ece": "ECE",
    "npv": "NPV",
    "f1": "F1",
    "mcc": "MCC",
    "mae": "MAE",
    "mse": "MSE",
    "rmse": "RMSE",
    "r2": "R²",
    "spearman": "Spearman correlation",
    "observed_expected": "observed / expected",
}


def metric_name(metric: str) -> str:
    """Return the name as it stands within a sentence."""
    return _METRICS.get(metric, metric.replace("_", " "))


def metric_title(metric: str) -> str:
    return capital(metric_name(metric))


def direction(metric: str) -> str:
    return "higher is better" if mode_of(metric) == "max" else "lower is better"


def capital(text: str) -> str:
    """Unlike `str.capitalize`, leave the other letters alone."""
    return text[:1].upper() + text[1:]


def listed(items: Iterable[object]) -> str:
    """Return "a", "a and b" or "a, b and c"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def setting(value: object) -> str:
    """Write a value as a config file would."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
