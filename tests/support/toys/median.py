"""A toy task, written as a new one would be: the median of a number, by the pinball loss."""

import numpy as np

from heldout.core.presentation import Terms
from heldout.core.scoring import Metric, Scorer, Values
from heldout.core.task import Task


class Median(Task):
    metrics = (Metric("pinball", "pinball loss", lower_is_better=True),)
    headline = "pinball"
    terms = Terms(
        beside_the_headline=(),
        per_part=("pinball",),
        target="the median of {name}",
        baseline="median",
        error="the absolute difference",
    )

    def baseline(self, outcome):
        return [float(np.median(outcome.values))]

    def loss(self):
        from torch import nn

        return nn.L1Loss()

    def scorer(self, outcome, predictions, threshold):
        return Pinball(outcome.values - predictions.values[:, 0])

    def figures(self, plotted):
        from heldout.figures.canvas import Canvas

        canvas = Canvas("Rank", "Error")
        canvas.axes.plot(plotted.curves["errors"])
        yield canvas.finish("errors", "Errors", "Half of them should lie above zero.")


class Pinball(Scorer):
    def __init__(self, errors):
        self.errors = errors

    def measure(self, counts, names):
        return Values({"pinball": counts @ np.abs(self.errors) / 2 / counts.sum(axis=1)})

    def curves(self):
        return {"errors": np.sort(self.errors).tolist()}
