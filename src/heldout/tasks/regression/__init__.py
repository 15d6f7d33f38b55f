"""A number, predicted in the target's own units."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from heldout.arrays import Floats
from heldout.tasks.regions import Ranges
from heldout.tasks.sample_size import Outcome, for_a_mean
from heldout.tasks.task import Metrics, Task
from heldout.tasks.terms import Terms

if TYPE_CHECKING:
    from torch import nn

    from heldout.metrics.values import Scorer
    from heldout.predictions.values import Predictions
    from heldout.report.evidence import Evidence
    from heldout.report.figures.canvas import Drawing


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
        from heldout.tasks.regression.scoring import RegressionScorer

        return RegressionScorer(labels, predictions)

    def curves(self, labels: Floats, predictions: "Predictions") -> dict[str, Any]:
        from heldout.tasks.regression.scoring import curves

        return curves(labels, predictions)

    def figures(self, evidence: "Evidence") -> Iterator["Drawing"]:
        from heldout.tasks.regression.figures import regression

        return regression(evidence)


TASK = Regression
