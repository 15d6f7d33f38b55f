"""Scores near a bound, skewed losses, and the effective number of samples."""

import numpy as np
import pytest
from scipy import stats

from heldout.metrics import bootstrap_intervals
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.wilson import EffectiveSize
from tests.support.predictions import MULTICLASS, REGRESSION, predicted, score


def wilson_by_scipy(hits, trials, freedom):
    level = 2 * stats.norm.cdf(stats.t.ppf(0.975, freedom)) - 1
    return tuple(stats.binomtest(hits, trials).proportion_ci(level, "wilson"))


@pytest.mark.parametrize("hits", [0, 1, 20, 39, 40])
def test_accuracy_on_independent_samples_has_wilsons_interval(hits):
    labels = np.arange(40) % 2
    scores = np.where(np.arange(40) < hits, labels, 1 - labels)
    found = bootstrap_intervals(labels, scores, resamples=2000)["accuracy"]
    assert found == pytest.approx(wilson_by_scipy(hits, 40, 39), abs=0.005)


def test_each_proportion_rests_on_its_own_denominator():
    labels = 1.0 * (np.arange(60) < 5)
    found = bootstrap_intervals(labels, 0.1 + 0.8 * labels, resamples=50)
    for name in ("recall", "precision", "f1", "average_precision"):
        assert found[name] == pytest.approx(wilson_by_scipy(5, 5, 10))
    for name in ("specificity", "npv"):
        assert found[name] == pytest.approx(wilson_by_scipy(55, 55, 59))


def test_each_class_rests_on_its_own_samples():
    labels = np.repeat([0, 1, 2], [4, 10, 26])
    perfect = predicted(0.1 + 0.7 * np.eye(3)[labels], MULTICLASS)
    found = score(labels, perfect, bootstrap=Bootstrap(np.arange(40), 50)).classes
    assert found["a"].intervals["recall"] == pytest.approx(wilson_by_scipy(4, 4, 8))
    assert found["c"].intervals["precision"] == pytest.approx(wilson_by_scipy(26, 26, 39))


def test_copies_without_a_mistake_count_as_their_groups():
    labels, groups = (np.arange(12) % 2).repeat(10), np.arange(12).repeat(10)
    scores = abs(labels - np.linspace(0.1, 0.4, 12).repeat(10))
    found = bootstrap_intervals(labels, scores, resamples=50, groups=groups)["accuracy"]
    assert found == pytest.approx(wilson_by_scipy(12, 12, 11))


@pytest.mark.parametrize("correlation", [0, 0.1, 0.5, 1])
def test_the_effective_size_follows_the_design_effect(correlation):
    random, units = np.random.default_rng(0), np.arange(2000).repeat(10)
    errors = correlation**0.5 * random.normal(size=2000)[units]
    errors += (1 - correlation) ** 0.5 * random.normal(size=len(units))
    of_ranks = 6 / np.pi * np.arcsin(correlation / 2)
    expected = len(units) / (1 + 9 * of_ranks)
    assert EffectiveSize(errors, np.ones(len(units)), units).of_all() == pytest.approx(
        expected, rel=0.08
    )


def test_one_large_error_among_equal_ones_leaves_the_interval_finite():
    errors = np.append(np.ones(16), 100)
    found = score(
        0 * errors, predicted(errors, REGRESSION), bootstrap=Bootstrap(np.arange(17), 200)
    )
    low, high = found.intervals["mae"]
    assert 0 <= low < errors.mean() < high < 100


def test_rmse_is_covered_with_heavy_tails():
    random, bootstrap, covered = np.random.default_rng(0), Bootstrap(np.arange(30), 200), 0
    for _ in range(300):
        model = predicted(random.standard_t(5, 30) * 0.6**0.5, REGRESSION)
        low, high = score(np.zeros(30), model, ["rmse"], bootstrap=bootstrap).intervals["rmse"]
        covered += low <= 1 <= high
    assert covered / 300 > 0.88  # Percentiles cover about 84%.
