"""Metrics under competing risks, against scikit-survival and slow, plain definitions."""

import numpy as np
import pytest
from scipy.optimize import least_squares
from sklearn.metrics import brier_score_loss, roc_auc_score
from sksurv.nonparametric import cumulative_incidence_competing_risks

from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import task_for
from heldout.metrics.survival.follow_up import FollowUp
from tests.support.survival import with_competing

TASK = task_for("competing_risks", horizon=3.0)
NAMES = [metric.name for metric in TASK.metrics]


def drawn(seed, rows=150, digits=0, **how):
    table, risk_by = with_competing(seed, rows, digits, **how)
    risks = risk_by(3).round(2).clip(0.01)
    return Outcome(table["time"], table["status"]), Predictions(TASK, risks[:, None])


def measured(outcome, predictions, counts=None):
    counts = np.ones(len(outcome)) if counts is None else counts
    found = TASK.scorer(outcome, predictions, 0.2).measure(counts[None], NAMES).metrics
    return {name: its[0] for name, its in found.items()}


def aalen_johansen(outcome):
    times, risks = cumulative_incidence_competing_risks(outcome.events, outcome.values)
    return risks[1, times <= 3][-1]


@pytest.mark.parametrize(("seed", "digits"), [(0, 0), (1, 0), (2, 1), (3, None)])
def test_they_equal_their_definitions_with_tied_times_and_risks(seed, digits):
    outcome, predictions = drawn(seed, digits=digits)
    times, status, risks = outcome.values, outcome.events, predictions.values[:, 0]
    lost = np.unique(times[status == 0])
    at_risk = [((times > at) | (times == at) & (status == 0)).sum() for at in lost]
    stays = 1 - np.array([((times == at) & (status == 0)).sum() for at in lost]) / at_risk
    before = np.array([1 / stays[lost < time].prod() for time in times])
    weights = np.where(times > 3, 1 / stays[lost <= 3].prod(), before * (status > 0))
    cases = (status == 1) & (times <= 3)

    wins = (np.sign(risks[:, None] - risks) + 1) / 2
    later = (times[:, None] < times) | (times[:, None] == times) & (status != 1)
    earlier = (times[:, None] > times) & (status == 2)
    harrell = (status == 1)[:, None] * (later | earlier)
    uno = (cases * before)[:, None] * (later * before[:, None] + earlier * before)
    brier, observed = brier_score_loss(cases, risks, sample_weight=weights), aalen_johansen(outcome)
    expected = {
        "harrell_c": np.average(wins, weights=harrell),
        "uno_c": np.average(wins, weights=uno),
        "roc_auc": roc_auc_score(cases, risks, sample_weight=weights),
        "brier_score": brier,
        "ipa": 1 - brier / (observed * (1 - observed)),
        "observed_expected": observed / risks.mean(),
    }
    found = measured(outcome, predictions)
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert TASK.baseline(outcome) == pytest.approx([observed])
    assert np.mean(TASK.errors(outcome, predictions.values) ** 2) == pytest.approx(brier)


def test_calibration_is_that_of_the_jackknifes_pseudo_values():
    outcome, predictions = drawn(0, rows=300, digits=1)
    without = np.array([aalen_johansen(outcome[np.arange(300) != row]) for row in range(300)])
    pseudo, linear = 300 * aalen_johansen(outcome) - 299 * without, predictions.linked()[:, 0]
    np.testing.assert_allclose(FollowUp(outcome).pseudo_values(3), pseudo, atol=0.01)

    def errors(line):
        return 1 - np.exp(-np.exp(line[0] + (line[1] if line[1:].size else 1) * linear)) - pseudo

    found = measured(outcome, predictions)
    assert found["calibration_intercept"] == pytest.approx(
        least_squares(errors, [0]).x[0], abs=2e-3
    )
    line = least_squares(errors, [0, 1]).x
    assert found["calibration_slope"] == pytest.approx(line[1], abs=2e-3)


def test_a_line_restores_risks_that_were_distorted():
    table, risk_by = with_competing(0, 20_000, digits=1)
    outcome, linear = Outcome(table["time"], table["status"]), np.log(-np.log1p(-risk_by(3)))
    assert TASK.line(outcome, 2 * linear + 1) == pytest.approx((0.5, -0.5), abs=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_a_resample_counts_as_its_rows_repeated(seed):
    outcome, predictions = drawn(seed)
    rows = np.random.default_rng(seed).integers(0, 150, 150)
    weighted = measured(outcome, predictions, np.bincount(rows, minlength=150).astype(float))
    for name, value in measured(outcome[rows], predictions.take(rows)).items():
        # A row keeps its pseudo-value in a resample.
        assert weighted[name] == pytest.approx(value, abs=0.1 if "calibration" in name else 1e-9)


def test_nothing_at_the_horizon_is_known_if_no_row_outlasts_it():
    found = measured(*drawn(0, longest=2.0))
    defined = {name for name, value in found.items() if np.isfinite(value)}
    assert defined == {"harrell_c", "uno_c"}
