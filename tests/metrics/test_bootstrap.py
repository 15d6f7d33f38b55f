import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from heldout.core.outcome import Outcome
from heldout.evaluation.dependence import Dependence
from heldout.metrics.bootstrap import MOST_UNITS, Bootstrap
from heldout.metrics.scores import score_all
from tests.support.predictions import CALIBRATION, TASKS, column, predicted, score, tied
from tests.support.reference import (
    calibration,
    draws,
    expanded_percentiles,
    reference,
    studentised,
    wilson,
)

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
    units, task = UNITS[unit].codes, predictions.task
    resampled = [reference(labels[rows], predictions.take(rows)) for rows in draws(units, 12)]
    (found,) = score_all(
        Outcome(labels), [(predictions, task.metric_names)], 0.5, Bootstrap(units, 12)
    )
    assert found.score.intervals.keys() == set(task.metric_names) - {"ece"}
    for name, interval in found.score.intervals.items():
        values = [of_draw[name] for of_draw in resampled]
        assert found.resampled[name] == pytest.approx(values, rel=0, abs=1e-9), name
        if np.isfinite(bounds := task.metric(name).bounds).all():
            estimate, size = found.score.metrics[name], found.sizes[name]
            expected = wilson(estimate, values, max(units) + 1, size, bounds)
            assert interval == pytest.approx(expected, rel=0, abs=1e-9), name


@pytest.mark.parametrize("unit", UNITS)
def test_the_intervals_of_errors_are_studentised(unit):
    labels, predictions = tied("regression", 1, SIZE)
    units, errors = UNITS[unit].codes, predictions.values[:, 0] - labels
    found = score(labels, predictions, bootstrap=Bootstrap(units, 200)).intervals
    assert found["mae"] == pytest.approx(studentised(abs(errors), units, 200))
    assert found["mse"] == pytest.approx(studentised(errors**2, units, 200))
    assert found["rmse"] == pytest.approx(np.sqrt(found["mse"]), rel=1e-4)
    low, high = studentised(errors**2, units, 200, (labels - labels.mean()) ** 2)
    assert found["r2"] == pytest.approx((1 - high, 1 - low), abs=0.01)  # Each draw has its mean.


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_log_loss_also_allows_for_three_mistakes_that_were_not_seen(kind):
    labels, predictions = tied(kind, 1, SIZE)
    p, rows = predictions.values, np.arange(SIZE)
    losses = -np.log((np.hstack([1 - p, p]) if kind == "binary" else p)[rows, labels.astype(int)])
    low, high = studentised(losses, rows, 200)
    found = score(labels, predictions, bootstrap=Bootstrap(rows, 200)).intervals["log_loss"]
    assert found == pytest.approx((low, losses.mean() + np.hypot(high - losses.mean(), 3 / SIZE)))


def test_the_losses_of_very_many_units_get_percentiles():
    errors = np.random.default_rng(0).normal(size=MOST_UNITS + 1)
    rows = np.arange(len(errors))
    found = score(
        0 * errors, predicted(errors, TASKS["regression"]), ["mae"], None, Bootstrap(rows, 40)
    )
    random = np.random.default_rng(0)
    values = [abs(errors[random.integers(len(rows), size=len(rows))]).mean() for _ in range(40)]
    assert found.intervals["mae"] == pytest.approx(expanded_percentiles(values, len(rows)))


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
    expected = wilson(roc_auc_score(labels, scores), aucs, 8, size=2 / np.hypot(1 / 2, 1 / 6))
    assert found.intervals["roc_auc"] == pytest.approx(expected)


def test_few_units_widen_the_percentiles_and_many_do_not():
    values = np.linspace(0, 1, 1001)
    assert Bootstrap(np.arange(10**5), 1001).interval(values) == pytest.approx((0.025, 0.975), 1e-3)
    # The normal tail beyond 2.2622 * sqrt(10 / 9), Student's t for 9 degrees of freedom.
    assert Bootstrap(np.arange(10), 1001).interval(values)[0] == pytest.approx(0.00855, abs=1e-5)


def test_one_unit_gives_no_interval():
    labels, predictions = tied("binary", 0)
    assert score(labels, predictions, bootstrap=Bootstrap(np.zeros(80, int), 50)).intervals == {}
