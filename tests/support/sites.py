"""Sites of unequal sizes, each left out in turn."""

from dataclasses import replace

import numpy as np

from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import task_for
from tests.support.predictions import BINARY, TASKS, labelled, predicted

KINDS = {
    **TASKS,
    "survival": task_for("survival", horizon=1.0),
    "several": task_for("binary", targets={"x": BINARY, "y": BINARY}),
}


def left_out(sizes=(200, 80, 20, 3), kind="binary", seed=0, without_events=(-1,)):
    """The model `good` sees the signal, and `poor` sees it with more noise."""
    task, random = KINDS[kind], np.random.default_rng(seed)
    site = np.repeat(np.arange(len(sizes)), sizes)
    is_spared = np.isin(site, np.arange(len(sizes))[list(without_events)])
    signal = 1.5 * random.normal(size=(len(site), task.n_outputs))
    seen = signal + random.logistic(size=signal.shape)
    if task.has_events:
        outcome = Outcome(np.exp(-seen[:, 0]), (random.random(len(site)) < 0.8) & ~is_spared)
    elif task.has_classes:
        labels = seen.argmax(axis=1)[:, None] if task.has_an_output_per_class else seen > 0
        labels = labels * ~is_spared[:, None]
        outcome = Outcome(labels if task.targets else labels[:, 0])
    else:
        outcome = Outcome(seen[:, 0])
    noise = 2 * random.normal(size=signal.shape)
    models = {"good": signal, "poor": signal + noise}
    models = {name: [Predictions.from_outputs(task, its)] for name, its in models.items()}
    threshold = dict.fromkeys(task.targets, 0.5) or (0.5 if task.has_threshold else None)
    baseline = predicted([task.baseline(outcome)] * len(site), task)
    whole = labelled(outcome.values, models, outcome=outcome, threshold=threshold)
    (split,), masks = whole.splits, {f"s{at}": site == at for at in range(len(sizes))}
    splits = [
        replace(
            split,
            rows=np.flatnonzero(rows),
            ensemble=split.ensemble.take(rows),
            members={name: {"seed-0": its.take(rows)} for name, (its,) in models.items()},
            baseline=baseline.take(rows),
        )
        for rows in masks.values()
    ]
    return replace(whole, splits=splits, variation="sites", folds=len(sizes), sites={"site": masks})
