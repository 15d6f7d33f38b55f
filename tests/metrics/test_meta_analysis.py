"""The references are from metafor 4.8.0 in R: `rma(yi, vi, method = "REML", test = "adhoc")`."""

import math

import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import t

from heldout.metrics.meta_analysis import (
    ANY_NUMBER,
    RandomEffects,
    Scale,
    pool,
    pool_unbounded,
)

POSITIVE, SHARE = (0, math.inf), (0, 1)
EVENTS = np.array([900.0, 410, 1500, 260, 700])


@pytest.mark.parametrize(
    ("values", "variances", "expected"),
    [
        (
            [0.83, -0.92, -0.28, 1.9],
            [0.028, 0.024, 0.5, 4],
            [0.02286846, 0.83854718, 0.96964693, -1.73780540, 1.78354232],
        ),
        (
            [0.5, 0.52, 0.49, 0.55, 0.4],
            [0.01, 0.02, 0.05, 0.1, 0.3],
            [0.50527273, 0, 0.01877046, 0.30021867, 0.71032679],
        ),
        (
            [1.2, 0.3, 0.9],
            [0.001, 0.2, 0.04],
            [0.96639928, 0.07788150, 0.12579360, 0.03361370, 1.89918486],
        ),
        ([0.1, 1.4], [0.02, 0.3], [0.64230769, 0.685, 1.19501046, -7.50258131, 8.78719670]),
        (
            [0, 0.01, 3, -2.5, 0.4, 1],
            [0.001, 0.001, 0.5, 0.6, 0.2, 1],
            [0.29822217, 2.38685602, 1.71897950, -1.49785343, 2.09429776],
        ),
    ],
)
def test_the_mean_the_variance_between_and_the_interval_are_metafors(values, variances, expected):
    fit = RandomEffects.fit(np.array(values), np.array(variances))
    interval = t.interval(0.95, len(values) - 1, fit.mean, fit.error)
    found = [fit.mean, fit.between, fit.between_error, *interval]
    assert found == pytest.approx(expected, abs=1e-7)


def test_one_large_site_does_not_settle_the_mean_of_all():
    sizes = np.array([5000.0, 40, 40, 40, 40])
    low, high = pool(np.zeros(5), 1 / sizes, sizes, ANY_NUMBER).interval()
    assert high == -low > 3 * t.ppf(0.975, 4) / sizes.sum() ** 0.5


def test_large_sites_pool_as_metafors_log_ratios_do():
    expected = np.array([600.0, 800, 1400, 300, 450])
    found = pool(EVENTS / expected, EVENTS / expected**2, expected, POSITIVE)
    logs = np.log([found.value, *found.interval()])
    assert logs == pytest.approx([0.02215400, -0.54309428, 0.58740229], abs=1e-3)


def test_large_sites_pool_as_metafors_logits_do():
    rows = np.array([1200.0, 800, 1700, 400, 1000])
    shares = EVENTS / rows
    found = pool(shares, shares * (1 - shares) / rows, rows, SHARE)
    logits = logit([found.value, *found.interval()])
    assert logits == pytest.approx([0.92642384, 0.02944036, 1.82340732], abs=1e-3)


def test_a_tiny_site_with_an_auc_of_one_counts_for_little():
    values, variances, sizes = np.array([[0.7, 0.7, 1], [0.001, 0.002, 0], [100, 50, 1.5]])
    assert pool(values, variances, sizes, SHARE).value == pytest.approx(0.703, abs=0.001)


def test_sites_that_are_alike_give_all_events_over_all_expected_though_some_have_none():
    events, expected = np.array([[0.0, 1, 2, 0, 1, 30], [1, 1, 1, 0.5, 1.5, 28]])
    found = pool(events / expected, events / expected**2, expected, POSITIVE)
    assert found.value == pytest.approx(events.sum() / expected.sum())


def test_sites_without_a_mistake_still_leave_doubt():
    found = pool(np.ones(3), np.zeros(3), np.array([40.0, 10, 2]), SHARE)
    low, high = found.interval()
    assert 0.5 < low < 0.95
    assert found.value == high == 1


def test_a_wild_slope_of_a_small_site_counts_for_little():
    values, variances, sizes = np.array([[1, 0.9, 40, 9], [0.02, 0.04, 900, 0], [80, 40, 1, 0.2]])
    assert pool_unbounded(values, variances, sizes).value == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("bounds", [SHARE, (-1, 1), POSITIVE, (-math.inf, 1), ANY_NUMBER])
def test_any_sites_pool_within_their_range_in_any_order(bounds):
    for random in map(np.random.default_rng, range(40)):
        count, scale = random.integers(1, 9), Scale(*bounds)
        values = scale.back(random.normal(0, random.choice([0.1, 3]), count)).round(1)
        sizes = np.exp(random.uniform(0, 8, count))
        variances = scale.slope(values) * random.uniform(0.1, 1, count) / sizes
        found = pool(values, variances, sizes, bounds)
        assert values.min() - 1e-9 <= found.value <= values.max() + 1e-9
        backwards = pool(values[::-1], variances[::-1], sizes[::-1], bounds)
        assert backwards.value == pytest.approx(found.value, abs=1e-9)
        if not (ends := found.interval()):
            continue
        wider = found.prediction_interval() or ends
        assert bounds[0] <= wider[0] <= ends[0] <= found.value <= ends[1] <= wider[1] <= bounds[1]
        assert (found.p_value(0.45) < 0.05) == (not ends[0] <= 0.45 <= ends[1])
