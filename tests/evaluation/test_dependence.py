import numpy as np
import pytest
from scipy.signal import lfilter

from heldout.evaluation.dependence import Dependence
from heldout.metrics.bootstrap import Bootstrap
from tests.support.predictions import REGRESSION, column, predicted, score


def test_the_unit_is_the_sample_until_two_share_a_group():
    assert Dependence.of(column("abc")).unit == "sample"
    grouped = Dependence.of(column("aba"))
    assert (grouped.unit, grouped.codes.tolist()) == ("group", [0, 1, 0])


@pytest.mark.parametrize(("size", "blocks"), [(100, 10), (3000, 30)])
def test_blocks_are_consecutive_in_time_and_equal_in_size(size, blocks):
    times = np.random.default_rng(0).permutation(size)
    found = Dependence.of(column(range(size)), column(1.0 * times))
    assert found.unit == "block"
    assert np.array_equal(found.codes, times // (size // blocks))


def test_blocks_part_neither_a_time_nor_a_group():
    times, groups = np.arange(100) // 7, np.arange(100)
    groups[-1] = groups[0]
    codes = Dependence.of(column(groups), column(1.0 * times)).codes
    assert codes[-1] == codes[0]
    assert all(np.ptp(codes[:-1][times[:-1] == time]) == 0 for time in range(14))


def test_blocks_cover_the_truth_where_errors_are_correlated_in_time_and_rows_do_not():
    random, size, runs = np.random.default_rng(0), 900, 60
    rows = np.arange(size)
    units = {"rows": rows, "blocks": Dependence.of(column(rows), column(1.0 * rows)).codes}
    covered = dict.fromkeys(units, 0)
    for _ in range(runs):
        errors = lfilter([0.19**0.5], [1, -0.9], random.normal(size=size + 100))[100:]
        for name, codes in units.items():
            model, bootstrap = predicted(errors, REGRESSION), Bootstrap(codes, 100)
            low, high = score(0 * rows, model, ["rmse"], bootstrap=bootstrap).intervals["rmse"]
            covered[name] += low <= 1 <= high
    assert covered["rows"] / runs < 0.6
    assert covered["blocks"] / runs > 0.8
