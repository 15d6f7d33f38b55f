import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from heldout.evaluation.dependence import Dependence
from heldout.metrics.bootstrap import Bootstrap
from tests.support.predictions import CALIBRATION, TASKS, column, predicted, score, tied
from tests.support.reference import calibration, draws, expanded_percentiles, reference

SIZE = 120
_random = np.random.default_rng(0)
UNITS = {
    "sample": Dependence.of(column(range(SIZE))),
    "group": Dependence.of(column(_random.integers(25, size=SIZE))),
    "block": Dependence.of(column(range(SIZE)), column(_random.random(SIZE).round(2))),
}


def assert_intervals_match(found, resampled, units):
    assert found.keys() == resampled[0].keys() - {"ece"}
    for name, interval in found.items():
        expected = expanded_percentiles([values[name] for values in resampled], max(units) + 1)
        assert interval == pytest.approx(expected, rel=0, abs=1e-9), name


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("kind", TASKS)
def test_intervals_match_scikit_learn_on_the_same_draws(kind, unit):
    labels, predictions = tied(kind, 1, SIZE)
    units = UNITS[unit].codes
    resampled = [reference(labels[rows], predictions.take(rows)) for rows in draws(units, 12)]
    found = score(labels, predictions, bootstrap=Bootstrap(units, 12)).intervals
    assert_intervals_match(found, resampled, units)


@pytest.mark.parametrize("unit", UNITS)
def test_calibration_intervals_match_a_logistic_fit_of_each_draw(unit):
    labels, predictions = tied("binary", 1, SIZE)
    units = UNITS[unit].codes
    resampled = [calibration(labels[r], predictions.values[r, 0]) for r in draws(units, 12)]
    found = score(labels, predictions, CALIBRATION, bootstrap=Bootstrap(units, 12)).intervals
    assert_intervals_match(found, resampled, units)


def test_draws_continue_from_one_chunk_to_the_next():
    units = np.arange(30_000) % 7
    chunks = list(Bootstrap(units, 10, seed=3).counts())
    expected = [np.bincount(rows, minlength=len(units)) for rows in draws(units, 10, seed=3)]
    assert len(chunks) > 1
    assert np.array_equal(np.concatenate(chunks), expected)


def test_resamples_with_one_class_are_counted_and_left_out():
    labels, scores = np.array([1.0, 0, 0, 1, 0, 0, 0, 0]), np.linspace(0.9, 0.1, 8)
    units = np.arange(8)
    aucs = [roc_auc_score(labels[r], scores[r]) for r in draws(units, 60) if np.ptp(labels[r])]
    found = score(labels, predicted(scores), bootstrap=Bootstrap(units, 60))
    assert found.undefined_resamples["roc_auc"] == 60 - len(aucs) > 0
    assert found.intervals["roc_auc"] == pytest.approx(expanded_percentiles(aucs, 8))


def test_few_units_widen_the_percentiles_and_many_do_not():
    values = np.linspace(0, 1, 1001)
    assert Bootstrap(np.arange(10**5), 1001).interval(values) == pytest.approx((0.025, 0.975), 1e-3)
    # The normal tail beyond 2.2622 * sqrt(10 / 9), Student's t for 9 degrees of freedom.
    assert Bootstrap(np.arange(10), 1001).interval(values)[0] == pytest.approx(0.00855, abs=1e-5)


def test_one_unit_gives_no_interval():
    labels, predictions = tied("binary", 0)
    assert score(labels, predictions, bootstrap=Bootstrap(np.zeros(80, int), 50)).intervals == {}
