import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn import metrics

from heldout.config.select import Select
from heldout.core.outcome import Outcome
from heldout.ensemble.members import MemberKey, model_ensembles
from heldout.ensemble.predictor import Member
from heldout.ensemble.selection import Selection, choose, pool
from tests.support.predictions import noisy, predicted, tied

LABELS = 1.0 * (np.arange(90) % 3 == 0)
SELECT = Select(metric="roc_auc", weights={"a": 3, "b": 1}, calibration="platt", threshold="f1")


def members_of(split):
    seeds = [("a", 0), ("a", 1), ("a", 2), ("b", 0)]
    return {
        MemberKey(split, model, seed): noisy(LABELS, 2, 10 * split + number)
        for number, (model, seed) in enumerate(seeds)
    }


def ensemble_of(split):
    return selected(split).ensemble_of(Member(**key._asdict()) for key in members_of(split))


def combined(split):
    return ensemble_of(split).predictor.combine(members_of(split))


def selected(split, select=SELECT):
    return choose(
        select, model_ensembles(members_of(split)), Outcome(LABELS), Outcome(LABELS[: 10 + split])
    )


def best_f1(labels, p):
    precision, recall, _ = metrics.precision_recall_curve(labels, p)
    return max(2 * precision * recall / np.maximum(precision + recall, 1e-12))


def test_members_share_their_models_weight_and_calibration_follows_averaging():
    selection, members = selected(0), members_of(0)
    values = [its.values for its in members.values()]
    mean = 0.75 * np.mean(values[:3], axis=0) + 0.25 * values[3]
    expected = expit(selection.calibration.intercept + selection.calibration.slope * logit(mean))
    assert combined(0).values == pytest.approx(expected)
    assert selection.evidence["calibration"] == pytest.approx(
        {
            "log_loss_before": metrics.log_loss(LABELS, mean),
            "log_loss_after": metrics.log_loss(LABELS, expected),
        }
    )


def test_the_threshold_is_fitted_on_the_calibrated_ensemble():
    selection = selected(0)
    p = combined(0).values[:, 0]
    assert metrics.f1_score(LABELS, p >= selection.threshold) == pytest.approx(best_f1(LABELS, p))


def test_stored_choices_load_back_unchanged(tmp_path):
    selection = choose(
        SELECT, dict.fromkeys("ab", predicted([0, 0.3, 1] * 30)), Outcome(LABELS), Outcome(LABELS)
    )
    selection.save(tmp_path / "selection.json", {})
    assert selection.calibration.limit is not None
    assert Selection.load(tmp_path / "selection.json") == selection


@pytest.mark.parametrize(
    ("kind", "baseline"),
    [("binary", [0.25]), ("multiclass", [0.75, 0.25, 0]), ("regression", [0.25])],
)
def test_the_baseline_comes_from_the_training_labels(kind, baseline):
    labels, model = tied(kind, 0)
    select = Select(metric="rmse" if kind == "regression" else "accuracy")
    selection = choose(select, {"a": model}, Outcome(labels), Outcome(np.array([0.0, 0, 0, 1])))
    assert selection.baseline == baseline
    assert selection.threshold == (0.5 if kind == "binary" else None)


def test_several_splits_average_their_calibrated_ensembles():
    selections = [selected(0), selected(1)]
    each = [combined(0), combined(1)]
    choices = pool(SELECT, selections, [Outcome(LABELS)] * 2, each)
    mean = choices.mean_of([ensemble_of(0), ensemble_of(1)])
    found = mean.predictor.combine(members_of(1) | members_of(0))
    assert found.values == pytest.approx((each[0].values + each[1].values) / 2)
    assert mean.threshold == choices.threshold


def test_several_splits_fit_one_threshold_to_their_pooled_validation_rows():
    selections = [selected(0), selected(1)]
    ensembles = [combined(n) for n in (0, 1)]
    choices = pool(SELECT, selections, [Outcome(LABELS)] * 2, ensembles)
    labels, p = np.tile(LABELS, 2), np.concatenate([e.values[:, 0] for e in ensembles])
    assert metrics.f1_score(labels, p >= choices.threshold) == pytest.approx(best_f1(labels, p))
    assert choices.scores["a"] == pytest.approx(np.mean([s.scores["a"] for s in selections]))
    assert choices.baseline == pytest.approx([(4 / 10 + 4 / 11) / 2])
