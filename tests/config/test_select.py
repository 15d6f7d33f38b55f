import pytest

from heldout.config.file import load_config
from heldout.config.source import changed_sections
from heldout.config.stages import Opening
from heldout.storage.layout import JobKey
from tests.support.toys.median import Median


@pytest.mark.parametrize(
    ("written", "rule"), [("0.3", 0.3), ("F1", "f1"), ("{Recall: 0.9}", {"recall": 0.9})]
)
def test_a_threshold_is_a_number_a_rule_or_a_floor(load, written, rule):
    assert load(f"select: {{threshold: {written}}}").select.threshold == rule


@pytest.mark.parametrize(("target", "metric"), [("a", "rmse"), (["a", "b"], "r2")])
def test_the_default_metric_never_averages_over_units(target, metric):
    data = {"path": "t.csv", "task": "regression", "target": target}
    assert load_config({"data": data}).metric == metric


@pytest.mark.parametrize("written", ["50", "yes", "best", "{recall: 0.9, precision: 0.9}"])
def test_a_wrong_threshold_lists_the_forms_once(refusal, written):
    assert refusal(f"select: {{threshold: {written}}}").count("Give a number from 0 to 1") == 1


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("mean", "Give equal, best, greedy, stacked"),
        ("{mlp: -1}", "finite weights from 0"),
        ("{mlp: .inf}", "finite weights from 0"),
        ("{mlp: 0}", "at least one weight must be above 0"),
        ("{net: 1}", "select.weights names 'net', and the models are 'mlp'."),
    ],
)
def test_weights_that_make_no_ensemble_are_refused(refusal, weights, message):
    assert message in refusal(f"select: {{weights: {weights}}}")


@pytest.mark.parametrize("written", ["90", "1", "0", "0.1", "90%", "yes", ".nan"])
def test_a_wrong_conformal_level_says_what_to_write(refusal, written):
    assert "for 90%, write 0.9" in refusal(f"select: {{conformal: {written}}}")


def test_a_task_without_regions_refuses_conformal(refusal, monkeypatch):
    monkeypatch.setattr("heldout.config.study.task_for", lambda kind: Median(kind=kind))
    message = refusal("select: {conformal: 0.9}\nmodels: {net: {kind: mlp}}", task="regression")
    assert "has no conformal ranges or sets. Remove it" in message


def test_conformal_is_no_part_of_a_look(load):
    plain, conformal = (
        Opening.for_job(load(text), JobKey()) for text in ("", "select: {conformal: 0.9}")
    )
    assert plain == conformal


def test_dropping_a_metric_that_is_not_the_default_is_a_change():
    data = {"path": "t.csv", "task": "regression", "target": ["a", "b"]}
    ran = load_config({"data": data, "select": {"metric": "rmse"}})
    assert changed_sections(ran, load_config({"data": data})) == ["select"]
