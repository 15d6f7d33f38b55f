"""The rows that a validation study needs, against pmvalsampsize 0.2.1 and against simulation."""

import numpy as np
import pytest
from scipy import special, stats

from heldout.audit.validation_size import for_a_mean, for_risks, from_intervals

QUANTILES = (np.arange(50_000) + 0.5) / 50_000


@pytest.mark.parametrize(
    ("risks", "share", "auc", "theirs"),
    [
        (stats.beta.ppf(QUANTILES[5::10], 1.33, 1.75), 0.43, 0.77, [510, 2136, 347]),
        (special.expit(stats.norm.ppf(QUANTILES, -5, 2.5)), 0.018, 0.8, [20975, 4544, 4252]),
    ],
)
def test_a_binary_outcome_needs_what_pmvalsampsize_says(risks, share, auc, theirs):
    assert list(for_risks(risks, share, auc).values()) == pytest.approx(theirs, rel=0.005)


def test_equal_or_certain_risks_give_no_number_for_the_slope():
    for risks in (np.full(9, 0.3), np.array([0.0, 1.0])):
        assert list(for_risks(risks, 0.3, 1.0)) == ["observed_expected"]


def test_a_continuous_outcome_gets_intervals_of_the_promised_widths():
    needs, random = for_a_mean(0.5), np.random.default_rng(0)

    def simulated(rows):
        predicted, noise = random.normal(size=(2, 2000, rows))
        return predicted, predicted + noise

    x, y = simulated(needs["r2"])
    assert 3.92 * np.std(1 - ((y - x) ** 2).mean(1) / y.var(1)) == pytest.approx(0.1, rel=0.06)
    x, y = simulated(needs["calibration_slope"])
    assert 3.92 * np.std((x * y).sum(1) / (x * x).sum(1)) == pytest.approx(0.2, rel=0.06)


def test_scaling_an_interval_agrees_with_the_formula_where_there_is_one():
    ratios = np.random.default_rng(0).binomial(3000, 0.2, 20_000) / 600
    scaled = from_intervals(3000, {"observed_expected": np.quantile(ratios, [0.025, 0.975])})
    assert scaled == pytest.approx(for_risks(np.full(9, 0.2), 0.2), rel=0.05)
    assert from_intervals(30, {"observed_expected": (0.0, 2.0), "roc_auc": (1.0, 1.0)}) == {}
