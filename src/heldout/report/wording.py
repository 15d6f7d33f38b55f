"""Names and numbers as a reader of a paper knows them."""

from collections.abc import Iterable

from heldout.metric_names import mode_of
from heldout.report.sweep import STEPS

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


def span(counts: Iterable[int]) -> str:
    """Return "12" or "12 to 1,400"."""
    known = sorted(set(counts))
    return f"{known[0]:,}" + f" to {known[-1]:,}" * (len(known) > 1)


def threshold_text(threshold: float) -> str:
    """Round to four digits, or to as many as keep it from passing for a round number."""
    texts = (f"{threshold:.{digits}g}" for digits in range(4, 18))
    return next(text for text in texts if float(text) == threshold or float(text) not in STEPS)
