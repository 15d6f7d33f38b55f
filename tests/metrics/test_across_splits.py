from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import confusion_matrix, roc_auc_score

from heldout.core.outcome import Outcome
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.scores import spread
from heldout.metrics.targets import metric_value, scorer_for
from heldout.metrics.variation import HalfSamples, deviations
from tests.support.across import KINDS, Splits, varied
from tests.support.predictions import CALIBRATION, REGRESSION, TASKS, predicted, score, tied
from tests.support.reference import reference


def by_split(study, model):
    splits = zip(study.design.rows, model, study.thresholds, strict=True)
    return [(study.labels[rows], its, threshold) for rows, its, threshold in splits]


def absolute_errors(study, model):
    return [np.abs(labels - its.values[:, 0]) for labels, its, _ in by_split(study, model)]


def on_log_scale(value, margin):
    return pytest.approx(
        (value * np.exp(-margin / value), value * np.exp(margin / value)), rel=1e-3
    )


def subgroup(study, model, kept):
    places = kept.cumsum() - 1
    smaller = replace(
        study,
        labels=study.labels[kept],
        design=replace(study.design, rows=[places[r[kept[r]]] for r in study.design.rows]),
        bootstrap=Bootstrap(study.bootstrap.units[kept], 2000),
    )
    return smaller, [its.take(kept[r]) for its, r in zip(model, study.design.rows, strict=True)]


@pytest.mark.parametrize("kind", TASKS)
def test_the_score_is_the_mean_of_the_splits(kind):
    study = Splits.of(kind)
    model = study.model()
    (scored,) = study.score(model)
    references = [reference(*split) for split in by_split(study, model)]
    for name, value in scored.score.metrics.items():
        assert value == pytest.approx(np.mean([its[name] for its in references]))
        each = [metric_value(name, Outcome(y), *rest) for y, *rest in by_split(study, model)]
        assert value == spread(each)[0]
    assert set(scored.score.intervals) == set(study.task.metric_names) - {"ece"}


def test_counts_are_summed_at_each_splits_own_threshold():
    study = Splits.of()
    model = study.model()
    cells = sum(confusion_matrix(y, p.values[:, 0] >= t) for y, p, t in by_split(study, model))
    for pooled in (False, True):
        confusion = study.score(model, pooled=pooled)[0].score.confusion
        assert list(confusion.values()) == cells.ravel().tolist()


def test_classes_have_their_own_means_and_intervals():
    study = Splits.of("multiclass")
    model = study.model()
    found = study.score(model)[0].score
    aucs = [roc_auc_score(y == 1, p.values[:, 1]) for y, p, _ in by_split(study, model)]
    assert found.classes["b"].metrics["roc_auc"] == pytest.approx(np.mean(aucs))
    assert set(found.classes["b"].intervals) == set(found.classes["b"].metrics)
    assert sum(found.classes["b"].confusion.values()) == np.sum(found.confusion["matrix"]) == 120
    assert set(found.classes_averaged.values()) == {3}


@pytest.mark.parametrize("pooled", [False, True])
def test_a_target_is_scored_as_if_it_were_alone(pooled):
    study = Splits.of("several")
    model = study.model()
    found = study.score(model, pooled=pooled)[0].score
    task = study.task.targets["y"]
    alone = replace(
        study, task=task, labels=study.labels[:, 1], thresholds=[t["y"] for t in study.thresholds]
    )
    alone, its = subgroup(alone, [p.of_output(1, task) for p in model], ~np.isnan(alone.labels))
    expected = alone.score(its, pooled=pooled)[0].score
    assert found.targets["y"].metrics == pytest.approx(expected.metrics)
    assert found.targets["y"].confusion == expected.confusion
    assert found.targets["y"].intervals["accuracy"] == pytest.approx(
        expected.intervals["accuracy"], abs=0.003
    )
    assert [target.samples for target in found.targets.values()] == [60, 48]
    assert (found.confusion, found.targets_averaged["roc_auc"]) == (None, 2)


@pytest.mark.parametrize("pooled", [False, True])
def test_a_target_without_labels_has_no_score(pooled):
    study = Splits.of("several")
    study.labels[:, 1] = np.nan
    found = study.score(study.model(), pooled=pooled)[0].score
    assert set(found.targets["y"].metrics.values()) == {None}
    assert (found.targets["y"].samples, found.targets["y"].intervals) == (0, {})
    assert found.intervals["roc_auc"] == pytest.approx(found.targets["x"].intervals["roc_auc"])


def test_one_undefined_split_leaves_no_mean_and_says_why():
    study = Splits.of(repeats=1)
    study.labels[study.design.rows[0]] = 0
    found = study.score(study.model())[0].score
    assert (found.metrics["roc_auc"], found.intervals.get("roc_auc")) == (None, None)
    assert found.undefined["roc_auc"] == "in 1 of 3 splits, the labels have one class"
    assert "recall" in found.intervals


@pytest.mark.parametrize("group", [1, 4])
def test_half_samples_give_the_variance_of_a_mean_over_units(group):
    errors = np.random.default_rng(0).exponential(size=400)
    halves = HalfSamples.of(Bootstrap(np.arange(400) // group, 2000))
    scorer = scorer_for(Outcome(np.zeros(400)), predicted(errors, REGRESSION), None)
    replicates = halves.measure(scorer, np.arange(400), np.ones(400), ["mae"]).metrics["mae"]
    error = np.linalg.norm(deviations(replicates, halves.units))
    assert error == pytest.approx(stats.sem(errors.reshape(-1, group).mean(axis=1)), rel=0.01)


def test_many_units_share_few_replicates():
    labels, predictions = tied("binary", 0, 5000)
    halves = HalfSamples.of(Bootstrap(np.arange(5000), 2000))
    found = halves.measure(
        scorer_for(Outcome(labels), predictions, 0.5), np.arange(5000), np.ones(5000), ["accuracy"]
    )
    error = np.linalg.norm(deviations(found.metrics["accuracy"], halves.units))
    assert len(found.metrics["accuracy"]) == 512
    assert error == pytest.approx(stats.sem((predictions.values[:, 0] >= 0.5) == labels), rel=0.1)


@pytest.mark.parametrize("stability", [0, 0.5, 0.8, 0.9, 1])
def test_the_variance_is_the_manuals_formula(stability):
    study = Splits.of("regression", rows=300, folds=5, repeats=3)
    shared = study.model(stable=True)
    model = [
        replace(own, values=stability * same.values + (1 - stability) * own.values * (1 + at / 5))
        for at, (same, own) in enumerate(zip(shared, study.model(), strict=True))
    ]
    errors, losses = absolute_errors(study, model), np.empty((3, 300))
    for at, rows in enumerate(study.design.rows):
        losses[at // 5, rows] = errors[at]
    covariances = np.cov(losses) / 300
    variance = covariances.diagonal().mean()
    u = min(1 - covariances[~np.eye(3, dtype=bool)].mean() / variance, 1)
    between = max(np.var([its.mean() for its in errors], ddof=1) - 5 * variance, 0)
    expected = variance * (1 + min(2 * u, 0.25) + min(4 * u, 1 - u)) + u * between

    (scored,) = study.score(model, names=["mae"])
    found = scored.estimates["mae"].variation.variance
    assert found == pytest.approx(expected, rel=0.02)
    margin = stats.t.ppf(0.975, 299) * found**0.5
    assert scored.score.intervals["mae"] == on_log_scale(losses.mean(), margin)


@pytest.mark.parametrize("repeats", [2, 20])
def test_a_model_that_no_split_changes_has_the_variance_of_one_test_set(repeats):
    study = Splits.of("regression", rows=120, repeats=repeats)
    model = study.model(stable=True)
    errors = np.concatenate(absolute_errors(study, model)[:3])
    variance = study.score(model, names=["mae"])[0].estimates["mae"].variation.variance
    assert variance == pytest.approx(stats.sem(errors) ** 2, rel=0.02)


def test_one_repeat_cannot_show_that_a_model_is_stable():
    study = Splits.of("regression", rows=120, folds=5, repeats=1)
    model = study.model(stable=True)
    errors = absolute_errors(study, model)
    of_rows = stats.sem(np.concatenate(errors)) ** 2
    of_fits = max(np.var([its.mean() for its in errors], ddof=1) - 5 * of_rows, 0)
    variance = study.score(model, names=["mae"])[0].estimates["mae"].variation.variance
    assert variance == pytest.approx(of_rows * (1 + 1 / 4 + 2 / 3) + of_fits / 3, rel=0.02)


def test_periods_that_differ_get_students_interval():
    study = Splits.of("regression", rows=300, folds=5, repeats=1, kind="periods")
    model = [study.model(noise=1 + at / 2)[at] for at in range(5)]
    (scored,) = study.score(model)
    values = [errors.mean() for errors in absolute_errors(study, model)]
    of_rows = sum(stats.sem(errors) ** 2 for errors in absolute_errors(study, model)) / 25
    of_sites = stats.t.ppf(0.975, 4) * stats.sem(values)
    margin = np.hypot(of_sites, 1.96 * (of_rows * (1 / 4 + 2 / 3)) ** 0.5)
    assert scored.score.intervals["mae"] == on_log_scale(np.mean(values), margin)
    pooled = study.score(model, pooled=True)[0].score
    assert pooled.intervals["mae"] == pytest.approx(scored.score.intervals["mae"], rel=0.01)


def test_sites_that_agree_by_chance_are_no_surer_than_their_rows():
    study = Splits.of("regression", rows=90, folds=3, repeats=1, kind="sites")
    errors = np.random.default_rng(0).exponential(size=30)
    model = [predicted(study.labels[rows] + errors, REGRESSION) for rows in study.design.rows]
    variance = study.score(model)[0].estimates["mae"].variation.variance
    assert variance == pytest.approx(errors.var(ddof=1) / 90, rel=0.1)


def test_a_site_may_be_one_group():
    study = Splits.of(rows=600, folds=5, repeats=1, kind="sites")
    model, units = study.model(), np.empty(600, np.intp)
    for site, rows in enumerate(study.design.rows):
        units[rows] = site
    grouped = replace(study, bootstrap=Bootstrap(units, 2000))
    low, high = grouped.score(model)[0].score.intervals["roc_auc"]
    assert 0.02 < high - low <= np.ptp(study.score(model)[0].score.intervals["roc_auc"]) * 1.01


def test_no_mistake_is_not_certainty():
    study = Splits.of()
    found = study.score(study.model(noise=0.1, signal=5))[0].score
    for name, trials in (("accuracy", 60), ("recall", 30)):
        wilson = stats.binomtest(trials, trials).proportion_ci(method="wilson")
        assert found.intervals[name] == pytest.approx(tuple(wilson), abs=0.006)
    assert all(low < high for low, high in found.intervals.values())


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_the_baseline_ranks_nothing(kind, pooled):
    study = Splits.of(kind)
    found = study.score(study.baseline(), pooled=pooled)[0].score
    if kind == "regression":
        assert found.metrics["spearman"] is None
    else:
        assert (found.metrics["roc_auc"], found.intervals["roc_auc"]) == (0.5, (0.5, 0.5))


def test_the_interval_spans_a_biased_mean_and_the_pooled_value():
    study = Splits.of("regression", rows=600, folds=100)
    model = study.model()
    mean, pooled = (study.score(model, pooled=pooled)[0].score for pooled in (False, True))
    low, high = mean.intervals["r2"]
    assert low < mean.metrics["r2"] < pooled.intervals["r2"][0] < pooled.metrics["r2"] < high


def test_pooling_allows_empty_splits_and_rounds():
    study = Splits.of(folds=1, repeats=6)
    kept = np.ones(len(study.labels), bool)
    kept[study.design.rows[0]] = False
    study, model = subgroup(study, study.model(), kept)
    (scored,) = study.score(model, names=["roc_auc", *CALIBRATION], pooled=True)
    aucs = [roc_auc_score(y, p.values) for y, p, _ in by_split(study, model) if len(y)]
    assert len(aucs) < 6
    assert scored.score.metrics["roc_auc"] == pytest.approx(np.mean(aucs))
    assert set(scored.score.intervals) == {"roc_auc", *CALIBRATION}


def test_pooling_scores_a_round_as_one_set():
    study = Splits.of(rows=60, folds=10, repeats=1)
    study, model = subgroup(study, study.model(), np.isin(np.arange(60), [0, 7, 8, 13, 21, 30]))
    rows = np.concatenate(study.design.rows)
    together = predicted(np.concatenate([its.values for its in model]))
    names = ["roc_auc", "average_precision", "log_loss"]
    found = study.score(model, names=names, pooled=True)[0].score
    assert found.metrics == pytest.approx(score(study.labels[rows], together, names).metrics)


@pytest.mark.parametrize(
    "bootstrap", [Bootstrap(np.arange(60), 0), Bootstrap(np.zeros(60, int), 99)]
)
def test_no_resamples_or_one_unit_give_no_intervals(bootstrap):
    study = replace(Splits.of(), bootstrap=bootstrap)
    (scored,) = study.score(study.model())
    assert (scored.score.intervals, scored.estimates) == ({}, {})


def test_equal_predictors_are_measured_once():
    study = Splits.of()
    model = study.model()
    first, second, third = study.score(model, [replace(its) for its in model], study.model())
    assert first is second is not third


@pytest.mark.parametrize("seed", range(48))
def test_an_interval_holds_its_estimate_and_stays_in_range(seed):
    study, pooled = varied(seed), seed % 3 == 0
    names = [metric.name for metric in study.task.metrics]
    for model in (study.model(), study.model(0.1, 5), study.model(0.1, -5), study.baseline()):
        its = study
        if pooled:
            kept = study.random.random(len(study.labels)) < 0.3
            its, model = subgroup(study, model, kept | (np.arange(len(kept)) == 1))
        (scored,) = its.score(model, names=names, pooled=pooled)
        whole = scored.score
        for found in (whole, *(whole.classes or whole.targets or {}).values()):
            for name, (low, high) in found.intervals.items():
                lowest, highest = study.task.metric(name).bounds
                assert lowest <= low <= found.metrics[name] <= high <= highest
                assert np.isfinite([low, high]).all()
                assert low < high or found.metrics[name] == pytest.approx(1 / 2)
