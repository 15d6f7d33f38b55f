"""A toy task, written as a new one would be: the median of a number, by the pinball loss."""

import numpy as np

from heldout.core.task import Task, Terms


class Median(Task):
    metric_names = lower_is_better = ("pinball",)
    headline = "pinball"
    terms = Terms(
        beside_the_headline=(),
        per_part=("pinball",),
        target="the median of {name}",
        baseline="median",
        error="the absolute difference",
    )

    def baseline(self, labels):
        return [float(np.median(labels))]

    def loss(self):
        from torch import nn

        return nn.L1Loss()

    def scorer(self, labels, predictions, threshold):
        return Pinball(np.abs(predictions.values[:, 0] - labels) / 2)

    def curves(self, labels, predictions):
        return {"errors": np.sort(labels - predictions.values[:, 0]).tolist()}

    def figures(self, evidence):
        from heldout.figures.canvas import Canvas

        canvas = Canvas("Rank", "Error")
        canvas.axes.plot(evidence.by_split[0].curves["errors"])
        yield canvas.finish("errors", "Errors", "Half of them should lie above zero.")


class Pinball:
    def __init__(self, losses):
        self.losses = losses

    def measure(self, counts, names):
        from heldout.metrics.scorer import Values

        return Values({"pinball": counts @ self.losses / counts.sum(axis=1)})

    def confusion(self):
        return None
