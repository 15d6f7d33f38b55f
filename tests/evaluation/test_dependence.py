import numpy as np
import pytest
from scipy.signal import lfilter

from heldout.core.outcome import Outcome
from heldout.core.task import task_for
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


@pytest.mark.parametrize("times", [1, 2, 4])
def test_too_few_times_for_blocks_leave_the_rows_and_a_note(times):
    rows = np.arange(200)
    found = Dependence.of(column(rows), column(1.0 * (rows % times)), outcome=Outcome(rows))
    assert (found.unit, found.codes.tolist()) == ("sample", rows.tolist())
    assert f"these rows ({times} point" in found.notes[0]


def in_time(labels, errors):
    rows, model = np.arange(len(labels)), predicted(labels + errors, REGRESSION)
    return Dependence.of(column(rows), column(1.0 * rows), None, Outcome(labels), model)


def autoregression(random, size, correlation):
    noise = random.normal(size=size + 500)
    return lfilter([(1 - correlation**2) ** 0.5], [1, -correlation], noise)[500:]


def test_independent_rows_keep_nearly_all_of_their_blocks():
    random = np.random.default_rng(0)
    counts = [in_time(*random.normal(size=(2, 1000))).codes.max() + 1 for _ in range(30)]
    assert np.median(counts) == 30
    assert np.mean(counts) > 28


@pytest.mark.parametrize(("drifting", "blocks"), [("errors", 3), ("spread", 3), ("labels", 5)])
def test_a_slow_dependence_makes_few_long_blocks(drifting, blocks):
    random = np.random.default_rng(0)
    slow, (labels, errors) = np.sin(np.arange(6000) / 600), random.normal(size=(2, 6000))
    found = in_time(
        labels + slow * (drifting == "labels"),
        errors * (2 + slow * (drifting == "spread")) + 2 * slow * (drifting == "errors"),
    )
    assert np.array_equal(found.codes, np.arange(6000) * blocks // 6000)
    assert "a few long blocks" in found.notes[0]


def test_blocks_that_follow_the_errors_cover_a_strong_dependence():
    random, covered = np.random.default_rng(0), []
    for _ in range(150):
        errors = autoregression(random, 200, 0.95)
        bootstrap = Bootstrap(in_time(0 * errors, errors).codes, 100)
        scored = score(0 * errors, predicted(errors, REGRESSION), ["rmse"], bootstrap=bootstrap)
        covered.append(scored.intervals["rmse"][0] <= 1 <= scored.intervals["rmse"][1])
    assert np.mean(covered) > 0.88


@pytest.mark.parametrize("seed", range(20))
def test_any_times_and_targets_give_whole_times_in_at_least_three_blocks(seed):
    random, size = np.random.default_rng(seed), 5 + 20 * seed
    times = (random.random(size) ** (1 + seed % 5) * (3 + seed)).round()
    task = task_for("regression", targets={"a": REGRESSION, "b": REGRESSION})
    labels = np.where(random.random((size, 2)) < [0.2, seed % 2], np.nan, times[:, None])
    model = predicted(random.normal(size=(size, 2)), task)
    found = Dependence.of(column(range(size)), column(times), None, Outcome(labels), model)
    assert found.codes.max() >= 2
    if found.unit == "block":
        assert all(np.ptp(found.codes[times == time]) == 0 for time in set(times))
