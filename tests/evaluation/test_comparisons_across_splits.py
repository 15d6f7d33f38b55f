from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from heldout.core.predictions import Predictions
from heldout.evaluation.comparisons import compare_across
from heldout.metrics.bootstrap import Bootstrap
from tests.support.across import Splits, varied


def compared(study, a, b, metric):
    return compare_across(("a", a), ("b", b), metric)


def test_the_gain_over_chance_is_the_scores_own_interval():
    study = Splits.of(rows=24)
    model, baseline = study.score(study.model(), study.baseline())
    found = compared(study, model, baseline, "roc_auc")
    assert found.interval == pytest.approx(tuple(np.array(model.score.intervals["roc_auc"]) - 0.5))
    assert found.method == "across_splits"


def test_a_baseline_that_is_0_by_custom_can_be_beaten():
    study = Splits.of()
    model, baseline = study.score(study.model(), study.baseline())
    found = compared(study, model, baseline, "mcc")
    assert found.interval == pytest.approx(model.score.intervals["mcc"])
    assert found.p_unadjusted < 0.05


def test_over_sites_it_is_close_to_the_paired_t_test():
    study = Splits.of("regression", rows=60_000, folds=10, repeats=1, kind="sites")
    a, b = ([study.model(1 + at * step)[at] for at in range(10)] for step in (0.02, 0.05))
    values = [
        [
            np.abs(study.labels[r] - p.values[:, 0]).mean()
            for r, p in zip(study.design.rows, m, strict=True)
        ]
        for m in (a, b)
    ]
    expected, found = (
        stats.ttest_rel(*values),
        compared(study, *study.score(a, b, names=["mae"]), "mae"),
    )
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()), abs=0.003)
    # The margins lean as the scores' own do, so the statistics are not equal.
    assert stats.t.ppf(found.p_unadjusted / 2, 9) == pytest.approx(expected.statistic, rel=0.1)


def test_two_models_that_no_split_changes_get_the_paired_t_test_of_their_rows():
    study = Splits.of("regression", rows=480)
    a, b = study.model(stable=True), study.model(1.1, stable=True)
    labels = study.labels[np.concatenate(study.design.rows[:3])]
    errors = [np.abs(labels - Predictions.join(model[:3]).values[:, 0]) for model in (a, b)]
    expected = stats.ttest_rel(*errors)
    found = compared(study, *study.score(a, b, names=["mae"]), "mae")
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()), abs=0.002)
    assert stats.t.ppf(found.p_unadjusted / 2, 479) == pytest.approx(expected.statistic, rel=0.02)


def test_pairing_finds_a_small_steady_difference():
    study = Splits.of("regression", rows=120)
    model = study.model()
    worse = [
        replace(its, values=its.values + 0.01 * (its.values - study.labels[rows, None]))
        for its, rows in zip(model, study.design.rows, strict=True)
    ]
    assert compared(study, *study.score(model, worse), "rmse").p_unadjusted < 0.001


@pytest.mark.parametrize("resamples", [0, 2000])
def test_a_predictor_ties_with_itself_and_with_its_own_ranking(resamples):
    study = replace(Splits.of(), bootstrap=Bootstrap(np.arange(60), resamples))
    model = study.model()
    rounded = [replace(its, values=its.values * (1 - 1e-14)) for its in model]
    scaled = [Predictions.from_outputs(study.task, p.scores / (2 + k)) for k, p in enumerate(model)]
    model, rounded, scaled = study.score(model, rounded, scaled)
    assert compared(study, model, rounded, "log_loss").is_with_itself
    assert compared(study, model, scaled, "roc_auc").is_with_itself
    different = compared(study, model, scaled, "log_loss")
    assert not different.is_with_itself
    assert (different.interval is None) == (different.p_unadjusted is None) == (not resamples)


def test_two_models_without_a_mistake_may_still_differ():
    study = Splits.of()
    a, b = study.score(study.model(0.1, 5), study.model(0.1, 5))
    for metric in ("accuracy", "roc_auc"):
        found = compared(study, a, b, metric)
        assert found.interval[0] < -0.03 < 0.03 < found.interval[1]
        assert found.p_unadjusted == 1


def test_an_undefined_score_has_no_difference():
    study = Splits.of("regression")
    found = compared(study, *study.score(study.model(), study.baseline()), "spearman")
    assert (found.difference, found.interval, found.p_unadjusted) == (None, None, None)


@pytest.mark.parametrize("seed", range(32))
def test_the_p_value_agrees_with_an_interval_of_possible_differences(seed):
    study = varied(seed)
    model, *others = study.score(
        study.model(), study.model(2), study.model(0.1, 5), study.baseline()
    )
    for other in others:
        for metric in model.score.intervals:
            found, turned = (
                compared(study, *its, metric) for its in ((model, other), (other, model))
            )
            if found.interval is None:
                assert metric not in other.score.intervals
                continue
            low, high = found.interval
            assert low <= found.difference <= high
            assert (found.p_unadjusted < 0.05) == (low > 0 or high < 0)
            assert (*turned.interval, turned.p_unadjusted) == pytest.approx(
                (-high, -low, found.p_unadjusted)
            )
            own, its = model.score.intervals[metric], other.score.intervals.get(metric, (0, 0))
            assert own[0] - its[1] - 1e-12 <= low <= high <= own[1] - its[0] + 1e-12
