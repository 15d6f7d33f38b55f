import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.metrics import brier_score_loss, roc_auc_score

from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions, average, load_predictions, save_predictions
from heldout.core.task import task_for
from heldout.ensemble.calibration import fit_calibration
from heldout.ensemble.members import weighted
from heldout.errors import HeldoutError
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.curves import curves_of
from heldout.metrics.survival.follow_up import FollowUp, exposures
from tests.support.predictions import column, score
from tests.support.survival import TASK, censored, in_whole_years, kaplan_meier_risk, reference

NAMES = [metric.name for metric in TASK.metrics]


@pytest.mark.parametrize("digits", [0, 6], ids=["tied", "distinct"])
@pytest.mark.parametrize("longest", [4.2, 30], ids=["heavy censoring", "light censoring"])
@pytest.mark.parametrize("seed", range(4))
def test_each_metric_equals_scikit_survivals(seed, longest, digits):
    outcome, predictions = censored(seed, 100 + 9 * seed, longest, digits)
    expected = reference(outcome, predictions)
    assert score(outcome, predictions, NAMES, None).metrics == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("digits", [0, 6])
def test_a_resample_scores_like_its_rows_repeated(digits):
    outcome, predictions = censored(0, digits=digits)
    (counts,) = Bootstrap(np.arange(len(outcome)), 3).counts()
    found = TASK.scorer(outcome, predictions, None).measure(counts, TASK.metric_names).metrics
    for at, drawn in enumerate(counts.astype(int)):
        rows = np.repeat(np.arange(len(outcome)), drawn)
        expected = reference(outcome[rows], predictions.take(rows))
        assert {name: its[at] for name, its in found.items()} == pytest.approx(
            {name: expected[name] for name in found}
        )


@pytest.mark.parametrize("horizon", [1, 3, 3.5])
def test_in_whole_years_each_metric_is_that_of_the_uncensored_rows(horizon):
    """Every row comes once with each time of censoring, so the weights must be exact."""
    _, until, linear = in_whole_years(0, 80)
    risks, cases = -np.expm1(-horizon * np.exp(linear)), until <= horizon
    rows, lost = np.repeat(np.arange(80), 6), np.tile([1, 1, 2, 3, 4, 99], 80)
    outcome = Outcome(np.minimum(until[rows], lost), until[rows] <= lost)
    predictions = Predictions(task_for("survival", horizon=horizon), risks[rows, None])
    pairs = cases[:, None] & (until[:, None] < until)
    brier = brier_score_loss(cases, risks)
    expected = {
        "brier_score": brier,
        "ipa": 1 - brier / cases.var(),
        "roc_auc": roc_auc_score(cases, risks),
        "uno_c": (risks[:, None] > risks)[pairs].mean(),
        "observed_expected": cases.mean() / risks.mean(),
    }
    assert score(outcome, predictions, list(expected), None).metrics == pytest.approx(expected)
    curves = curves_of(outcome, predictions)
    for name in ("brier_score", "ipa", "roc_auc"):
        assert curves["over_time"][name][-1] == pytest.approx(expected[name])
    benefit = curves["net_benefit"]
    for threshold, found in zip(benefit["threshold"], benefit["model"], strict=True):
        gains = np.where(cases, 1, -threshold / (1 - threshold))
        assert found == pytest.approx(np.mean(gains * (risks >= threshold)), abs=1e-4)


def test_in_whole_years_fitted_risks_are_the_true_ones():
    """With Breslow's and Nelson and Aalen's hazards they are about 0.03 too low."""
    outcome, until, linear = in_whole_years(0, 60_000)
    task, truth = task_for("survival", horizon=5), np.mean(until <= 5)
    slope, intercept = task.line(outcome, linear)
    assert task.link.predict(intercept + slope * linear)[0].mean() == pytest.approx(
        truth, abs=0.007
    )
    # The Poisson loss of trees and networks is least at the events over the exposure.
    shares = task.for_training(outcome, outcome)
    hazard = shares.had_event.sum() / shares.values.sum()
    assert 1 - np.exp(-hazard) == pytest.approx(truth, abs=0.007)


def test_tied_events_leave_the_risk_set_one_by_one():
    outcome = Outcome(np.array([1, 1, 1, 2.0]), np.array([True, True, False, False]))
    assert FollowUp(outcome).cumulative_hazards() == pytest.approx([0, 7 / 12, 7 / 12])
    assert exposures(outcome, outcome, 1.5).values == pytest.approx([5 / 7, 5 / 7, 1, 1])


def test_a_time_of_zero_keeps_its_event():
    outcome = Outcome(np.array([0, 0, 1, 5.0]), np.array([True, False, True, False]))
    predictions = Predictions(TASK, np.array([[0.9], [0.95], [0.5], [0.1]]))
    assert score(outcome, predictions, NAMES, None).metrics["harrell_c"] == 3 / 4


def test_if_no_row_outlasts_the_horizon_its_metrics_are_undefined():
    outcome, predictions = censored(0, longest=2.4)
    found = score(outcome, predictions, NAMES, None, Bootstrap(np.arange(len(outcome)), 20))
    assert set(found.undefined) == {
        "roc_auc",
        "brier_score",
        "ipa",
        "observed_expected",
        "net_benefit",
    }
    assert "harrell_c" in found.intervals
    assert "roc" not in curves_of(outcome, predictions)


def test_the_curves_rest_on_kaplan_and_meiers_estimate():
    outcome, predictions = censored(1, 300, digits=1)
    curves, risks = curves_of(outcome, predictions), predictions.values[:, 0]
    lowest, groups = rankdata(risks) - 0.5 < 300 / 4, curves["risk_groups"]
    assert 1 - groups["0"]["event_free"][-1] == pytest.approx(kaplan_meier_risk(outcome[lowest], 3))
    assert groups["0"]["at_risk"] == [(outcome.values[lowest] >= t).sum() for t in range(4)]
    benefit = curves["net_benefit"]
    assert risks.min() > 0.01  # So at that threshold, the model treats all.
    expected = kaplan_meier_risk(outcome, 3) * 100 / 99 - 1 / 99
    assert (benefit["model"][0], benefit["treat_all"][0]) == pytest.approx((expected, expected))
    metrics = reference(outcome, predictions)
    assert [curves["over_time"][name][-1] for name in ("roc_auc", "brier_score")] == pytest.approx(
        [metrics["roc_auc"], metrics["brier_score"]]
    )


def test_exposures_add_up_to_the_events_over_nelson_and_aalens_hazard():
    outcome = Outcome(np.array([1, 2, 2, 4, 5.0]), np.array([True, True, False, True, False]))
    found = exposures(outcome, outcome, 3)
    assert found.values == pytest.approx([0.2 / 0.45, 1, 1, 1, 1])
    assert found.events.tolist() == [1, 1, 0, 0, 0]
    # Other rows get the training rows' hazard, however soon they end.
    short = Outcome(np.array([0.5, 0.5, 1.5]), np.array([True, False, False]))
    assert exposures(short, outcome, 3).values == pytest.approx([0.2 / 0.45, 0, 0.2 / 0.45])


def test_nothing_is_claimed_for_a_horizon_that_no_row_reached():
    outcome, predictions = censored(0, 300, longest=2, digits=2)
    with pytest.raises(HeldoutError, match=r"followed for 1.9.* at most"):
        fit_calibration("platt", outcome, predictions)
    curves = curves_of(outcome, predictions)
    for group in curves["risk_groups"].values():
        assert 1 < curves["axis"]["times"][len(group["event_free"]) - 1] <= 2


@pytest.mark.parametrize("low", [80, 320])
def test_a_score_of_two_levels_gives_two_groups(low):
    scores = (np.arange(400.0) >= low)[:, None] - 1.0
    curves = curves_of(censored(0, 400)[0], Predictions.from_outputs(TASK, scores))
    assert [its["at_risk"][0] for its in curves["risk_groups"].values()] == [low, 400 - low]


def test_folds_that_choose_other_models_rank_their_rows_on_one_scale():
    own = censored(0, digits=3)[1]
    models = {"own": own, "imported": Predictions(TASK, own.values, 40 * np.exp(own.scores))}
    folds = [weighted(models, {name: 1}) for name in models]
    first, second = np.split(Predictions.join(folds).scores, 2)
    assert np.array_equal(first, second)


def test_recalibration_mends_risks_that_are_too_extreme_and_too_high():
    outcome, predictions = censored(0, 3000, digits=3)
    wrong = Predictions.from_outputs(TASK, 2 * predictions.scores + 1.5)
    mended = fit_calibration("platt", outcome, wrong).apply(wrong)
    metrics = score(outcome, mended, NAMES, None).metrics
    assert metrics["calibration_slope"] == pytest.approx(1, abs=1e-4)
    assert metrics["observed_expected"] == pytest.approx(1, abs=0.02)


def test_risks_are_averaged_and_a_file_keeps_its_horizon(tmp_path):
    first, second = (censored(seed, 5)[1] for seed in range(2))
    mean = average([first, second])
    assert mean.values == pytest.approx((first.values + second.values) / 2)
    save_predictions(tmp_path / "p.parquet", column("abcde"), mean, {})
    loaded = load_predictions(tmp_path / "p.parquet").predictions
    assert loaded.task == TASK != task_for("survival", horizon=4)
    assert loaded.scores == pytest.approx(np.log(-np.log(1 - mean.values)))
