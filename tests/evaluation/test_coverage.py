from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm
from statsmodels.stats.proportion import proportion_confint

from heldout.core.outcome import Outcome
from heldout.core.task import task_for
from heldout.ensemble.conformal import Conformal
from heldout.evaluation.coverage import coverage_of
from heldout.evaluation.dependence import Dependence
from heldout.evaluation.scoring import build_metrics
from tests.support.predictions import BINARY, REGRESSION, labelled, predicted, side_by_side


def bounded(bound):
    return Conformal(level=0.9, samples=100, bound=bound)


def with_errors(errors, bound=1.0, **changes):
    zeros = predicted(np.zeros(len(errors)), REGRESSION)
    return labelled(errors, {"model": [zeros]}, conformal=bounded(bound), **changes)


def width(covered):
    return covered.interval[1] - covered.interval[0]


def test_sets_are_counted_overall_and_by_subgroup_and_true_class():
    model = predicted([0.1, 0.2, 0.5, 0.9, 0.1])  # {no}, {no}, {}, {yes}, {no}
    slices = {"sex": {"f": np.arange(5) < 2, "m": np.arange(5) >= 2}}
    scored = labelled([0, 0, 0, 1, 1], {"m": [model]}, conformal=bounded(0.3), slices=slices)
    found = build_metrics(scored, 0).conformal
    overall = {"samples": 5, "coverage": 0.6, "size": 0.8, "single": 0.8, "empty": 0.2}
    assert found.overall.model_dump() == overall | {"interval": None}
    assert {n: its.coverage for n, its in found.slices["sex"].items()} == {"f": 1, "m": 1 / 3}
    assert {n: its.coverage for n, its in found.classes.items()} == {"no": 2 / 3, "yes": 0.5}
    assert build_metrics(labelled([0, 0, 0, 1, 1], {"m": [model]}), 0).conformal is None


def test_unbounded_ranges_cover_everything_and_have_no_size():
    found = coverage_of(with_errors(np.arange(20), bound=None), 100).overall
    assert (found.coverage, found.size, found.single) == (1, None, None)
    assert found.interval[0] < found.interval[1] == 1


def test_independent_rows_get_wilsons_interval():
    found = coverage_of(with_errors([0.5] * 450 + [2] * 50), 100).overall
    assert found.size == pytest.approx(2)
    assert found.interval == pytest.approx(proportion_confint(450, 500, method="wilson"), abs=2e-4)


def test_copies_within_a_group_and_repeats_add_no_certainty():
    errors = np.random.default_rng(0).normal(size=100)
    once = with_errors(errors)
    expected = coverage_of(once, 100).overall
    groups = Dependence("group", np.arange(100).repeat(5))
    copied = coverage_of(with_errors(errors.repeat(5), dependence=groups), 100).overall
    assert copied.interval == pytest.approx(expected.interval, abs=1e-3)

    repeated = coverage_of(replace(once, splits=once.splits * 3), 100).overall
    assert repeated.samples == 100
    assert repeated.interval == pytest.approx(expected.interval)


def test_the_interval_holds_the_true_coverage_of_grouped_rows():
    random, groups, held = np.random.default_rng(0), np.arange(40).repeat(8), []
    for _ in range(300):
        errors = (random.normal(size=40)[groups] + random.normal(size=320)) / 2**0.5
        scored = with_errors(errors, bound=1.6449, dependence=Dependence("group", groups))
        low, high = coverage_of(scored, 100).overall.interval
        held.append(low <= 0.9 <= high)
    assert np.mean(held) >= 0.93


def test_each_split_keeps_its_own_bound_and_sites_that_differ_widen_the_interval():
    splits = [with_errors(np.arange(1, 101), bound) for bound in (60, 100, 80, 100)]
    folds, sites = (
        coverage_of(side_by_side(splits, kind), 100).overall for kind in ("shuffled", "sites")
    )
    assert folds.coverage == sites.coverage == 0.85
    assert width(sites) > 3 * width(folds)


def test_blank_labels_count_for_no_target():
    task = task_for("binary", targets=dict.fromkeys("abc", BINARY))
    labels = [[1, 0, np.nan], [1, np.nan, np.nan], [0, np.nan, np.nan]]
    conformal = Conformal(level=0.9, samples=100, targets=dict.fromkeys("abc", bounded(0.3)))
    scored = labelled(labels, {"m": [predicted(np.full((3, 3), 0.8), task)]}, conformal=conformal)
    found = coverage_of(scored, 100)
    assert (found.overall.samples, found.overall.coverage, found.classes) == (3, 0.5, {})
    assert {n: its.overall.coverage for n, its in found.targets.items()} == {"a": 2 / 3, "b": 0}
    assert found.targets["a"].classes["yes"].samples == 2


def test_weighted_coverage_is_that_of_repeated_rows():
    random = np.random.default_rng(0)
    risks, labels, weights = random.random(60), np.arange(60) % 2, random.integers(1, 9, 60)

    def measured(labels, risks, weights=None):
        outcome, model = Outcome(labels, weights=weights), {"m": [predicted(risks)]}
        scored = labelled(labels, model, conformal=bounded(0.7), outcome=outcome)
        return coverage_of(scored, 100).overall

    found, tenfold = (measured(labels, risks, scale * weights) for scale in (1, 10))
    repeated = measured(labels.repeat(weights), risks.repeat(weights))
    for name in ("coverage", "size", "single"):
        assert getattr(found, name) == pytest.approx(getattr(repeated, name))
    assert found.samples == 60
    assert found.interval == pytest.approx(tenfold.interval)


def test_the_interval_holds_the_coverage_of_the_population():
    random, shares, spreads = np.random.default_rng(0), np.array([0.9, 0.1]), np.array([1, 3])
    truth, held = shares @ (2 * norm.cdf(1.8 / spreads) - 1), []
    for _ in range(600):
        strata = random.integers(2, size=200)
        errors = random.normal(0, spreads[strata])
        scored = with_errors(errors, 1.8, outcome=Outcome(errors, weights=shares[strata]))
        low, high = coverage_of(scored, 100).overall.interval
        held.append(low < truth < high)
    print("interval", np.mean(held))
    assert 0.92 < np.mean(held) < 0.995
