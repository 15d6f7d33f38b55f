import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.metrics import brier_score_loss, roc_auc_score

from heldout.core.follow_up import FollowUp, exposures, signed
from heldout.core.predictions import Predictions, average, load_predictions, save_predictions
from heldout.core.task import task_for
from heldout.ensemble.calibration import fit_calibration
from heldout.ensemble.members import weighted
from heldout.errors import HeldoutError
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.curves import curves_of
from tests.support.predictions import column, score
from tests.support.survival import TASK, censored, in_whole_years, kaplan_meier_risk, reference

NAMES = (*TASK.metric_names, *TASK.costly_metric_names)


@pytest.mark.parametrize("digits", [0, 6], ids=["tied", "distinct"])
@pytest.mark.parametrize("longest", [4.2, 30], ids=["heavy censoring", "light censoring"])
@pytest.mark.parametrize("seed", range(4))
def test_each_metric_equals_scikit_survivals(seed, longest, digits):
    labels, predictions = censored(seed, 100 + 9 * seed, longest, digits)
    expected = reference(labels, predictions)
    assert score(labels, predictions, NAMES, None).metrics == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("digits", [0, 6])
def test_a_resample_scores_like_its_rows_repeated(digits):
    labels, predictions = censored(0, digits=digits)
    (counts,) = Bootstrap(np.arange(len(labels)), 3).counts()
    found = TASK.scorer(labels, predictions, None).measure(counts, TASK.metric_names).metrics
    for at, drawn in enumerate(counts.astype(int)):
        rows = np.repeat(np.arange(len(labels)), drawn)
        expected = reference(labels[rows], predictions.take(rows))
        assert {name: its[at] for name, its in found.items()} == pytest.approx(
            {name: expected[name] for name in found}
        )


@pytest.mark.parametrize("horizon", [1, 3, 3.5])
def test_in_whole_years_each_metric_is_that_of_the_uncensored_rows(horizon):
    """Every row comes once with each time of censoring, so the weights must be exact."""
    _, until, linear = in_whole_years(0, 80)
    risks, cases = -np.expm1(-horizon * np.exp(linear)), until <= horizon
    rows, lost = np.repeat(np.arange(80), 6), np.tile([1, 1, 2, 3, 4, 99], 80)
    labels = signed(np.minimum(until[rows], lost), until[rows] <= lost)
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
    assert score(labels, predictions, list(expected), None).metrics == pytest.approx(expected)
    curves = curves_of(labels, predictions)
    for name in ("brier_score", "ipa", "roc_auc"):
        assert curves["over_time"][name][-1] == pytest.approx(expected[name])
    benefit = curves["net_benefit"]
    for threshold, found in zip(benefit["threshold"], benefit["model"], strict=True):
        gains = np.where(cases, 1, -threshold / (1 - threshold))
        assert found == pytest.approx(np.mean(gains * (risks >= threshold)), abs=1e-4)


def test_in_whole_years_fitted_risks_are_the_true_ones():
    """With Breslow's and Nelson and Aalen's hazards they are about 0.03 too low."""
    labels, until, linear = in_whole_years(0, 60_000)
    task, truth = task_for("survival", horizon=5), np.mean(until <= 5)
    slope, intercept = task.line(labels, linear)
    assert task.from_outputs(intercept + slope * linear)[0].mean() == pytest.approx(
        truth, abs=0.007
    )
    # The Poisson loss of trees and networks is least at the events over the exposure.
    shares = task.for_training(labels, labels)
    hazard = (shares > 0).sum() / np.abs(shares).sum()
    assert 1 - np.exp(-hazard) == pytest.approx(truth, abs=0.007)


def test_tied_events_leave_the_risk_set_one_by_one():
    labels = signed(np.array([1, 1, 1, 2.0]), np.array([True, True, False, False]))
    assert FollowUp(labels).cumulative_hazards() == pytest.approx([0, 7 / 12, 7 / 12])
    assert exposures(labels, labels, 1.5) == pytest.approx([5 / 7, 5 / 7, -1, -1])


def test_a_time_of_zero_keeps_its_event():
    labels = signed(np.array([0, 0, 1, 5.0]), np.array([True, False, True, False]))
    predictions = Predictions(TASK, np.array([[0.9], [0.95], [0.5], [0.1]]))
    assert TASK.events(labels) == 2
    assert score(labels, predictions, NAMES, None).metrics["harrell_c"] == 3 / 4


def test_if_no_row_outlasts_the_horizon_its_metrics_are_undefined():
    labels, predictions = censored(0, longest=2.4)
    found = score(labels, predictions, NAMES, None, Bootstrap(np.arange(len(labels)), 20))
    assert set(found.undefined) == {"roc_auc", "brier_score", "ipa", "observed_expected"}
    assert "harrell_c" in found.intervals
    assert "roc" not in curves_of(labels, predictions)


def test_the_curves_rest_on_kaplan_and_meiers_estimate():
    labels, predictions = censored(1, 300, digits=1)
    curves, risks = curves_of(labels, predictions), predictions.values[:, 0]
    lowest, groups = rankdata(risks) - 0.5 < 300 / 4, curves["risk_groups"]
    assert 1 - groups["0"]["event_free"][-1] == pytest.approx(kaplan_meier_risk(labels[lowest], 3))
    assert groups["0"]["at_risk"] == [(np.abs(labels[lowest]) >= t).sum() for t in range(4)]
    benefit = curves["net_benefit"]
    assert risks.min() > 0.01  # So at that threshold, the model treats all.
    expected = kaplan_meier_risk(labels, 3) * 100 / 99 - 1 / 99
    assert (benefit["model"][0], benefit["treat_all"][0]) == pytest.approx((expected, expected))
    metrics = reference(labels, predictions)
    assert [curves["over_time"][name][-1] for name in ("roc_auc", "brier_score")] == pytest.approx(
        [metrics["roc_auc"], metrics["brier_score"]]
    )


def test_exposures_add_up_to_the_events_over_nelson_and_aalens_hazard():
    labels = signed(np.array([1, 2, 2, 4, 5.0]), np.array([True, True, False, True, False]))
    assert exposures(labels, labels, 3) == pytest.approx([0.2 / 0.45, 1, -1, -1, -1])
    # Other rows get the training rows' hazard, however soon they end.
    short = signed(np.array([0.5, 0.5, 1.5]), np.array([True, False, False]))
    assert exposures(short, labels, 3) == pytest.approx([0.2 / 0.45, 0, -0.2 / 0.45])


def test_nothing_is_claimed_for_a_horizon_that_no_row_reached():
    labels, predictions = censored(0, 300, longest=2, digits=2)
    with pytest.raises(HeldoutError, match=r"followed for 1.9.* at most"):
        fit_calibration("platt", labels, predictions)
    curves = curves_of(labels, predictions)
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
    labels, predictions = censored(0, 3000, digits=3)
    wrong = Predictions.from_outputs(TASK, 2 * predictions.scores + 1.5)
    mended = fit_calibration("platt", labels, wrong).apply(wrong)
    metrics = score(labels, mended, NAMES, None).metrics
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
