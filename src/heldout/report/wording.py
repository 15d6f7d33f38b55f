"""Names as a reader of a paper knows them."""

from heldout.tasks.metric_names import metric_name, mode_of

ROLES = {"train": "training", "validation": "validation", "test": "test", "unused": "unused"}

_ALSO_CALLED = {
    "recall": "recall",
    "precision": "precision",
    "ece": "ECE",
    "mcc": "MCC",
    "npv": "NPV",
    "ipa": "IPA",
}
MEANINGS = {
    "roc_auc": (
        "the chance that a row with the outcome is ranked above one without; 0.5 is guessing"
    ),
    "average_precision": "the mean positive predictive value over all sensitivities",
    "log_loss": "how surprised the model is by the true classes; 0 is perfect",
    "brier_score": "the mean squared error of the probabilities; 0 is perfect",
    "accuracy": "the share of rows that get the right class",
    "balanced_accuracy": "the share of a class that is found, averaged over the classes",
    "recall": "the share of the rows with the outcome that are found",
    "specificity": "the share of the rows without the outcome that are cleared",
    "precision": "the share of the positive predictions that are right",
    "npv": "the share of the negative predictions that are right",
    "f1": "the harmonic mean of sensitivity and positive predictive value",
    "mcc": "the correlation of the predicted and the true classes",
    "ece": "the mean gap between predicted and observed, in 15 bins; 0 is calibrated",
    "mse": "the mean squared error",
    "spearman": "the correlation of the ranks of the predicted and the true values",
    "harrell_c": (
        "the chance that, of two rows, the one whose event comes first has the higher risk; 0.5 "
        "is guessing"
    ),
    "uno_c": "the same for events before the horizon, corrected for censoring",
    "ipa": "the share of the Brier score of a constant risk that the model removes",
    "rmse": "the root mean squared error, in the target's own units",
    "mae": "the mean absolute error, in the target's own units",
    "r2": "the share of the target's variance that is explained",
    "observed_expected": "the outcomes that occurred over those predicted; 1 is calibrated",
    "calibration_slope": "1 if calibrated; below 1, the predictions are too extreme",
    "calibration_intercept": "0 if calibrated; above 0, the risks are too low",
}


def full_title(metric: str) -> str:
    return metric_title(metric) + (f" ({_ALSO_CALLED[metric]})" if metric in _ALSO_CALLED else "")


def is_better(difference: float, metric: str) -> bool:
    return difference > 0 if mode_of(metric) == "max" else difference < 0


def metric_title(metric: str) -> str:
    return capital(metric_name(metric))


def direction(metric: str) -> str:
    return "higher is better" if mode_of(metric) == "max" else "lower is better"


def capital(text: str) -> str:
    """Unlike `str.capitalize`, leave the other letters alone."""
    return text[:1].upper() + text[1:]


def with_article(name: str) -> str:
    """Start a sentence with a metric's name."""
    return name if "'s " in name else f"The {name}"
