"""Small inputs for the tests of metrics and choices."""

import numpy as np
import pyarrow as pa

from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions, average
from heldout.core.task import task_for
from heldout.evaluation.labelled import Dependence, LabelledPredictions, LabelledSplits
from heldout.metrics.across_splits import Design
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.scores import score_all

CALIBRATION = ("calibration_slope", "calibration_intercept", "observed_expected")
BINARY = task_for("binary", classes=("no", "yes"))
MULTICLASS = task_for("multiclass", classes=("a", "b", "c"))
REGRESSION = task_for("regression")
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
    outcome = labels if isinstance(labels, Outcome) else Outcome(labels)
    names = names or predictions.task.metric_names
    bootstrap = bootstrap or Bootstrap(np.arange(len(labels)), 0)
    return score_all(outcome, [(predictions, names)], threshold, bootstrap)[0].score


def column(values):
    return pa.chunked_array([list(values)])


def labelled(labels, models, **changes):
    """Return labelled predictions of test rows. `models` gives each model's list of members."""
    labels = np.array(labels, float)
    ensemble = average([average(members) for members in models.values()])
    task, ids = ensemble.task, column(f"s{row:03}" for row in range(len(labels)))
    fields = {
        "partition": "test",
        "ids": ids,
        "outcome": Outcome(labels),
        "dependence": Dependence.of(ids),
        "ensemble": ensemble,
        "members": {
            model: {f"seed-{seed}": member for seed, member in enumerate(members)}
            for model, members in models.items()
        },
        "baseline": predicted([task.baseline(Outcome(labels))] * len(labels), task),
        "threshold": 0.5 if task.kind == "binary" else None,
        "metric": task.headline,
        "best_model": next(iter(models)),
    }
    return LabelledPredictions(**fields | changes)


def side_by_side(splits, kind="shuffled"):
    """Take labelled predictions of one size as the folds of one table."""
    outcome = Outcome.join([split.outcome for split in splits])
    ids = column(
        f"{name}-{at}" for at, split in enumerate(splits) for name in split.ids.to_pylist()
    )
    rows = np.arange(len(outcome)).reshape(len(splits), -1)
    return LabelledSplits(
        splits=splits,
        design=Design(kind, list(rows), [range(len(splits))], 1 / (len(splits) - 1)),
        ids=ids,
        outcome=outcome,
        dependence=Dependence.of(ids),
        best_model=splits[0].best_model,
        slices={
            name: {value: np.tile(its, len(splits)) for value, its in values.items()}
            for name, values in splits[0].slices.items()
        },
    )
