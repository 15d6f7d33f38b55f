"""Two classes. They are (negative, positive), so label 1 is the positive class."""

from typing import TYPE_CHECKING, Any

import numpy as np

from heldout.core.arrays import Floats, Integers
from heldout.core.links import sigmoid
from heldout.core.task import Terms
from heldout.tasks.classification import Classification

if TYPE_CHECKING:
    from torch import Tensor, nn

    from heldout.core.predictions import Predictions
    from heldout.metrics.curves import Trace
    from heldout.metrics.scorer import Scorer


class Binary(Classification):
    has_threshold = True
    calibrations = ("temperature", "platt")
    decision_rule = "probability >= threshold"
    metric_names = (*Classification.metric_names, "specificity", "npv")
    costly_metric_names = ("calibration_slope", "calibration_intercept", "observed_expected")
    calibration_metric_names = ("ece", *costly_metric_names)
    headline = "roc_auc"
    terms = Terms(
        beside_the_headline=("roc_auc", "brier_score", "recall", "specificity"),
        per_part=("roc_auc", "average_precision", "precision", "recall"),
        target="the binary target {name} (positive class “{positive}”)",
        baseline="class frequencies",
        error="the probability that was given to the wrong class",
        mean_prediction="Mean P({positive})",
        subject="{name}: “{positive}”",
        loss_name="binary cross-entropy",
        regression="a logistic regression",
        linear_predictor="log-odds",
        from_linear_predictor="The probability is 1 / (1 + exp(−log-odds)).",
        ratio="odds ratio",
        per_subgroup=("roc_auc", "recall", "specificity", "observed_expected"),
        calibration_axes=("Predicted probability", "Observed proportion"),
    )

    def from_outputs(self, outputs: Floats) -> tuple[Floats, Floats]:
        return sigmoid(outputs), outputs

    def by_class(self, values: Floats) -> Floats:
        return np.hstack([1 - values, values])

    def decisions(self, values: Floats, threshold: float | None) -> Integers:
        return (values[:, 0] >= (0.5 if threshold is None else threshold)).astype(np.intp)

    def line(self, labels: Floats, scores: Floats) -> tuple[float, float]:
        from heldout.metrics.calibration import platt_line

        return platt_line(labels, scores)

    def mean_of_heads(self, outputs: "Tensor") -> "Tensor":
        from torch.nn.functional import logsigmoid

        return logsigmoid(outputs).logsumexp(1) - logsigmoid(-outputs).logsumexp(1)

    def loss(self) -> "nn.Module":
        from torch import nn

        return nn.BCEWithLogitsLoss()

    def scorer(
        self, labels: Floats, predictions: "Predictions", threshold: float | Floats | None
    ) -> "Scorer":
        from heldout.metrics.binary import BinaryScorer

        return BinaryScorer(labels, predictions, 0.5 if threshold is None else threshold)

    def curves(self, labels: Floats, predictions: "Predictions") -> dict[str, Any]:
        from heldout.metrics.binary import curves

        return curves(labels, predictions)

    def traces(self, labels: Floats, predictions: "Predictions") -> dict[str, "Trace"]:
        from heldout.metrics.binary import traces

        return traces(labels, predictions)
