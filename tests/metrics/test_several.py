"""Several targets, against the same code and scikit-learn on each target alone."""

import numpy as np
import pytest
from sklearn.metrics import f1_score, mean_absolute_error, roc_auc_score

from heldout.config.select import Select
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import task_for
from heldout.ensemble.selection import choose
from heldout.evaluation.scoring import build_metrics
from heldout.metrics.bootstrap import Bootstrap
from tests.support.predictions import labelled
from tests.support.reference import studentised, wilson
from tests.support.samples import audit_of, findings_of, plain

BINARY = task_for("binary", classes=("0", "1"))
TASK = task_for("binary", targets=dict.fromkeys(["a", "b", "blank", "negative"], BINARY))
THRESHOLDS = {"a": 0.3, "b": 0.7, "blank": 0.5, "negative": 0.5}


@pytest.fixture
def example():
    random = np.random.default_rng(0)
    values = random.uniform(0.05, 0.95, (80, 4)).round(1).clip(0.05, 0.95)
    labels = (random.random((80, 4)) < values).astype(float)
    labels[:, 2], labels[:, 3] = np.nan, 0
    labels[random.random((80, 4)) < 0.3] = np.nan
    return labels, Predictions(TASK, values)


def scored(labels, predictions, threshold, metric, resamples=30):
    changes = {"ensemble": predictions, "baseline": predictions, "best_model": None}
    given = labelled(
        labels, {"m": [predictions] * 2}, threshold=threshold, metric=metric, **changes
    )
    return build_metrics(given, resamples)


def of_column(metric, labels, values, at):
    known = ~np.isnan(labels[:, at])
    return metric(labels[known, at], values[known, at])


def test_the_mean_is_over_the_targets_where_a_metric_is_defined(example):
    labels, predictions = example
    metrics = scored(labels, predictions, THRESHOLDS, "roc_auc")
    score, values = metrics.ensemble, predictions.values
    aucs = [of_column(roc_auc_score, labels, values, at) for at in (0, 1)]
    assert [its.metrics["roc_auc"] for its in score.targets.values()] == pytest.approx(
        [*aucs, None, None]
    )
    assert score.metrics["roc_auc"] == pytest.approx(np.mean(aucs), abs=1e-12)
    assert (score.targets_averaged["roc_auc"], score.targets_averaged["f1"]) == (2, 3)
    assert "mean over the 2 targets" in " ".join(metrics.notes)

    f1s = [of_column(f1_score, labels, values >= [0.3, 0.7, 0, 0], at) for at in (0, 1)]
    assert score.metrics["f1"] == pytest.approx(sum(f1s) / 3)
    assert score.targets["blank"].samples == 0


def test_the_interval_resamples_whole_rows(example):
    labels, predictions = example
    bootstrap, means = Bootstrap(np.arange(80), 30), []
    for counts in np.concatenate(list(bootstrap.counts())):
        rows = np.repeat(np.arange(80), counts.astype(int))
        aucs = [
            of_column(roc_auc_score, labels[rows], predictions.values[rows], at) for at in (0, 1)
        ]
        means.append(np.mean(aucs))
    found = scored(labels, predictions, THRESHOLDS, "roc_auc").ensemble
    size = 4 / np.linalg.norm([1 / (labels[:, at] == y).sum() for at in (0, 1) for y in (0, 1)])
    expected = wilson(found.metrics["roc_auc"], means, 80, size)
    assert found.intervals["roc_auc"] == pytest.approx(expected)


def test_regression(example):
    labels, values = example[0][:, :2], example[1].values[:, :2]
    task = task_for("regression", targets=dict.fromkeys("ab", task_for("regression")))
    errors = [of_column(mean_absolute_error, labels, values, at) for at in (0, 1)]
    score = scored(labels, Predictions(task, values), None, "mae").ensemble
    assert score.metrics["mae"] == pytest.approx(np.mean(errors))
    for at, target in enumerate(score.targets.values()):
        losses, known = np.nan_to_num(abs(values - labels)[:, at]), ~np.isnan(labels[:, at])
        expected = studentised(losses, np.arange(80), 30, 1.0 * known)
        assert target.intervals["mae"] == pytest.approx(expected)


def test_the_mean_of_two_copies_of_a_target_has_its_interval():
    random = np.random.default_rng(0)
    labels, values = random.normal(size=(2, 200, 1)).repeat(2, axis=2)
    task = task_for("regression", targets=dict.fromkeys("ab", task_for("regression")))
    score = scored(labels, Predictions(task, values), None, "mae").ensemble
    own = score.targets["a"].intervals
    assert score.intervals["mae"] == pytest.approx(own["mae"])
    for name in ("rmse", "r2"):  # Their means are linearised.
        assert score.intervals[name] == pytest.approx(own[name], abs=np.ptp(own[name]) / 10)


def test_each_target_gets_the_choices_that_it_would_get_alone(example):
    labels, predictions = example
    select = Select(metric="roc_auc", calibration="platt", threshold="f1")
    together = choose(select, {"m": predictions}, Outcome(labels), Outcome(labels))
    for at, (name, _, its_outcome, its) in enumerate(
        list(predictions.of_targets(Outcome(labels)))[:2]
    ):
        alone = choose(select, {"m": its}, its_outcome, its_outcome)
        assert together.threshold[name] == alone.threshold
        assert together.calibration.targets[name] == alone.calibration
        assert together.baseline[at] == alone.baseline[0]
    assert together.threshold["negative"] == 0.5


def test_a_target_with_one_class_in_a_partition_is_only_a_warning():
    rare = np.where(np.arange(200) == 0, 1, np.where(np.arange(200) % 5, 0, np.nan))
    audit = audit_of(plain(z=rare, hint=np.arange(200) % 2), target=["y", "z"])
    assert {(f.level, *f.columns) for f in findings_of(audit, "one_class")} == {("warning", "z")}
    assert audit.partitions["train"].targets["z"].classes["1"] == 1
    assert "'hint' alone predicts the target 'y'" in findings_of(audit, "target_leak")[0].message
