import numpy as np
import pytest
from sklearn import metrics

from heldout.core.outcome import Outcome
from heldout.core.task import task_for
from heldout.metrics.targets import metric_value
from tests.support.predictions import BINARY, TASKS, score, tied
from tests.support.reference import reference

pytestmark = pytest.mark.parametrize("seed", range(4))


@pytest.mark.parametrize("kind", TASKS)
def test_every_metric_agrees_with_its_reference_on_tied_scores(kind, seed):
    labels, predictions = tied(kind, seed)
    threshold = 0.2 + seed / 10
    expected = reference(labels, predictions, threshold)
    found = score(labels, predictions, threshold=threshold).metrics
    assert found == pytest.approx(expected, rel=0, abs=1e-9)


@pytest.mark.parametrize("kind", TASKS)
def test_row_order_changes_no_metric(kind, seed):
    labels, predictions = tied(kind, seed)
    order = np.random.default_rng(seed).permutation(len(labels))
    shuffled = score(labels[order], predictions.take(order)).metrics
    assert shuffled == pytest.approx(score(labels, predictions).metrics, rel=0, abs=1e-12)


@pytest.mark.parametrize("kind", TASKS)
def test_a_metric_measured_alone_equals_the_one_measured_with_the_rest(kind, seed):
    labels, predictions = tied(kind, seed)
    alone = {
        name: metric_value(name, Outcome(labels), predictions)
        for name in task_for(kind).metric_names
    }
    assert alone == score(labels, predictions).metrics


def test_a_threshold_changes_the_decided_metrics_and_no_others(seed):
    labels, predictions = tied("binary", seed)
    names = [*BINARY.metric_names, "net_benefit"]
    low, high = (score(labels, predictions, names, t).metrics for t in (0.15, 0.6))
    assert {name for name in low if low[name] != high[name]} == {
        metric.name for metric in BINARY.metrics if metric.needs_threshold
    }


def test_binary_confusion_counts_agree_with_scikit_learn(seed):
    labels, predictions = tied("binary", seed)
    tn, fp, fn, tp = metrics.confusion_matrix(labels, predictions.values[:, 0] >= 0.5).ravel()
    assert score(labels, predictions).confusion == {"tn": tn, "fp": fp, "fn": fn, "tp": tp}


@pytest.mark.parametrize("kind", TASKS)
def test_a_whole_weight_scores_like_its_row_repeated(kind, seed):
    labels, predictions = tied(kind, seed)
    weights = np.random.default_rng(seed).integers(1, 4, len(labels))
    rows = np.repeat(np.arange(len(labels)), weights)
    expected = reference(labels[rows], predictions.take(rows), 0.5)
    assert score(Outcome(labels, weights=weights), predictions).metrics == pytest.approx(expected)
