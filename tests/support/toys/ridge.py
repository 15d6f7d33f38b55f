"""A toy kind of model, written as a new one would be: ridge regression on a bootstrap sample."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from heldout.core.predictions import Predictions
from heldout.core.task import task_for
from heldout.models.learner import Learner
from heldout.storage.files import read_json, write_json


class Ridge(Learner):
    """Least squares with a penalty, for one target without classes."""

    kind: Literal["ridge"]
    penalty: float = 1.0

    tasks = ("regression", "median")
    noun = "ridge regression"
    stored = {"weights": "ridge.json"}

    def fit(self, train, validation, context):
        count, weights = len(train.outcome), train.outcome.fit_weights
        shares = None if weights is None else weights / weights.sum()
        rows = np.random.default_rng(context.seed).choice(count, count, p=shares)
        inputs = _with_ones(train.inputs.unpack())[rows]
        gram = inputs.T @ inputs + self.penalty * np.diag([0] + [1] * train.spec.n_features)
        slopes = np.linalg.solve(gram, inputs.T @ train.outcome.values[rows])
        return Line(train.task.kind, slopes.tolist(), train.preprocessing)

    @classmethod
    def load_predictor(cls, weights, preprocessing, device, threads):
        stored = read_json(weights)
        return Line(stored["task"], stored["slopes"], preprocessing)


@dataclass
class Line:
    task: str
    slopes: list
    preprocessing: object

    def predict(self, rows):
        values = _with_ones(self.preprocessing.transform(rows)) @ self.slopes
        return Predictions(task_for(self.task), values[:, None])

    def save(self, folder, provenance):
        write_json(folder / "ridge.json", {"task": self.task, "slopes": self.slopes})


def _with_ones(inputs):
    return np.column_stack([np.ones(len(inputs)), inputs])
