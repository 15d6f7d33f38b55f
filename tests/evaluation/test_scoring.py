import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from heldout.evaluation.cases import LISTED
from heldout.evaluation.dependence import Dependence
from heldout.evaluation.results import Metrics
from heldout.evaluation.scoring import build_metrics
from tests.support.predictions import (
    CALIBRATION,
    TASKS,
    column,
    from_logits,
    labelled,
    noisy,
    predicted,
    side_by_side,
    tied,
)
from tests.support.reference import draws, reference, wilson

ROWS = np.arange(80)
LABELS = 1.0 * (ROWS % 3 == 0)
MODELS = {"a": [noisy(LABELS, 2, seed) for seed in range(3)], "b": [noisy(LABELS, 2, seed=3)]}


def auc(values):
    return roc_auc_score(LABELS, values)


def noted(metrics, words):
    return any(words in note for note in metrics.notes)


def saved(metrics, folder):
    metrics.save(folder / "metrics.json", {"inputs": {}})
    return json.loads((folder / "metrics.json").read_text(), parse_constant=pytest.fail)


def test_a_models_ensemble_is_scored_on_averaged_predictions_beside_its_members_spread():
    model = build_metrics(labelled(LABELS, MODELS), 0).models["a"]
    values = [member.values for member in MODELS["a"]]
    aucs = [auc(member) for member in values]
    assert model.ensemble.metrics["roc_auc"] == pytest.approx(auc(np.mean(values, axis=0)))
    assert [model.members[f"seed-{n}"].metrics["roc_auc"] for n in range(3)] == pytest.approx(aucs)
    assert model.mean["roc_auc"] == pytest.approx(np.mean(aucs))
    assert model.sd["roc_auc"] == pytest.approx(np.std(aucs, ddof=1))


def test_a_model_with_one_member_has_a_null_sd():
    assert set(build_metrics(labelled(LABELS, MODELS), 0).models["b"].sd.values()) == {None}


def test_equal_weights_belong_to_models_and_stand_beside_the_selected_ensemble():
    selected = MODELS["b"][0]
    metrics = build_metrics(labelled(LABELS, MODELS, ensemble=selected), 0)
    halves = (np.mean([member.values for member in MODELS["a"]], axis=0) + selected.values) / 2
    assert metrics.equal_weight.metrics["roc_auc"] == pytest.approx(auc(halves))
    assert metrics.ensemble.metrics["roc_auc"] == pytest.approx(auc(selected.values))
    assert metrics.baseline.metrics["roc_auc"] == 0.5
    assert set(CALIBRATION) <= metrics.ensemble.metrics.keys()


def test_an_ensemble_of_saturated_members_is_still_ranked():
    members = [from_logits([40, 41, 42, 43]), from_logits([50, 51, 52, 53])]
    metrics = build_metrics(labelled([0, 0, 1, 1], {"a": members}), 0)
    scores = metrics.ensemble, metrics.equal_weight, metrics.models["a"].ensemble
    assert [score.metrics["roc_auc"] for score in scores] == [1, 1, 1]


def test_the_threshold_changes_the_counts_and_not_the_auc():
    low, high = (build_metrics(labelled(LABELS, MODELS, threshold=t), 0) for t in (0.2, 0.7))
    assert low.ensemble.confusion["tp"] > high.ensemble.confusion["tp"]
    assert low.ensemble.metrics["roc_auc"] == high.ensemble.metrics["roc_auc"]


def test_one_class_gives_nulls_and_zeros_with_their_reasons(tmp_path):
    metrics = build_metrics(labelled([0, 0, 0], {"a": [predicted([0.1, 0.2, 0.3])] * 2}), 20)
    file = saved(metrics, tmp_path)
    assert file["ensemble"]["confusion"] == {"tn": 3, "fp": 0, "fn": 0, "tp": 0}
    for name in ("roc_auc", "average_precision"):
        assert file["ensemble"]["metrics"][name] is None
        assert file["models"]["a"]["mean"][name] is None
        assert "one class" in file["undefined"][name]
    for name in ("precision", "recall", "f1"):
        assert file["ensemble"]["metrics"][name] == 0
        assert "denominator is zero" in file["undefined"][name]
        assert name not in file["ensemble"]["intervals"]
    assert {comparison["difference"] for comparison in file["comparisons"]} == {None}


@pytest.mark.parametrize("size", [1, 2, 40])
@pytest.mark.parametrize("kind", TASKS)
def test_the_file_holds_no_nan_and_loads_back(kind, size, tmp_path):
    labels, predictions = tied(kind, 0, size)
    models = {"a": [predictions, tied(kind, 1, size)[1]], "b": [tied(kind, 2, size)[1]]}
    slices = {"row": {"first": np.arange(size) == 0}}
    metrics = build_metrics(labelled(labels, models, slices=slices), 20)
    assert saved(metrics, tmp_path)["samples"] == size
    assert Metrics.load(tmp_path / "metrics.json") == metrics


def test_validation_scores_are_called_optimistic_and_get_no_p_values():
    validation, test = (
        build_metrics(labelled(LABELS, MODELS, partition=name), 20)
        for name in ("validation", "test")
    )
    assert (noted(validation, "optimistic"), noted(test, "optimistic")) == (True, False)
    assert {(c.p_value, c.p_unadjusted) for c in validation.comparisons} == {(None, None)}
    assert all(c.interval for c in validation.comparisons)
    assert all(c.p_value >= c.p_unadjusted for c in test.comparisons)


@pytest.mark.parametrize(("groups", "warned"), [(6, True), (29, True), (30, False)])
def test_fewer_than_thirty_groups_bring_a_warning(groups, warned):
    dependence = Dependence.of(column(ROWS % groups))
    metrics = build_metrics(labelled(LABELS, MODELS, dependence=dependence), 20)
    assert (metrics.uncertainty.unit, metrics.uncertainty.units) == ("group", groups)
    assert noted(metrics, f"only {groups} groups") == warned
    assert {comparison.method for comparison in metrics.comparisons} == {"bootstrap"}


def test_one_group_that_holds_half_the_rows_brings_a_warning():
    dependence = Dependence.of(column(np.minimum(ROWS, 40)))
    metrics = build_metrics(labelled(LABELS, MODELS, dependence=dependence), 20)
    assert noted(metrics, "41 groups are so unequal in size that they count as about 4,")


def test_undefined_resamples_of_the_headline_are_noted():
    labels = 1.0 * (ROWS == 0)
    metrics = build_metrics(labelled(labels, MODELS), 50)
    left_out = sum(0 not in rows for rows in draws(ROWS, 50))
    assert noted(metrics, f"roc_auc was undefined in {left_out} of 50 resamples")


def test_a_model_without_a_mistake_has_intervals_with_width_in_its_slices_too():
    perfect, slices = {"a": [noisy(LABELS, 0.1, seed=0)]}, {"half": {"late": ROWS >= 40}}
    metrics = build_metrics(labelled(LABELS, perfect, slices=slices), 20)
    assert not metrics.notes
    whole, half = (
        s.intervals["accuracy"] for s in (metrics.ensemble, metrics.slices["half"]["late"])
    )
    assert half[0] < whole[0] < 0.96
    assert half[1] == whole[1] == 1


def test_the_auc_of_a_constant_is_noted_as_having_no_width():
    metrics = build_metrics(labelled(LABELS, {"a": [predicted([0.3] * 80)]}), 20)
    assert noted(metrics, "The interval of roc_auc, balanced_accuracy has no width")


def test_errors_without_spread_get_a_note_and_no_interval():
    metrics = build_metrics(labelled(ROWS, {"a": [predicted(ROWS + 1, TASKS["regression"])]}), 20)
    assert "mae" not in metrics.ensemble.intervals
    assert noted(metrics, "no interval for mae, mse, rmse, since")


def test_a_slice_is_scored_on_its_own_rows_and_resamples_its_own_groups():
    rows, dependence = ROWS >= 40, Dependence.of(column(ROWS // 4))
    given = labelled(LABELS, MODELS, dependence=dependence, slices={"half": {"late": rows}})
    found = build_metrics(given, 10).slices["half"]["late"]
    labels, ensemble = LABELS[rows], given.splits[0].ensemble.take(rows)
    aucs = [roc_auc_score(labels[r], ensemble.values[r]) for r in draws(np.arange(40) // 4, 10)]
    assert (found.samples, found.units) == (40, 10)
    calibration = {"observed_expected": labels.sum() / ensemble.values.sum()}
    assert found.metrics == pytest.approx(reference(labels, ensemble) | calibration)
    # Only the small prior depends on the effective size, which lies between the groups and rows.
    expected = wilson(found.metrics["roc_auc"], aucs, 10, size=22)
    assert found.intervals["roc_auc"] == pytest.approx(expected, abs=0.005)


def test_the_worst_errors_and_widest_disagreements_are_listed_by_id():
    members = [predicted([0.1, 0.1, 0.9]), predicted([0.1, 0.3, 0.1])]
    metrics = build_metrics(labelled([0, 1, 0], {"a": members}), 0)
    worst = {"sample_id": "s001", "label": "yes", "prediction": 0.2, "error": 0.8}
    assert metrics.worst_errors[0].model_dump(exclude_unset=True) == pytest.approx(worst)
    assert [case.sample_id for case in metrics.disagreements] == ["s002", "s001", "s000"]
    assert metrics.disagreements[0].sd == pytest.approx(np.std([0.9, 0.1], ddof=1))
    assert len(build_metrics(labelled(LABELS, MODELS), 0).worst_errors) == LISTED


@pytest.mark.parametrize("looks", [1, 2])
def test_a_second_look_is_not_independent(looks, tmp_path):
    metrics = build_metrics(labelled(LABELS, MODELS), 0).with_looks(looks, results=1)
    file = saved(metrics, tmp_path)
    assert (file["looks"], file["independent"]) == (looks, looks == 1)
    assert noted(metrics, "have been used") == (looks > 1)


def test_one_split_and_several_store_the_same_keys(tmp_path):
    halves = [
        labelled(LABELS[rows], {n: [its.take(rows) for its in m] for n, m in MODELS.items()})
        for rows in (ROWS[:40], ROWS[40:])
    ]
    one, several = (build_metrics(its, 20) for its in (halves[0], side_by_side(halves)))
    assert saved(one, tmp_path).keys() == saved(several, tmp_path).keys()
    assert (one.splits, one.samples, several.splits, several.samples) == (1, 40, 2, 80)
    aucs = [roc_auc_score(its.outcome.values, its.splits[0].ensemble.values) for its in halves]
    assert several.ensemble.metrics["roc_auc"] == pytest.approx(np.mean(aucs))
