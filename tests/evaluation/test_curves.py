import numpy as np
import pytest
from sklearn import metrics

from heldout.core.outcome import Outcome
from heldout.metrics.curves import MAX_POINTS, curves_of
from tests.support.predictions import TASKS, from_logits, noisy, predicted, score, tied


def lengths(node):
    if isinstance(node, list):
        return [len(node)]
    return [length for child in node.values() for length in lengths(child)]


def test_short_roc_and_precision_recall_curves_agree_with_scikit_learn():
    labels, predictions = tied("binary", 0)
    curves, p = curves_of(Outcome(labels), predictions), predictions.values[:, 0]
    fpr, tpr, _ = metrics.roc_curve(labels, p, drop_intermediate=False)
    precision, recall, _ = metrics.precision_recall_curve(labels, p)
    assert curves["roc"] == {"fpr": pytest.approx(fpr), "tpr": pytest.approx(tpr)}
    assert curves["precision_recall"] == {
        "recall": pytest.approx(recall[-2::-1]),
        "precision": pytest.approx(precision[-2::-1]),
    }


@pytest.mark.parametrize("kind", TASKS)
def test_no_curve_grows_with_the_samples(kind):
    random, task = np.random.default_rng(0), TASKS[kind]
    labels = 1.0 * random.integers(max(2, task.n_outputs), size=5000)
    predictions = from_logits(random.normal(size=(5000, task.n_outputs)), task)
    assert 10 < max(lengths(curves_of(Outcome(labels), predictions))) <= MAX_POINTS


def test_a_thinned_roc_curve_keeps_its_ends_and_its_area():
    labels = 1.0 * (np.arange(20_000) % 50 == 0)
    predictions = noisy(labels, 1, seed=0)
    roc = curves_of(Outcome(labels), predictions)["roc"]
    assert [(roc["fpr"][end], roc["tpr"][end]) for end in (0, -1)] == [(0, 0), (1, 1)]
    expected = metrics.roc_auc_score(labels, predictions.values)
    assert metrics.auc(roc["fpr"], roc["tpr"]) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_the_reliability_curve_adds_up_to_the_ece(kind):
    labels, predictions = tied(kind, 0)
    curve = curves_of(Outcome(labels), predictions)["reliability"]
    gaps = np.abs(np.subtract(curve["observed"], curve["predicted"]))
    assert sum(curve["samples"]) == len(labels)
    expected = score(labels, predictions).metrics["ece"]
    assert np.average(gaps, weights=curve["samples"]) == pytest.approx(expected)


def test_net_benefit_matches_a_count_at_each_threshold():
    labels, predictions = tied("binary", 0)
    curve = curves_of(Outcome(labels), predictions)["net_benefit"]
    assert len(curve["threshold"]) == 99
    for t, model, all_ in zip(curve["threshold"], curve["model"], curve["treat_all"], strict=True):
        benefits = np.where(labels == 1, 1, -t / (1 - t))
        treated = predictions.values[:, 0] >= t
        assert (model, all_) == pytest.approx(((benefits * treated).mean(), benefits.mean()))


def test_one_class_has_no_ranking_curves():
    curves = curves_of(Outcome(np.zeros(3)), predicted([0.1, 0.2, 0.3]))
    assert set(curves) == {"reliability", "calibration", "risks", "net_benefit"}
