"""Two classes. They are (negative, positive), so 1 stands for the positive class."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from heldout.core.arrays import Floats
from heldout.core.links import Logit
from heldout.core.outcome import Outcome
from heldout.core.presentation import Drawing, Plotted, Terms
from heldout.core.scoring import Metric, Predicted, Scorer
from heldout.core.task import Task

if TYPE_CHECKING:
    from torch import nn

OF_ANY_CLASSES = (
    Metric("roc_auc", "ROC AUC", (0, 1)),
    Metric("average_precision", "average precision", (0, 1)),
    Metric("log_loss", "log loss", (0, math.inf), lower_is_better=True),
    Metric("brier_score", "Brier score", (0, 1), lower_is_better=True),
    Metric("ece", "expected calibration error", (0, 1), lower_is_better=True, needs_many_rows=True),
    Metric("accuracy", "accuracy", (0, 1), needs_threshold=True),
    Metric("balanced_accuracy", "balanced accuracy", (0, 1), needs_threshold=True),
    Metric("precision", "positive predictive value", (0, 1), needs_threshold=True),
    Metric("recall", "sensitivity", (0, 1), needs_threshold=True),
    Metric("f1", "F1", (0, 1), needs_threshold=True),
    Metric("mcc", "Matthews correlation", (-1, 1), needs_threshold=True),
)
SLOPE = Metric("calibration_slope", "calibration slope", is_costly=True, needs_many_rows=True)
INTERCEPT = replace(SLOPE, name="calibration_intercept", label="calibration intercept")
OBSERVED_EXPECTED = replace(
    SLOPE, name="observed_expected", label="observed/expected ratio", bounds=(0, math.inf)
)
NET_BENEFIT = Metric(
    "net_benefit", "net benefit", (-math.inf, 1), needs_threshold=True, is_costly=True
)


class Binary(Task):
    has_classes = has_threshold = predicts_probabilities = has_regions = True
    link = Logit()
    calibrations = ("temperature", "platt")
    metrics = (
        *OF_ANY_CLASSES,
        Metric("specificity", "specificity", (0, 1), needs_threshold=True),
        Metric("npv", "negative predictive value", (0, 1), needs_threshold=True),
        SLOPE,
        INTERCEPT,
        OBSERVED_EXPECTED,
        NET_BENEFIT,
    )
    headline = "roc_auc"
    terms = Terms(
        beside_the_headline=("roc_auc", "brier_score", "recall", "specificity"),
        per_part=("roc_auc", "average_precision", "precision", "recall"),
        target="the binary outcome {name} (positive class “{positive}”)",
        baseline="class frequencies",
        error="the probability that was given to the wrong class",
        mean_prediction="Mean predicted probability",
        loss_name="binary cross-entropy",
        regression="a logistic regression",
        linear_predictor="log-odds",
        from_linear_predictor="The probability is 1 / (1 + exp(−log-odds)).",
        ratio="odds ratio",
        per_subgroup=("roc_auc", "recall", "specificity", "observed_expected"),
        calibration_axes=("Predicted probability", "Observed proportion"),
        decision_rule="probability >= threshold",
    )

    def line(self, outcome: Outcome, scores: Floats) -> tuple[float, float]:
        from heldout.metrics.calibration import platt_line

        return platt_line(outcome.values, scores, outcome.scaled_weights)

    def loss(self) -> "nn.Module":
        from torch import nn

        return nn.BCEWithLogitsLoss()

    def scorer(
        self, outcome: Outcome, predictions: Predicted, threshold: float | Floats | None
    ) -> Scorer:
        from heldout.metrics.binary import BinaryScorer

        return BinaryScorer(
            outcome, predictions, 0.5 if threshold is None else threshold, self.added
        )

    def figures(self, plotted: Plotted) -> Iterator[Drawing]:
        from heldout.figures.classification import classification

        return classification(plotted)
