"""Small inputs for the tests of metrics and choices."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions, average
from heldout.core.task import task_for
from heldout.evaluation.dependence import Dependence
from heldout.evaluation.labelled import LabelledSet, SplitPredictions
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
    split = {
        "rows": np.arange(len(labels)),
        "ensemble": ensemble,
        "members": {
            model: {f"seed-{seed}": member for seed, member in enumerate(members)}
            for model, members in models.items()
        },
        "baseline": predicted([task.baseline(Outcome(labels))] * len(labels), task),
        "threshold": 0.5 if task.kind == "binary" else None,
        "conformal": None,
    }
    split = {name: changes.pop(name, default) for name, default in split.items()}
    fields = {
        "partition": "test",
        "ids": ids,
        "outcome": Outcome(labels),
        "dependence": Dependence.of(ids),
        "splits": [SplitPredictions(**split)],
        "metric": task.headline,
        "best_model": next(iter(models)),
    }
    return LabelledSet(**fields | changes)


def side_by_side(sets, variation="shuffled"):
    """Take labelled predictions of one size as the folds of one table."""
    ids = column(f"{name}-{at}" for at, its in enumerate(sets) for name in its.ids.to_pylist())
    rows = np.arange(len(ids)).reshape(len(sets), -1)
    return replace(
        sets[0],
        ids=ids,
        outcome=Outcome.join([its.outcome for its in sets]),
        dependence=Dependence.of(ids),
        splits=[replace(its.splits[0], rows=own) for its, own in zip(sets, rows, strict=True)],
        variation=variation,
        folds=len(sets),
        scored_to_fitted=1 / max(len(sets) - 1, 1),
        slices={
            name: {value: np.tile(its, len(sets)) for value, its in values.items()}
            for name, values in sets[0].slices.items()
        },
    )
