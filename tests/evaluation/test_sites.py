from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from heldout.evaluation.scoring import build_metrics
from tests.support.predictions import labelled, noisy, predicted, side_by_side
from tests.support.sites import KINDS, left_out


def scores_in(metrics):
    sites = metrics.sites["site"]
    models = (model.ensemble for model in metrics.models.values())
    for score in (
        metrics.ensemble,
        metrics.baseline,
        *models,
        sites.pooled,
        *sites.scores.values(),
    ):
        yield from (score, *(score.classes or score.targets or {}).values())


def test_each_site_has_its_own_score_and_one_without_events_is_left_out_of_the_auc():
    given = left_out()
    metrics = build_metrics(given, 50)
    sites = metrics.sites["site"]
    for split, site in zip(given.splits, sites.scores.values(), strict=True):
        labels, risks = given.outcome.values[split.rows], split.ensemble.values[:, 0]
        assert (site.samples, site.events) == (len(labels), labels.sum())
        assert site.metrics["observed_expected"] == pytest.approx(labels.sum() / risks.sum())
        expected = roc_auc_score(labels, risks) if labels.any() else None
        assert site.metrics["roc_auc"] == pytest.approx(expected)
    needs = ("roc_auc", "recall", "balanced_accuracy", "specificity", "observed_expected")
    assert [metrics.sites_pooled[name] for name in needs] == [3, 3, 3, 4, 4]
    assert metrics.ensemble.metrics == pytest.approx(sites.pooled.metrics)
    (low, high), (lowest, highest) = (
        metrics.ensemble.intervals["roc_auc"],
        metrics.new_site["roc_auc"],
    )
    assert lowest < low < high < highest


def test_a_site_of_three_rows_barely_moves_the_headline():
    given = left_out((300, 150, 3), "regression")
    *large, tiny = build_metrics(given, 0).sites["site"].scores.values()
    pooled = build_metrics(given, 0).ensemble.metrics["mae"]
    weighted = np.average([site.metrics["mae"] for site in large], weights=[300, 150])
    assert abs(pooled - weighted) < 0.05 * abs(tiny.metrics["mae"] - weighted)


@pytest.mark.parametrize("sizes", [(120, 40, 12, 2, 1, 3), (60, 30, 3), (60, 4)])
@pytest.mark.parametrize("kind", KINDS)
def test_tiny_sites_leave_the_headline_defined_and_the_same_without_resamples(kind, sizes):
    given = left_out(sizes, kind)
    metrics, plain = build_metrics(given, 20), build_metrics(given, 0)
    assert metrics.metric in metrics.ensemble.intervals
    for score, other in zip(scores_in(metrics), scores_in(plain), strict=True):
        assert score.metrics == other.metrics
        assert not other.intervals
        for name, (low, high) in score.intervals.items():
            assert name not in score.undefined
            assert low <= score.metrics[name] <= high


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss", "accuracy", "mcc"])
def test_comparisons_agree_with_the_scores_shown(metric):
    metrics = build_metrics(replace(left_out((400, 300, 200, 100, 3)), metric=metric), 20)
    assert len(metrics.comparisons) == 3
    for found in metrics.comparisons:
        a, b = (metrics.score_of(name).metrics[metric] for name in (found.a, found.b))
        low, high = found.interval
        assert low < found.difference == pytest.approx(a - b)
        assert (found.p_unadjusted < 0.05) == (not low <= 0 <= high)
    assert metrics.comparisons[0].p_unadjusted < 0.05  # The poor model against the good one.


@pytest.mark.parametrize(
    ("sizes", "said"), [((60, 4), "Only one site"), ((60, 30, 4), "Two sites")]
)
def test_too_few_sites_get_a_note_and_no_prediction_interval(sizes, said):
    metrics = build_metrics(left_out(sizes), 20)
    assert any(note.startswith(said) for note in metrics.notes)
    assert "roc_auc" not in metrics.new_site


@pytest.mark.parametrize(("third", "is_noted"), [(15, True), (80, False)])
def test_two_sites_with_nearly_all_rows_get_a_note(third, is_noted):
    notes = build_metrics(left_out((150, 100, third), "regression"), 20).notes
    assert any(note.startswith("Nearly all rows") for note in notes) == is_noted


def test_a_subgroup_is_pooled_as_the_headline_is():
    given = left_out()
    everyone = np.ones(len(given.ids), bool)
    metrics = build_metrics(replace(given, slices={"all": {"all": everyone}}), 20)
    assert metrics.slices["all"]["all"].intervals["roc_auc"] == pytest.approx(
        metrics.ensemble.intervals["roc_auc"]
    )


@pytest.mark.parametrize("folds", [1, 3])
def test_under_other_splits_sites_leave_the_headline_alone(folds):
    labels = 1.0 * (np.arange(60) % 2)
    sets = [labelled(labels, {"m": [noisy(labels, 2, seed)]}) for seed in range(folds)]
    given = side_by_side(sets) if folds > 1 else sets[0]
    site = np.arange(60 * folds) // 2 % 3
    metrics = build_metrics(
        replace(given, sites={"site": {f"s{n}": site == n for n in range(3)}}), 20
    )
    assert metrics.ensemble == build_metrics(given, 20).ensemble
    risks = np.concatenate([split.ensemble.values[:, 0] for split in given.splits])
    aucs = [roc_auc_score(given.outcome.values[site == n], risks[site == n]) for n in range(3)]
    sites = metrics.sites["site"]
    assert [its.metrics["roc_auc"] for its in sites.scores.values()] == pytest.approx(aucs)
    assert sites.pooled.metrics["roc_auc"] == pytest.approx(np.mean(aucs), abs=0.01)
    assert not sites.new_site


def test_a_model_that_knows_only_the_site_has_an_auc_of_one_half_within_sites():
    """Its constant falls as a fold's own labels rise, which would pass for a ranking."""
    labels = [np.tile(1.0 * (np.arange(20) < positives), 3) for positives in (5, 15)]
    site = np.arange(60) // 20
    sets = [labelled(its, {"m": [predicted(0.6 - its.mean() / 10 + site / 10)]}) for its in labels]
    masks = {f"s{n}": np.tile(site, 2) == n for n in range(3)}
    sites = build_metrics(replace(side_by_side(sets), sites={"site": masks}), 20).sites["site"]
    assert {its.metrics["roc_auc"] for its in (*sites.scores.values(), sites.pooled)} == {0.5}
