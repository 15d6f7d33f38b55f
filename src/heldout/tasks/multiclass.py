"""One of several classes, with a probability for each."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.task import Terms
from heldout.tasks.classification import ROUNDING, Classification

if TYPE_CHECKING:
    from torch import Tensor, nn

    from heldout.core.predictions import Predictions
    from heldout.metrics.curves import Trace
    from heldout.metrics.scorer import Scorer


class Multiclass(Classification):
    has_an_output_per_class = True
    calibrations = ("temperature",)
    decision_rule = "the class with the largest probability"
    metric_ranges = Classification.metric_ranges | {"brier_score": (0, 2)}
    headline = "log_loss"
    terms = Terms(
        beside_the_headline=("log_loss", "accuracy", "balanced_accuracy", "f1"),
        per_part=("precision", "recall", "f1", "roc_auc", "average_precision"),
        target="the target {name} ({classes:,} classes)",
        baseline="class frequencies",
        error="the probability that was given to the wrong classes",
        mean_prediction="Mean probability",
        loss_name="cross-entropy",
        regression="a multinomial logistic regression",
        linear_predictor="log-odds",
        from_linear_predictor="A class's probability is its odds over the sum of all classes' "
        "odds, where the reference class has odds of 1.",
        ratio="odds ratio",
        per_subgroup=("log_loss", "accuracy", "recall", "ece"),
        calibration_axes=("Probability of the predicted class", "Proportion correct"),
        means_note="Sensitivity, positive predictive value, F1, ROC AUC and average precision are "
        "unweighted means over the classes.",
    )

    def baseline(self, labels: Floats) -> list[float]:
        shares = np.bincount(labels.astype(np.intp), minlength=self.n_outputs) / len(labels)
        return [float(share) for share in shares]

    def errors(self, labels: Floats, values: Floats) -> Floats:
        return np.asarray(values - (labels[:, None] == np.arange(self.n_outputs)))

    def from_outputs(self, outputs: Floats) -> tuple[Floats, Floats]:
        from scipy.special import log_softmax  # Slow to import, and planning never comes here.

        log_p = log_softmax(outputs, axis=1)
        with np.errstate(divide="ignore"):
            log_rest = np.log1p(-np.exp(log_p))
        # Only the likeliest class can round to 1, so only its rest is summed from the others.
        is_top = np.arange(outputs.shape[1]) == outputs.argmax(axis=1, keepdims=True)
        log_rest[is_top] = np.logaddexp.reduce(np.where(is_top, -np.inf, log_p), axis=1)
        return np.exp(log_p), log_p - log_rest

    def impossible(self, values: Floats) -> Iterator[tuple[Mask, str, str]]:
        yield from super().impossible(values)
        is_off = np.abs(values.sum(axis=1, keepdims=True) - 1) > ROUNDING * self.n_outputs**0.5
        yield is_off, "probabilities that don't sum to 1", "Give a probability for every class."

    def answers(self, labels: Floats, values: Floats) -> tuple[np.ndarray, Floats]:
        of_truth = values[np.arange(len(labels)), labels.astype(np.intp)]
        return np.array(self.classes, object)[values.argmax(axis=1)], 1 - of_truth

    def decisions(self, values: Floats, threshold: float | None) -> Integers:
        return np.asarray(values.argmax(axis=1))

    def mean_of_heads(self, outputs: "Tensor") -> "Tensor":
        return outputs.log_softmax(2).logsumexp(1) - math.log(outputs.shape[1])

    def loss(self) -> "nn.Module":
        from torch import nn

        return nn.CrossEntropyLoss()

    def scorer(
        self, labels: Floats, predictions: "Predictions", threshold: float | Floats | None
    ) -> "Scorer":
        from heldout.metrics.multiclass import MulticlassScorer

        return MulticlassScorer(labels, predictions)

    def curves(self, labels: Floats, predictions: "Predictions") -> dict[str, Any]:
        from heldout.metrics.multiclass import curves

        return curves(labels, predictions)

    def traces(self, labels: Floats, predictions: "Predictions") -> dict[str, "Trace"]:
        from heldout.metrics.multiclass import traces

        return traces(labels, predictions)
