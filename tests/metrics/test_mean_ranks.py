"""Mean ranks, against SciPy's exact permutations and the formula for many data sets."""

import numpy as np
import pytest
from scipy import stats

from heldout.metrics.mean_ranks import mean_ranks


@pytest.mark.parametrize(
    "errors",
    [
        [[1, 2, 3], [1, 2, 3], [1, 2, 3], [1, 2, 3]],
        [[1, 2, 3, 4], [1, 3, 2, 4]],
        [[1, 1, 3], [2, 5, 5], [1, 2, 3], [0, 0, 9], [1, 2, 2]],
    ],
)
def test_few_data_sets_get_the_exact_test_with_their_ties(errors):
    found, ranks = mean_ranks(np.array(errors, float)), stats.rankdata(errors, axis=1)
    exact = stats.permutation_test(
        ranks.T,
        lambda *models, axis: np.ptp(np.sum(models, axis=axis), axis=0),
        permutation_type="samples",
        n_resamples=np.inf,
    ).null_distribution
    p_values = np.array([np.mean(exact >= gap) for gap in ranks.sum(0) - ranks.sum(0).min()])
    np.testing.assert_array_equal(found.ranks, ranks)
    np.testing.assert_allclose(found.p_values, p_values, atol=0.005)
    assert found.critical_sum == min(gap for gap in exact if np.mean(exact > gap) <= 0.05)
    assert list(found.is_behind) == list(p_values <= 0.05)
    assert list(found.is_behind) == list(found.intervals[:, 0] > found.intervals[:, 1].min())


def test_many_data_sets_get_nemenyis_critical_difference():
    found = mean_ranks(np.random.default_rng(0).random((30, 5)))
    formula = stats.studentized_range.ppf(0.95, 5, np.inf) * np.sqrt(5 * 6 / (12 * 30))
    assert found.critical_difference == pytest.approx(formula, abs=1 / 30)


def test_three_wins_of_three_could_be_chance():
    found = mean_ranks(np.array([[0.0, 1.0]] * 3))
    assert found.p_values[1] == pytest.approx(0.25, abs=0.005)
    assert found.intervals.tolist() == [[1, 1.5], [1.5, 2]]


def test_a_rounding_error_is_a_tie_at_any_scale():
    found = mean_ranks(np.array([[0.3, 0.1 + 0.2, 0.4], [1e-12, 2e-12, 3e-12]]))
    assert found.ranks.tolist() == [[1.5, 1.5, 3], [1, 2, 3]]
