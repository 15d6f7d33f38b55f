import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from heldout.errors import HeldoutError
from heldout.metrics import binary_metrics, delong_test


@pytest.fixture(scope="module")
def asah(real_data):
    table = pd.read_csv(real_data / "aSAH.csv")
    return table.assign(poor=table["outcome"] == "Poor")


def test_the_paired_test_matches_proc(asah):
    test = delong_test(asah["poor"], asah["wfns"], asah["s100b"])
    expected = 2.20898359144091, 0.0271757822291882, 0.0104061769564846, 0.174214419249478
    assert (test.z, test.p_value, *test.interval) == pytest.approx(expected, rel=0, abs=1e-9)


@pytest.mark.parametrize(
    ("marker", "auc", "variance"),
    [
        ("wfns", 0.823678861788618, 0.00146991470882363),
        ("s100b", 0.731368563685637, 0.00266868245717244),
    ],
)
def test_one_auc_and_its_variance_match_proc(asah, marker, auc, variance):
    found = binary_metrics(asah["poor"], asah[marker], kind="log_odds")["roc_auc"]
    against_a_constant = delong_test(asah["poor"], asah[marker], np.zeros(len(asah)))
    assert found == pytest.approx(auc, rel=0, abs=1e-9)
    assert against_a_constant.standard_error**2 == pytest.approx(variance, rel=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_it_matches_a_count_over_all_pairs(seed):
    random = np.random.default_rng(seed)
    labels = random.random(60) < 0.3
    scores = (labels + random.normal(size=60) + random.normal(size=(2, 60))).round()
    wins = (np.sign(scores[:, labels, None] - scores[:, None, ~labels]) + 1) / 2
    covariance = np.cov(wins.mean(axis=2)) / labels.sum()
    covariance += np.cov(wins.mean(axis=1)) / (~labels).sum()
    difference = wins[0].mean() - wins[1].mean()
    z = difference / math.sqrt(covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1])

    test = delong_test(labels, *scores)
    expected = difference, z, 2 * stats.norm.sf(abs(z))
    assert (test.difference, test.z, test.p_value) == pytest.approx(expected, rel=0, abs=1e-9)


def test_scores_in_the_same_order_do_not_differ():
    test = delong_test([0, 1, 0, 1], [1, 2, 3, 4], [-np.inf, 20, 30, np.inf])
    assert (test.difference, test.p_value) == (0, 1)


def test_a_difference_without_any_spread_has_no_p_value():
    test = delong_test([0, 0, 1, 1], [1, 2, 3, 4], [0, 0, 0, 0])
    assert test.difference == 0.5
    assert math.isnan(test.p_value)


def test_the_interval_of_a_gain_over_a_constant_stops_at_a_half():
    test = delong_test([0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6], [0] * 6)
    assert test.difference + 1.96 * test.standard_error > test.interval[1] == 0.5


def test_a_class_with_one_sample_is_refused():
    with pytest.raises(HeldoutError, match="two samples of each class"):
        delong_test([0, 0, 1], [1, 2, 3], [3, 2, 1])
