"""One of several classes, with a probability for each."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from heldout.core.arrays import Floats
from heldout.core.links import Softmax
from heldout.core.outcome import Outcome
from heldout.core.presentation import Drawing, Plotted, Terms
from heldout.core.scoring import Predicted, Scorer
from heldout.core.task import Task
from heldout.tasks.binary import OF_ANY_CLASSES

if TYPE_CHECKING:
    from torch import nn


class Multiclass(Task):
    has_classes = has_an_output_per_class = predicts_probabilities = has_regions = True
    link = Softmax()
    calibrations = ("temperature",)
    metrics = tuple(
        replace(metric, bounds=(0, 2)) if metric.name == "brier_score" else metric
        for metric in OF_ANY_CLASSES
    )
    headline = "log_loss"
    terms = Terms(
        beside_the_headline=("log_loss", "accuracy", "balanced_accuracy", "f1"),
        per_part=("precision", "recall", "f1", "roc_auc", "average_precision"),
        target="the outcome {name} ({classes:,} classes)",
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
        decision_rule="the class with the largest probability",
    )

    def baseline(self, outcome: Outcome) -> list[float]:
        counts = np.bincount(outcome.values.astype(np.intp), outcome.weights, self.n_outputs)
        return [float(share) for share in counts / counts.sum()]

    def errors(self, outcome: Outcome, values: Floats) -> Floats:
        return np.asarray(values - (outcome.columns == np.arange(self.n_outputs)))

    def loss(self) -> "nn.Module":
        from torch import nn

        return nn.CrossEntropyLoss()

    def scorer(
        self, outcome: Outcome, predictions: Predicted, threshold: float | Floats | None
    ) -> Scorer:
        from heldout.metrics.multiclass import MulticlassScorer

        return MulticlassScorer(outcome, predictions, self.classes)

    def figures(self, plotted: Plotted) -> Iterator[Drawing]:
        from heldout.figures.classification import classification

        return classification(plotted)
