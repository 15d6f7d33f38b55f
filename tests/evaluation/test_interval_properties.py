"""What holds for every interval and comparison, on random small and awkward sets."""

import numpy as np
import pytest

from heldout.core.predictions import Predictions
from heldout.core.task import task_for
from heldout.evaluation.dependence import Dependence
from heldout.evaluation.scoring import build_metrics
from tests.support.predictions import BINARY, REGRESSION, TASKS, column, labelled

SEVERAL = [task_for(t.kind, targets=dict.fromkeys("xy", t)) for t in (BINARY, REGRESSION)]
CONSTANT_BY_CONSTRUCTION = {"roc_auc", "balanced_accuracy"}


def awkward(task, seed):
    random = np.random.default_rng(seed)
    size = random.choice([2, 3, 5, 17, 30, 100])
    shape = size, task.n_outputs
    if task.has_an_output_per_class:
        labels = 1.0 * random.choice(3, (size, 1), p=[0.6, 0.35, 0.05])
        signal = 2.0 * (labels == np.arange(3))
    elif task.has_classes:
        labels = 1.0 * (random.random(shape) < random.choice([0.1, 0.5]))
        signal = 2 * labels - 1
    else:
        signal = labels = random.standard_t(2, shape).round(random.choice([0, 5]))

    def member():
        outputs = signal + random.choice([0, 0.3, 1, 5]) * random.normal(size=shape)
        return Predictions.from_outputs(task, outputs * random.choice([1, 1, 100]))

    models = {"a": [member(), member()], "b": [member()]}
    labels = np.where(random.random(shape) < 0.3, np.nan, labels) if task.targets else labels[:, 0]
    groups = random.integers(size // 2 + 1, size=size) if seed % 2 else range(size)
    return labelled(
        labels,
        models,
        dependence=Dependence.of(column(groups)),
        metric=str(random.choice([name for name in task.metric_names if name != "ece"])),
        slices={"third": {"first": np.arange(size) % 3 == 0}},
    )


def with_parts(score):
    return [score, *(score.classes or {}).values(), *(score.targets or {}).values()]


@pytest.mark.parametrize("task", [*TASKS.values(), *SEVERAL], ids=[*TASKS, "labels", "values"])
def test_intervals_are_possible_and_agree_with_their_tests(task):
    for seed in range(60):
        metrics = build_metrics(awkward(task, seed), 40)
        scores = metrics.ensemble, metrics.models["b"].ensemble, metrics.slices["third"]["first"]
        for score in (part for whole in (*scores, metrics.baseline) for part in with_parts(whole)):
            for name, (low, high) in score.intervals.items():
                lowest, highest = task.metric(name).bounds
                assert lowest <= low <= high <= highest, (seed, name)
                assert np.isfinite([low, high]).all(), (seed, name)
                assert low < high or (name in CONSTANT_BY_CONSTRUCTION and low == 0.5), (seed, name)
                assert low - 1e-12 <= score.metrics[name] <= high + 1e-12, (seed, name)

        lowest, highest = task.metric(metrics.metric).bounds
        for comparison in (c for c in (*metrics.comparisons, *metrics.gains) if c.interval):
            low, high = comparison.interval
            assert lowest - highest <= low <= high <= highest - lowest, seed
            assert low - 1e-12 <= comparison.difference <= high + 1e-12, seed
            if (metrics.metric, comparison.b) == ("roc_auc", "baseline"):
                assert -0.5 <= low <= high <= 0.5, seed
        for comparison in (c for c in metrics.comparisons if c.interval):
            low, high = comparison.interval
            if comparison.p_unadjusted is not None or not comparison.is_with_itself:
                assert (comparison.p_unadjusted < 0.05) == (not low <= 0 <= high), seed
