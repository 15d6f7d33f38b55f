"""A number, predicted in the target's own units."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from heldout.core.arrays import Floats
from heldout.core.outcome import Outcome
from heldout.core.presentation import Drawing, Plotted, Terms
from heldout.core.scoring import Metric, Predicted, Scorer
from heldout.core.task import Task

if TYPE_CHECKING:
    from torch import nn


class Regression(Task):
    predicts_a_mean = has_regions = True
    metrics = (
        Metric("mae", "MAE", (0, math.inf), lower_is_better=True),
        Metric("mse", "MSE", (0, math.inf), lower_is_better=True),
        Metric("rmse", "RMSE", (0, math.inf), lower_is_better=True),
        Metric("r2", "R²", (-math.inf, 1)),
        Metric("spearman", "Spearman correlation", (-1, 1)),
    )
    headline, headline_of_several = "rmse", "r2"
    terms = Terms(
        beside_the_headline=("rmse", "mae", "r2"),
        per_part=("rmse", "mae", "r2", "spearman"),
        target="the continuous outcome {name}",
        baseline="mean",
        loss_name="mean squared error",
        regression="a linear regression",
        per_subgroup=("rmse", "mae", "r2"),
        error="the absolute difference",
    )

    def loss(self) -> "nn.Module":
        from torch import nn

        return nn.MSELoss()

    def scorer(
        self, outcome: Outcome, predictions: Predicted, threshold: float | Floats | None
    ) -> Scorer:
        from heldout.metrics.regression import RegressionScorer

        return RegressionScorer(outcome, predictions)

    def figures(self, plotted: Plotted) -> Iterator[Drawing]:
        from heldout.figures.regression import regression

        return regression(plotted)
