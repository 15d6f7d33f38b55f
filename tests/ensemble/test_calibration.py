import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax, logit

from heldout.core.outcome import Outcome
from heldout.ensemble.calibration import MAX_SLOPE, MIN_SLOPE, fit_calibration
from heldout.metrics.targets import metric_value
from tests.support.predictions import MULTICLASS, from_logits, noisy, predicted, tied
from tests.support.reference import logistic_fit

METHODS = ["temperature", "platt"]


def calibrated(method, labels, predictions):
    return fit_calibration(method, Outcome(np.array(labels, float)), predictions).apply(predictions)


@pytest.mark.parametrize("stretch", [0.3, 4])
@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_the_temperature_minimises_the_log_loss(kind, stretch):
    labels, honest = tied(kind, 0, 300)
    if kind == "binary":
        logits = stretch * np.column_stack([0 * labels, logit(honest.values)])
        predictions = from_logits(logits[:, 1])
    else:
        logits = stretch * np.log(honest.values)
        predictions = from_logits(logits, MULTICLASS)

    def loss(temperature):
        return -log_softmax(logits / temperature, axis=1)[np.arange(300), labels.astype(int)].mean()

    best = minimize_scalar(loss, bounds=(0.05, 100), options={"xatol": 1e-9})
    fitted = fit_calibration("temperature", Outcome(labels), predictions)
    assert fitted.temperature == pytest.approx(best.x, rel=1e-5)
    assert metric_value("log_loss", Outcome(labels), fitted.apply(predictions)) == pytest.approx(
        best.fun
    )


@pytest.mark.parametrize("seed", range(3))
def test_platt_is_a_logistic_fit_to_platts_targets(seed):
    labels, honest = tied("binary", seed)
    x, positives, negatives = 3 * logit(honest.values[:, 0]) + 2, labels.sum(), (1 - labels).sum()
    targets = np.where(labels == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    # A soft target is a positive and a negative copy of its sample, weighted.
    expected = logistic_fit(np.tile(x, 2), np.repeat([1, 0], 80), np.append(targets, 1 - targets))
    fitted = fit_calibration("platt", Outcome(labels), from_logits(x))
    assert (fitted.intercept, fitted.slope) == pytest.approx(expected, abs=1e-8)
    assert fitted.apply(from_logits(x)).values[:, 0] == pytest.approx(
        expit(expected[0] + expected[1] * x)
    )


def test_platt_undoes_class_weights_and_a_temperature_does_not():
    random = np.random.default_rng(0)
    labels = 1.0 * (np.arange(5000) < 400)
    balanced = from_logits(labels - 0.5 + random.normal(size=5000))
    assert calibrated("platt", labels, balanced).values.mean() == pytest.approx(0.08, abs=0.002)
    assert calibrated("temperature", labels, balanced).values.mean() > 0.35


@pytest.mark.parametrize("scale", [1e-6, 1, 50, 1e6])
@pytest.mark.parametrize("method", METHODS)
def test_separable_data_gets_a_bounded_fit_that_keeps_the_order(method, scale):
    labels, predictions = np.array([0.0, 0, 1, 1]), from_logits(scale * np.array([-2, -1, 1, 3]))
    fitted = fit_calibration(method, Outcome(labels), predictions)
    assert MIN_SLOPE <= fitted.slope <= MAX_SLOPE
    assert (np.diff(fitted.apply(predictions).own_scores[:, 0]) > 0).all()


@pytest.mark.parametrize("method", METHODS)
def test_four_separable_samples_do_not_bring_certainty(method):
    found = calibrated(method, [0, 0, 1, 1], from_logits([-1, -1, 1, 1])).values
    assert 0.7 < found.max() < 0.9


def test_separable_classes_get_laplaces_rule_of_succession():
    found = calibrated("temperature", [0, 1, 2], from_logits(np.eye(3), MULTICLASS)).values
    assert found.diagonal() == pytest.approx(4 / 6)


@pytest.mark.parametrize("method", METHODS)
def test_a_model_worse_than_chance_is_not_turned_around(method):
    labels = 1.0 * (np.arange(60) % 2)
    fitted = fit_calibration(method, Outcome(labels), noisy(1 - labels, 1, seed=0))
    assert fitted.slope == pytest.approx(MIN_SLOPE)


@pytest.mark.parametrize("method", METHODS)
def test_scores_that_say_nothing_keep_their_scale(method):
    assert fit_calibration(method, Outcome(np.array([0.0, 0, 1])), predicted([0.5] * 3)).slope == 1


@pytest.mark.parametrize("method", METHODS)
def test_votes_with_certain_mistakes_are_calibrated_nearly_to_the_truth(method):
    random = np.random.default_rng(0)
    risks = random.random(1000)
    labels, votes = 1.0 * (random.random(1000) < risks), predicted(random.binomial(10, risks) / 10)
    truth, before, after = (
        metric_value("log_loss", Outcome(labels), predictions)
        for predictions in (predicted(risks), votes, calibrated(method, labels, votes))
    )
    assert after < truth + 0.05 < before


def test_multiclass_votes_with_certain_mistakes_are_softened():
    votes = predicted(np.eye(3)[[0, 1, 2, 0, 1, 2, 0, 1]], MULTICLASS)
    found = calibrated("temperature", [0, 1, 2, 0, 1, 2, 1, 2], votes)
    assert found.values.max(axis=1) == pytest.approx(6 / 8)


@pytest.mark.parametrize("method", METHODS)
def test_new_scores_past_those_seen_on_validation_keep_their_order(method):
    labels, votes = np.array([0.0, 0, 1, 0, 1, 1]), predicted([0, 0.2, 0.4, 0.6, 0.8, 1])
    new = from_logits([-np.inf, -700, -40, -3, 0, 3, 40, 41, np.inf])
    log_odds = fit_calibration(method, Outcome(labels), votes).apply(new).own_scores[:, 0]
    assert np.isfinite(log_odds).all()
    assert (np.diff(log_odds) > 0).all()
