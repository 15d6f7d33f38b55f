"""Small inputs for the tests of metrics and choices."""

import numpy as np
import pyarrow as pa

from heldout.evaluation.dependence import Dependence
from heldout.evaluation.labelled import LabelledPredictions
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.scores import score_all
from heldout.predictions.averaging import average
from heldout.predictions.values import Predictions
from heldout.selection.choosing import baseline_of
from heldout.tasks.metric_names import HEADLINE, METRICS
from heldout.tasks.task import Task

BINARY = Task(kind="binary", classes=("no", "yes"))
MULTICLASS = Task(kind="multiclass", classes=("a", "b", "c"))
REGRESSION = Task(kind="regression")
TASKS = {task.kind: task for task in (BINARY, MULTICLASS, REGRESSION)}


def predicted(values, task=BINARY):
    return Predictions(task, np.array(values, float).reshape(len(values), -1))


def from_logits(logits, task=BINARY):
    return Predictions.from_outputs(task, np.array(logits, float).reshape(len(logits), -1))


def tied(kind, seed, size=80):
    """Return labels, and informative predictions that take few distinct values."""
    random = np.random.default_rng(seed)
    if kind == "regression":
        labels = random.normal(5, 2, size).round()
        return labels, predicted((labels + random.normal(size=size)).round(), REGRESSION)
    if kind == "binary":
        probabilities = random.integers(1, 20, size) / 20
        return 1.0 * (random.random(size) < probabilities), predicted(probabilities)
    votes = random.integers(1, 5, (size, 3))
    probabilities = votes / votes.sum(axis=1, keepdims=True)
    labels = 1.0 * random.multinomial(1, probabilities).argmax(axis=1)
    return labels, predicted(probabilities, MULTICLASS)


def noisy(labels, noise, seed):
    """Return a binary model that is worse the larger `noise` is."""
    errors = np.random.default_rng(seed).normal(size=len(labels))
    return from_logits(2 * labels - 1 + noise * errors)


def score(labels, predictions, names=None, threshold=0.5, bootstrap=None):
    labels = np.array(labels, float)
    names = names or METRICS[predictions.task.kind]
    bootstrap = bootstrap or Bootstrap(np.arange(len(labels)), 0)
    return score_all(labels, [(predictions, names)], threshold, bootstrap)[0].score


def column(values):
    return pa.chunked_array([list(values)])


def labelled(labels, models, **changes):
    """Return a labelled on test rows. `models` gives each model's list of members."""
    labels = np.array(labels, float)
    ensemble = average([average(members) for members in models.values()])
    task, ids = ensemble.task, column(f"s{row:03}" for row in range(len(labels)))
    fields = {
        "partition": "test",
        "ids": ids,
        "labels": labels,
        "dependence": Dependence.of(ids),
        "ensemble": ensemble,
        "members": {
            model: {f"seed-{seed}": member for seed, member in enumerate(members)}
            for model, members in models.items()
        },
        "baseline": predicted([baseline_of(task, labels)] * len(labels), task),
        "threshold": 0.5 if task.kind == "binary" else None,
        "metric": HEADLINE[task.kind],
        "best_model": next(iter(models)),
    }
    return LabelledPredictions(**fields | changes)
