import numpy as np
import pytest
from sklearn import metrics

from heldout.config.select import Select
from heldout.core.outcome import Outcome
from heldout.ensemble.selection import choose
from heldout.ensemble.weights import GREEDY_STEPS
from tests.support.predictions import REGRESSION, from_logits, noisy, predicted

LABELS = 1.0 * (np.arange(120) % 3 == 0)
MODELS = {"a": noisy(LABELS, 3, 0), "b": noisy(LABELS, 1.5, 1), "c": noisy(LABELS, 2.5, 2)}


def chosen(models=MODELS, labels=LABELS, metric="roc_auc", **select):
    return choose(Select(metric=metric, **select), models, Outcome(labels), Outcome(labels))


def test_equal_weights_sum_to_one():
    assert chosen(weights="equal").weights == pytest.approx(dict.fromkeys("abc", 1 / 3))


def test_given_weights_go_by_name_and_are_normalised():
    assert chosen(weights={"c": 3, "a": 1, "b": 0}).weights == {"a": 0.25, "b": 0, "c": 0.75}


@pytest.mark.parametrize(
    ("metric", "reference", "pick"),
    [("roc_auc", metrics.roc_auc_score, max), ("log_loss", metrics.log_loss, min)],
)
def test_best_follows_the_direction_of_the_metric(metric, reference, pick):
    scores = {name: reference(LABELS, model.values) for name, model in MODELS.items()}
    best, selection = pick(scores, key=scores.get), chosen(metric=metric, weights="best")
    assert selection.scores == pytest.approx(scores)
    assert selection.best_model == best
    assert selection.weights == {name: name == best for name in MODELS}


def test_a_model_whose_score_is_undefined_loses():
    models = {"flat": predicted([1, 1, 1], REGRESSION), "wrong": predicted([3, 2, 1], REGRESSION)}
    assert chosen(models, np.array([1.0, 2, 3]), "spearman").best_model == "wrong"


def test_greedy_matches_an_obvious_forward_selection():
    models = {name: noisy(LABELS, 3 + seed, seed) for seed, name in enumerate("abc")}

    def loss(picks):
        mean = np.mean([models[name].values[:, 0] for name in picks], axis=0)
        return -np.log(np.where(LABELS == 1, mean, 1 - mean)).mean().round(12)

    stages = [[]]
    for _ in range(GREEDY_STEPS):
        stages.append(min(([*stages[-1], name] for name in models), key=loss))
    picks = min(stages[1:], key=loss)

    selection = chosen(models, metric="log_loss", weights="greedy")
    assert len(set(picks)) > 1
    assert selection.weights == pytest.approx({m: picks.count(m) / len(picks) for m in models})
    assert [step["added"] for step in selection.evidence["weights"]["steps"]] == picks
    assert selection.evidence["weights"]["score"] == pytest.approx(loss(picks))


def test_greedy_finds_the_mix_in_which_errors_cancel():
    labels = np.arange(10.0)
    offsets = {"high": 1, "low": -3, "wild": 50}
    models = {name: predicted(labels + offset, REGRESSION) for name, offset in offsets.items()}
    selection = chosen(models, labels, "rmse", weights="greedy")
    assert selection.weights == {"high": 0.75, "low": 0.25, "wild": 0}


def test_models_are_judged_at_a_given_threshold():
    expected = {name: metrics.f1_score(LABELS, m.values >= 0.2) for name, m in MODELS.items()}
    assert chosen(metric="f1", threshold=0.2).scores == pytest.approx(expected)


def test_with_a_fitted_threshold_each_model_is_judged_at_its_own():
    # No probability reaches 0.5, as with a rare outcome, so there every F1 would be 0.
    rare = {name: from_logits(model.own_scores - 15) for name, model in MODELS.items()}
    selection = chosen(rare, metric="f1", threshold="f1", weights="best")
    assert selection.best_model == "b"
    assert selection.scores["b"] == selection.evidence["threshold"]["f1"] > 0.6


def test_a_model_that_cannot_meet_the_floor_loses():
    models = {"flat": predicted([0.9] * len(LABELS)), "sharp": MODELS["b"]}
    selection = chosen(models, metric="recall", threshold={"precision": 0.8}, weights="best")
    assert (selection.scores["flat"], selection.best_model) == (None, "sharp")
