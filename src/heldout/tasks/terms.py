"""The one place where the report's words and choice of metrics depend on the task."""

from dataclasses import dataclass

from heldout.tasks.task import TaskKind


@dataclass(frozen=True)
class Terms:
    beside_the_headline: tuple[str, ...]
    """The metrics in the table of models."""
    per_part: tuple[str, ...]
    """The metrics of each class or target."""
    target: str
    """Describes a single target, from its `name`, `positive` class and count of `classes`."""
    at_random: str
    baseline: str
    error: str
    prediction: str = "Prediction"
    reliability_axes: tuple[str, str] = ("", "")
    means_note: str = ""
    zeros_note: str = ""
    labels_note: str = ""


_STRATIFIED = "at random, stratified by class,"
_ZEROS = "A precision, recall or F1 with a zero denominator is reported as 0."

TERMS: dict[TaskKind, Terms] = {
    "binary": Terms(
        beside_the_headline=("roc_auc", "average_precision", "log_loss", "accuracy"),
        per_part=("roc_auc", "average_precision", "precision", "recall"),
        target="the binary target {name} (positive class “{positive}”)",
        at_random=_STRATIFIED,
        baseline="class frequencies",
        error="the probability that was given to the wrong class",
        prediction="P({positive})",
        reliability_axes=("Predicted probability", "Share positive"),
        zeros_note=_ZEROS,
    ),
    "multiclass": Terms(
        beside_the_headline=("log_loss", "accuracy", "balanced_accuracy", "f1"),
        per_part=("precision", "recall", "f1", "roc_auc", "average_precision"),
        target="the target {name} ({classes:,} classes)",
        at_random=_STRATIFIED,
        baseline="class frequencies",
        error="the probability that was given to the wrong classes",
        reliability_axes=("Largest probability", "Share correct"),
        means_note="Precision, recall, F1, ROC AUC and average precision are macro means.",
        zeros_note=_ZEROS,
    ),
    "regression": Terms(
        beside_the_headline=("rmse", "mae", "r2"),
        per_part=("rmse", "mae", "r2", "spearman"),
        target="the continuous target {name}",
        at_random="at random",
        baseline="mean",
        error="the absolute difference",
        labels_note="The audit does not summarise test labels.",
    ),
}
