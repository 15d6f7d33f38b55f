import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from heldout.core.outcome import Outcome
from heldout.core.predictions import average
from heldout.evaluation.comparisons import (
    compare,
    pairs_to_compare,
    with_p_values,
)
from heldout.evaluation.results import Comparison
from heldout.metrics import delong_test
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.scores import score_all
from tests.support.predictions import REGRESSION, noisy, predicted
from tests.support.reference import bootstrap_error, draws, student

ROWS = np.arange(90)
LABELS = 1.0 * (ROWS % 4 == 0)
GOOD, POOR = noisy(LABELS, 1, seed=0), noisy(LABELS, 2, seed=1)


def compared(first, second, metric, units=None, resamples=30, labels=LABELS):
    bootstrap = Bootstrap(np.arange(len(labels)) if units is None else units, resamples)
    a, b = score_all(Outcome(labels), [(first, [metric]), (second, [metric])], 0.5, bootstrap)
    return compare(("a", a), ("b", b), metric, Outcome(labels), bootstrap)


def with_raw_p(p_value, difference=0.1, interval=(-1, 1)):
    fields = {"difference": difference, "interval": interval, "p_unadjusted": p_value}
    return Comparison(a="a", b="b", metric="roc_auc", **fields)


def test_each_model_meets_the_best_and_the_ensemble_meets_that_and_the_baseline():
    assert pairs_to_compare(["x", "y", "z"], "y") == [
        ("models.x", "models.y"),
        ("models.z", "models.y"),
        ("ensemble", "models.y"),
        ("ensemble", "baseline"),
    ]


def test_auc_on_independent_samples_is_compared_by_delong():
    found, test = compared(GOOD, POOR, "roc_auc"), delong_test(LABELS, GOOD.values, POOR.values)
    assert found.method == "delong"
    assert (found.interval, found.p_unadjusted) == (test.interval, test.p_value)
    assert found.difference == pytest.approx(test.difference)


@pytest.mark.parametrize(
    ("metric", "reference", "units"),
    [("roc_auc", metrics.roc_auc_score, ROWS // 3), ("log_loss", metrics.log_loss, ROWS)],
)
def test_other_cases_use_the_same_draws_for_both_predictors(metric, reference, units):
    def gap(rows):
        return reference(LABELS[rows], GOOD.values[rows]) - reference(
            LABELS[rows], POOR.values[rows]
        )

    gaps, count = [gap(rows) for rows in draws(units, 30)], max(units) + 1
    error = bootstrap_error(gaps, count)
    found = compared(GOOD, POOR, metric, units)
    assert found.method == "bootstrap"
    assert found.difference == pytest.approx(gap(ROWS))
    assert found.interval == pytest.approx(student(gap(ROWS), error, count - 1))
    assert found.p_unadjusted == pytest.approx(2 * stats.t.sf(abs(gap(ROWS)) / error, count - 1))


def test_the_comparison_on_asah_matches_proc(real_data):
    table = pd.read_csv(real_data / "aSAH.csv")
    wfns, s100b = (predicted(table[marker] / 10) for marker in ("wfns", "s100b"))
    found = compared(wfns, s100b, "roc_auc", labels=1.0 * (table["outcome"] == "Poor").to_numpy())
    expected = 0.0271757822291882, 0.0104061769564846, 0.174214419249478
    assert (found.p_unadjusted, *found.interval) == pytest.approx(expected, rel=0, abs=1e-9)


def test_delong_is_not_used_with_few_of_a_class_or_near_a_bound():
    rows = ROWS < 76
    few = compared(GOOD.take(rows), POOR.take(rows), "roc_auc", labels=LABELS[rows])
    near = compared(noisy(LABELS, 0.5, seed=0), POOR, "roc_auc")
    assert (few.method, near.method) == ("bootstrap", "bootstrap")


@pytest.mark.parametrize("noise", [0.1, 1, 5])
@pytest.mark.parametrize("metric", ["roc_auc", "balanced_accuracy"])
def test_the_gain_over_a_constant_is_the_scores_own_interval_less_a_half(metric, noise):
    model, constant = noisy(LABELS, noise, seed=0), predicted([0.25] * len(ROWS))
    (scored,) = score_all(Outcome(LABELS), [(model, [metric])], 0.5, Bootstrap(ROWS, 30))
    low, high = scored.score.intervals[metric]
    assert compared(model, constant, metric).interval == pytest.approx((low - 0.5, high - 0.5))
    assert compared(constant, model, metric).interval == pytest.approx((0.5 - high, 0.5 - low))


@pytest.mark.parametrize("metric", ["roc_auc", "accuracy", "f1"])
def test_two_models_without_a_mistake_may_still_differ(metric):
    found = compared(noisy(LABELS, 0.1, seed=0), noisy(LABELS, 0.1, seed=1), metric)
    assert (found.difference, found.p_unadjusted) == (0, 1)
    assert found.interval[0] < -0.02 < 0.02 < found.interval[1]


def test_a_difference_in_losses_without_any_spread_has_no_interval_and_no_p_value():
    near, far = (predicted(LABELS + shift, REGRESSION) for shift in (1, 2))
    found = compared(near, far, "mae")
    assert (found.difference, found.interval, found.p_unadjusted) == (-1, None, None)


@pytest.mark.parametrize("metric", ["mcc", "precision"])
def test_a_predictor_that_never_says_yes_is_compared_as_zero(metric):
    found = compared(GOOD, predicted([0.25] * len(ROWS)), metric)
    assert 0 < found.interval[0] < found.difference < found.interval[1]
    assert found.p_unadjusted < 0.001


def test_rounding_between_two_ways_to_average_is_no_difference():
    grid = [[noisy(LABELS, 1, 3 * split + seed) for seed in range(3)] for split in range(3)]
    by_split = average([average(members) for members in grid])
    by_seed = average([average(members) for members in zip(*grid, strict=True)])
    assert not np.array_equal(by_split.values, by_seed.values)
    found = compared(by_split, by_seed, "log_loss", resamples=200)
    assert (found.difference, found.interval, found.p_unadjusted) == (0, (0, 0), 1)


def test_without_resamples_only_delong_gives_a_p_value_and_nothing_an_interval():
    auc, loss = (compared(GOOD, POOR, metric, resamples=0) for metric in ("roc_auc", "log_loss"))
    assert (auc.interval, loss.interval, loss.p_unadjusted) == (None, None, None)
    assert 0 < auc.p_unadjusted < 1


@pytest.mark.parametrize("resamples", [0, 30])
@pytest.mark.parametrize("metric", ["roc_auc", "accuracy"])
def test_a_tie_by_chance_is_a_comparison_and_equal_predictions_are_none(metric, resamples):
    swapped = GOOD.values.copy()
    swapped[LABELS == 1] = swapped[LABELS == 1][::-1]
    tie = compared(GOOD, predicted(swapped), metric, resamples=resamples)
    assert tie.difference == 0
    assert not tie.is_with_itself
    assert compared(GOOD, GOOD, metric, resamples=resamples).is_with_itself


@pytest.mark.parametrize("resamples", [0, 30])
def test_resampling_does_not_change_the_family_of_delong_tests(resamples):
    swapped = GOOD.values.copy()
    swapped[LABELS == 1] = swapped[LABELS == 1][::-1]
    rivals = [POOR, predicted(swapped), predicted(GOOD.values**2)]  # The last ranks like GOOD.
    family = [compared(GOOD, rival, "roc_auc", resamples=resamples) for rival in rivals]
    first = with_p_values(family, tested=True)[0]
    assert first.p_value == pytest.approx(2 * first.p_unadjusted)


@pytest.mark.parametrize(
    ("raw", "adjusted"),
    [
        ([0.01, 0.04, 0.03, 0.005], [0.03, 0.06, 0.06, 0.02]),
        ([0.6, 0.7], [1, 1]),
        ([0.02, 0.02], [0.04, 0.04]),
        ([0.02, None, 0.5], [0.04, None, 0.5]),
    ],
)
def test_holm_steps_down_from_the_smallest_p_value(raw, adjusted):
    found = with_p_values([with_raw_p(p) for p in raw], tested=True)
    assert [comparison.p_value for comparison in found] == pytest.approx(adjusted)
    assert [comparison.p_unadjusted for comparison in found] == raw


def test_a_predictor_against_itself_does_not_enlarge_the_family():
    found = with_p_values([with_raw_p(0.03), with_raw_p(1, 0, (0, 0))], tested=True)
    assert [comparison.p_value for comparison in found] == [0.03, 1]


def test_an_ensemble_of_one_model_is_not_tested_a_second_time():
    def found(a, b, p_value):
        return Comparison(a=a, b=b, metric="roc_auc", difference=0.1, p_unadjusted=p_value)

    family = [found(a, "models.score", 0.04) for a in ("models.only", "ensemble")]
    family.append(found("ensemble", "baseline", 0.001))
    assert [each.p_value for each in with_p_values(family, tested=True)] == [0.04, 0.04, 0.002]
