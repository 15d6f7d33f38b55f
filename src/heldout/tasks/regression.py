"""A number, predicted in the target's own units."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from heldout.core.arrays import Floats
from heldout.core.regions import Ranges
from heldout.core.sample_size import Outcome, for_a_mean
from heldout.core.task import Metrics, Task, Terms

if TYPE_CHECKING:
    from torch import nn

    from heldout.core.predictions import Predictions
    from heldout.figures.canvas import Drawing
    from heldout.metrics.scorer import Scorer
    from heldout.report.evidence import Evidence


class Regression(Task):
    predicts_a_mean = True
    has_regions = True
    metric_names = ("mae", "mse", "rmse", "r2", "spearman")
    lower_is_better = ("mae", "mse", "rmse")
    metric_ranges = {
        **dict.fromkeys(lower_is_better, (0, math.inf)),
        "r2": (-math.inf, 1),
        "spearman": (-1, 1),
    }
    headline, headline_of_several = "rmse", "r2"
    terms = Terms(
        beside_the_headline=("rmse", "mae", "r2"),
        per_part=("rmse", "mae", "r2", "spearman"),
        target="the continuous target {name}",
        baseline="mean",
        loss_name="mean squared error",
        regression="a linear regression",
        per_subgroup=("rmse", "mae", "r2"),
        error="the absolute difference",
    )

    def nonconformity(self, labels: Floats, values: Floats) -> Floats:
        return abs(labels - values[:, 0])

    def regions(self, values: Floats, bound: float) -> Ranges:
        return Ranges.around(values[:, 0], bound)

    def rows_needed(self, outcome: Outcome, parameters: int, fit: float) -> dict[str, int]:
        return for_a_mean(parameters, fit, outcome.variation)

    def fit_of(self, metrics: Metrics, baseline: Metrics) -> float | None:
        return metrics["r2"]

    def loss(self) -> "nn.Module":
        from torch import nn

        return nn.MSELoss()

    def scorer(
        self, labels: Floats, predictions: "Predictions", threshold: float | Floats | None
    ) -> "Scorer":
        from heldout.metrics.regression import RegressionScorer

        return RegressionScorer(labels, predictions)

    def curves(self, labels: Floats, predictions: "Predictions") -> dict[str, Any]:
        from heldout.metrics.regression import curves

        return curves(labels, predictions)

    def figures(self, evidence: "Evidence") -> Iterator["Drawing"]:
        from heldout.figures.regression import regression

        return regression(evidence)
