"""What the tasks with classes share."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.links import logit, sigmoid
from heldout.core.regions import Sets
from heldout.core.sample_size import Outcome, for_classes
from heldout.core.task import Metrics, Task

if TYPE_CHECKING:
    from heldout.figures.canvas import Drawing
    from heldout.report.evidence import Evidence

ROUNDING = 1e-3
"""Loose enough for probabilities that another tool rounded to three decimals."""


class Classification(Task):
    has_classes = True
    has_regions = True
    predicts_probabilities = scores_restate_values = True
    value_name, score_name = "probability", "log_odds"
    metric_names: ClassVar[tuple[str, ...]] = (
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
    calibration_metric_names: ClassVar[tuple[str, ...]] = ("ece",)
    lower_is_better = ("log_loss", "brier_score", "ece")
    metric_ranges: ClassVar[dict[str, tuple[float, float]]] = {
        **dict.fromkeys([*metric_names, "specificity", "npv"], (0, 1)),
        **dict.fromkeys(["log_loss", "observed_expected"], (0, math.inf)),
        "mcc": (-1, 1),
    }

    def strata(self, labels: Floats) -> Integers:
        return np.nan_to_num(labels).astype(np.intp)

    def impossible(self, values: Floats) -> Iterator[tuple[Mask, str, str]]:
        yield from super().impossible(values)
        way_out = "Give probabilities, not logits or percentages."
        yield (values < 0) | (values > 1), "a probability outside [0, 1]", way_out

    def by_class(self, values: Floats) -> Floats:
        """Return one target's probabilities with a column for every class."""
        return values

    def nonconformity(self, labels: Floats, values: Floats) -> Floats:
        return 1 - self.by_class(values)[np.arange(len(labels)), labels.astype(np.intp)]

    def regions(self, values: Floats, bound: float) -> Sets:
        return Sets.up_to(self.classes, 1 - self.by_class(values), bound)

    def impossible_scores(self, values: Floats, scores: Floats) -> tuple[Mask, str, str]:
        return (
            ~(np.abs(sigmoid(scores) - values) <= ROUNDING),
            "log-odds that contradict the probability",
            "Log-odds are log(p / (1 - p)): correct them, or remove the column.",
        )

    def link(self, values: Floats) -> Floats:
        return logit(values)

    def by_outcome(self, labels: Floats, target: str) -> dict[str, Mask]:
        return {name: labels == at for at, name in enumerate(self.classes)}

    def rows_needed(self, outcome: Outcome, parameters: int, fit: float) -> dict[str, int]:
        baseline = outcome.baseline
        shares = baseline if self.has_an_output_per_class else [1 - baseline[0], baseline[0]]
        return for_classes(shares, parameters, fit)

    def fit_of(self, metrics: Metrics, baseline: Metrics) -> float | None:
        """Nagelkerke's R²."""
        own, null = metrics["log_loss"], baseline["log_loss"]
        return math.expm1(2 * (own - null)) / math.expm1(-2 * null) if own and null else None

    def figures(self, evidence: "Evidence") -> Iterator["Drawing"]:
        from heldout.figures.classification import classification

        return classification(evidence)
