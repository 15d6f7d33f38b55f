"""What averaging gained, against scikit-learn on the same resamples."""

import numpy as np
import pytest
from sklearn.metrics import f1_score, log_loss, roc_auc_score

from heldout.evaluation.dependence import Dependence
from heldout.evaluation.scoring import build_metrics
from tests.support.predictions import column, labelled, noisy, predicted
from tests.support.reference import bootstrap_error, draws, student

GROUPS = np.arange(80) // 2
LABELS = 1.0 * (np.arange(80) % 3 == 0)
MODELS = {"a": [noisy(LABELS, 2, seed) for seed in range(3)], "b": [noisy(LABELS, 1, seed=3)]}
REFERENCES = {
    "roc_auc": roc_auc_score,
    "log_loss": log_loss,
    "f1": lambda labels, values: f1_score(labels, values >= 0.5),
}


def gains_of(models, resamples=0, labels=LABELS, **changes):
    metrics = build_metrics(labelled(labels, models, **changes), resamples)
    return {(gain.a, gain.b): gain for gain in metrics.gains}


@pytest.mark.parametrize("metric", REFERENCES)
def test_each_step_of_averaging_is_a_paired_difference(metric):
    seeds, (other,) = ([member.values[:, 0] for member in MODELS[name]] for name in "ab")
    averaged = np.mean(seeds, axis=0)

    def expected(rows):
        def score(values):
            return REFERENCES[metric](LABELS[rows], values[rows])

        of_seeds, equal = np.mean([score(seed) for seed in seeds]), score((averaged + other) / 2)
        return {
            ("models.a", "members.a"): score(averaged) - of_seeds,
            ("equal_weight", "members"): equal - (of_seeds + score(other)) / 2,
            ("equal_weight", "models.a"): equal - score(averaged),
            ("ensemble", "equal_weight"): score(other) - equal,
        }

    dependence = Dependence.of(column(GROUPS))
    found = gains_of(MODELS, 20, metric=metric, ensemble=MODELS["b"][0], dependence=dependence)
    assert {pair: gain.difference for pair, gain in found.items()} == pytest.approx(
        expected(np.arange(80))
    )
    resampled = [expected(rows) for rows in draws(GROUPS, 20)]
    for pair, gain in found.items():
        differences = [resample[pair] for resample in resampled]
        interval = student(gain.difference, bootstrap_error(differences, 40), 39)
        if metric == "log_loss":
            assert gain.interval == pytest.approx(interval)
        else:  # A bounded score rests on fewer samples, and its error has a floor.
            assert np.mean(gain.interval) == pytest.approx(gain.difference)
            assert 0.999 < np.ptp(gain.interval) / np.ptp(interval) < 1.2
        assert gain.p_value is None


def test_one_member_has_nothing_to_gain():
    assert gains_of({"b": MODELS["b"]}) == {}


def test_seeds_that_agree_gain_exactly_nothing():
    (gain,) = gains_of({"b": MODELS["b"] * 3}, 20, metric="log_loss").values()
    assert (gain.difference, gain.interval) == (0, (0, 0))


def test_the_gain_in_an_undefined_metric_is_null():
    (gain,) = gains_of({"a": [predicted([0.1, 0.2])] * 2}, 20, labels=[0, 0]).values()
    assert (gain.difference, gain.interval) == (None, None)


def test_resamples_without_a_positive_are_left_out_of_a_gain_in_recall():
    labels = 1.0 * (np.arange(60) < 2)
    seeds = [predicted(0.9 * labels + 0.05), predicted(0.3 * labels + 0.05)]
    assert not all(labels[rows].any() for rows in draws(np.arange(60), 50))
    (gain,) = gains_of({"a": seeds}, 50, labels=labels, metric="recall").values()
    # The resamples agree, so the error is the step of one positive among two.
    assert (gain.difference, gain.interval[1]) == (0.5, 1)
    assert gain.interval[0] < 0


def test_calibration_is_a_gain_even_with_one_member():
    (member,) = MODELS["b"]
    calibrated = predicted(member.values[:, 0] ** 2)
    found = gains_of({"b": [member]}, metric="log_loss", ensemble=calibrated)
    expected = log_loss(LABELS, calibrated.values) - log_loss(LABELS, member.values)
    assert found["ensemble", "equal_weight"].difference == pytest.approx(expected)


@pytest.mark.parametrize(("metric", "is_fair"), [("f1", False), ("roc_auc", True)])
def test_a_threshold_fitted_to_the_ensemble_wins_it_no_comparison(metric, is_fair):
    fitted = labelled(LABELS, MODELS, metric=metric, threshold=0.3, is_threshold_fitted=True)
    metrics = build_metrics(fitted, 20)
    assert {c.b for c in metrics.comparisons} == {"baseline", *(["models.a"] if is_fair else [])}
    assert bool(metrics.gains) == is_fair
    assert any("not compared" in note for note in metrics.notes) != is_fair
