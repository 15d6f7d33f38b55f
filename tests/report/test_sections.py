"""What the report says, and what it must not say."""

import statistics
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from heldout.core.outcome import Outcome
from heldout.core.task import task_for
from heldout.evaluation.characteristics import Characteristics, Contrast, characteristic
from heldout.evaluation.results import Comparison
from heldout.evaluation.scoring import build_metrics
from heldout.report.figures.learning import learning_curves
from heldout.report.sections.answer import answer
from heldout.report.sections.comparisons import differences, gains
from heldout.report.sections.methods import paragraphs
from heldout.report.sections.models import model_rows
from heldout.report.sections.rows import differing_columns
from heldout.report.sections.slider import views
from heldout.report.sections.trust import cautions, use_of_the_rows
from heldout.report.summary import summarise
from heldout.report.sweep import sweep
from heldout.report.text import as_text
from heldout.report.wording import apart_from_zero, difference_texts, threshold_text
from tests.support.predictions import BINARY, REGRESSION, labelled, predicted
from tests.support.reports import made_up

TWO = {"a": {"kind": "linear"}, "b": {"kind": "mlp"}}


def terminal(evidence, name="ensemble"):
    return as_text(evidence.overall, evidence.by_split, "Test", name=name)


def paragraph(evidence):
    return " ".join(part.text for part in paragraphs(evidence))


@pytest.mark.parametrize(
    ("case", "label"),
    [
        ({}, "Test set used once"),
        ({"looks": 3}, "Test set used 3 times"),
        ({"split": {"folds": 3}}, "Cross-validated"),
        ({"split": {"folds": 3}, "looks": 2}, "Test set used 2 times"),
        ({"partition": "validation"}, "Tuning data, so optimistic"),
    ],
)
def test_only_a_first_evaluation_on_test_rows_is_called_one(case, label, tmp_path):
    evidence = made_up(tmp_path, **case)
    assert use_of_the_rows(evidence).label == label
    for words in (paragraph(evidence), terminal(evidence)):
        assert ("first evaluation" in words) == (label in ("Test set used once", "Cross-validated"))


def test_the_terminal_counts_only_the_targets_in_the_mean(tmp_path):
    task = task_for("binary", targets=dict.fromkeys("abc", BINARY))
    labels, model = [[0, 1, 0], [1, 0, 0]], predicted([[0.2] * 3, [0.7] * 3], task)
    metrics = build_metrics(labelled(labels, {"m": [model]}), 0)
    assert "mean over 2 targets" in as_text(metrics, [metrics], "Test")


def test_samples_seeds_and_splits_are_kept_apart(tmp_path):
    evidence = made_up(tmp_path, split={"folds": 3}, models=TWO)
    mean = statistics.mean(metrics.ensemble.metrics["roc_auc"] for metrics in evidence.by_split)
    assert f"is {mean:.3f} (95% interval " in answer(evidence)[0]
    assert "on 360 test rows, from 3-fold cross-validation, stratified" in answer(evidence)[0]

    model = next(p for p in model_rows(evidence) if p.name == "b")
    stored = [
        row.metrics["roc_auc"]
        for row in summarise(evidence).rows
        if (row.split, row.model, row.seed) == ("mean", "b", None)
    ]
    assert [model.headline.value, model.seed_mean] == pytest.approx(stored[:2])
    within = [its.models["b"].sd["roc_auc"] for its in evidence.by_split]
    assert stored[2] == pytest.approx(statistics.mean(within))
    assert model.seeds == f"{stored[1]:.3f} ± {stored[2]:.3f}"


def test_the_methods_name_what_ran(tmp_path):
    select = {"weights": "greedy", "calibration": "platt", "threshold": {"recall": 0.9}}
    text = paragraph(made_up(tmp_path, models=TWO, select=select, train={"patience": 3}))
    for said in [
        "greedy",
        "Platt",
        "recall of at least 0.9",
        "after 3 epochs",
        "2 seeds",
        "DeLong",
    ]:
        assert said in text


def test_the_methods_leave_out_what_did_not_run(tmp_path):
    other = {"kind": "predictions", "validation": "v.csv", "test": "t.csv"}
    evidence = made_up(tmp_path, REGRESSION, models={"other": other}, evaluate={"bootstrap": 0})
    text = paragraph(evidence) + " ".join(answer(evidence))
    absent = "interval bootstrap seed epoch PyTorch Preprocessing threshold calibrated Holm strat"
    assert not [word for word in absent.split() if word in text]


def test_the_methods_and_the_learning_curve_name_a_users_own_loss_and_optimiser(tmp_path):
    evidence = made_up(tmp_path, models={"mine": {"kind": "torch", "build": "mine.py:build"}})
    assert "on the binary cross-entropy with AdamW" in paragraph(evidence)
    own = {"own": {"loss": "Focal", "optimizer": "SGD"}}
    runs = [replace(run, ending=run.ending.model_copy(update=own)) for run in evidence.runs["mine"]]
    evidence = replace(evidence, runs={"mine": runs})
    assert "on a custom loss (Focal) with SGD" in paragraph(evidence)
    assert "AdamW" not in paragraph(evidence)
    assert "the model's own (Focal)" in next(learning_curves(evidence)).caption


def test_one_model_goes_by_its_name_and_its_settings_are_short(tmp_path):
    model = {"kind": "sklearn", "estimator": "a.B", "params": {"C": 1e9, "tol": 0.12345678}}
    evidence = made_up(tmp_path, models={"mine": model}, seeds=[0], select={"weights": {"mine": 1}})
    assert "C=1e+09, tol=0.12345678" in paragraph(evidence)
    assert [row.name for row in model_rows(evidence)] == ["mine", "Baseline"]
    said = [paragraph(evidence), *answer(evidence), terminal(evidence, name="mine")]
    assert not [word for word in ("ensemble", "averaged", "±") if word in " ".join(said)]


def test_an_ensemble_far_behind_its_best_model_gets_a_warning(tmp_path):
    models = {f"m{n}": {"kind": "linear"} for n in range(9)}
    for last, warnings in ((0, 0), (1, 1)):
        weights = dict.fromkeys(models, 0) | {"m0": 1 - last, "m8": last}
        evidence = made_up(
            tmp_path, REGRESSION, models=models, seeds=[0], select={"weights": weights}
        )
        assert sum("is worse than that of" in text for text in cautions(evidence)) == warnings


@pytest.mark.parametrize(
    ("metric", "p_value", "verdict"),
    [
        ("roc_auc", 0.01, "better"),
        ("log_loss", 0.01, "worse"),
        ("roc_auc", 0.06, "better, but not after adjusting for several comparisons"),
        ("roc_auc", None, ""),
    ],
)
def test_a_verdict_goes_by_the_adjusted_p_and_the_direction(metric, p_value, verdict, tmp_path):
    evidence = made_up(tmp_path)
    found = {"difference": 0.1, "interval": (0.05, 0.15), "p_value": p_value, "p_unadjusted": 0.001}
    comparisons = [Comparison(a="ensemble", b="baseline", metric=metric, **found)]
    overall = evidence.overall.model_copy(update={"comparisons": comparisons})
    (row,) = differences(replace(evidence, overall=overall)).rows
    assert row.cells[-1] == verdict


@pytest.mark.parametrize("split", [{}, {"folds": 3}, {"method": "leave_out", "column": "site"}])
@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_no_verdict_contradicts_its_interval(metric, split, tmp_path):
    evidence = made_up(tmp_path, models=TWO, split=split, select={"metric": metric}, size=40)
    for row in differences(evidence).rows:
        low, high = map(float, row.cells[1].aside.split(" to "))
        assert (row.cells[-1] == "not clearly different") == (low <= 0 <= high)


def test_a_fitted_threshold_wins_no_comparison_across_splits_either(tmp_path):
    select = {"metric": "f1", "threshold": "f1"}
    evidence = made_up(tmp_path, models=TWO, split={"folds": 3}, select=select)
    assert [comparison.b for comparison in evidence.overall.comparisons] == ["baseline"]


def test_a_small_difference_keeps_its_digits():
    texts = difference_texts(-0.0008, (-0.0012, -0.0004), 0.928)
    assert texts == ("-0.00080", "-0.00120 to -0.00040")


def test_the_table_of_gains_follows_the_averaging_within_one_split(tmp_path):
    evidence = made_up(tmp_path, models=TWO)
    rows = gains(evidence).rows
    assert [row.cells[0].split(" − ")[0] for row in rows[:3]] == ["a", "b", "equal weights"]
    scores = evidence.by_split[0].models["b"]
    gain = scores.ensemble.metrics["roc_auc"] - scores.mean["roc_auc"]
    assert float(rows[1].cells[1].text) == pytest.approx(gain, abs=5e-4)
    assert gains(made_up(tmp_path, models=TWO, split={"folds": 3})) is None


def test_a_probability_at_the_threshold_is_positive():
    found = sweep(Outcome([0, 1, 1, 0]), np.array([0.07, 0.07, 1.0, 0.0]), frozen=0.07)
    assert len(found.thresholds) == 101
    assert found.counts["tp"][[0, found.frozen, found.frozen + 1, -1]].tolist() == [2, 2, 1, 1]
    assert found.counts["fp"][[0, found.frozen, found.frozen + 1, -1]].tolist() == [2, 1, 0, 0]


@pytest.mark.parametrize("partition", ["test", "external"])
def test_only_validation_has_a_slider(partition, tmp_path):
    assert not views(made_up(tmp_path, partition=partition))


def test_rounding_makes_no_round_threshold_and_no_zero_spread():
    texts = [threshold_text(value) for value in (0.5, 0.272339, 0.500004, 0.9999991)]
    assert texts == ["0.5", "0.2723", "0.500004", "0.999999"]
    assert [apart_from_zero(sd, 1.0) for sd in (0.0123, 0.0004, 1e-17)] == [
        "0.012",
        "0.0004",
        "0.000",
    ]


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        (["f"] * 5, ["m"] * 5, "share no value"),
        ([1.5, 2.5], [None, None], "share no value"),
        ([1.5, 1.5], [2.5, 2.5], "share no value"),
        ([1.5, 2.5], [1.5, 2.5], "In the 1 feature compared, no"),
        ([1.5, 2.5], [8.5, 9.5], "differ most"),
    ],
)
def test_a_shift_without_a_finite_difference_is_not_called_small(tmp_path, ours, theirs, words):
    first = pa.chunked_array([ours])
    column = characteristic("x", [first, pa.chunked_array([theirs], first.type)])
    contrast = Contrast(groups=[("Development", 2), ("External", 2)], characteristics=[column])
    sizes = {"parameters": {}}
    rows = Characteristics(by_outcome=contrast, against_development=contrast, **sizes)
    assert words in differing_columns(replace(made_up(tmp_path), characteristics=rows))
