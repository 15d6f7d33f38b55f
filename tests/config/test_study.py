import json

import pytest

from heldout.config.file import load_config

FILES = "{train: a.csv, test: b.csv}"


@pytest.mark.parametrize(
    ("task", "metric"), [("binary", "roc_auc"), ("multiclass", "log_loss"), ("regression", "rmse")]
)
def test_path_target_and_task_are_enough(load, task, metric):
    config = load(task=task)
    assert (config.metric, list(config.models), config.seeds) == (metric, ["mlp"], [0, 1, 2, 3, 4])


def test_the_order_of_models_and_seeds_changes_nothing(load):
    first = load("seeds: [2, 1]\nmodels: {b: {kind: mlp}, a: {kind: linear}}")
    second = load("models: {a: {kind: linear}, b: {kind: mlp}}\nseeds: [1, 2]")
    assert json.dumps(first.resolved()) == json.dumps(second.resolved())


def test_a_resolved_config_loads_as_itself(load):
    resolved = load("models: {a: {kind: linear}}\nsplit: {folds: 3}").resolved()
    assert load_config(resolved).resolved() == resolved


def test_a_bare_number_of_seeds_is_not_taken_for_one_seed(load, refusal):
    assert "seeds: 5 could be a seed or a number of seeds" in refusal("seeds: 5")
    assert load("seeds: [5]").seeds == [5]
    assert load("seeds: 0").seeds == [0]


def test_a_file_per_partition_is_the_split(load, refusal):
    assert load(path=FILES).split.method == "column"
    assert "Remove split.method" in refusal("split: {method: random}", path=FILES)


@pytest.mark.parametrize(
    ("task", "text", "message"),
    [
        ("binary", "select: {metric: rocauc}", "binary task. Did you mean 'roc_auc'?"),
        ("binary", "train: {monitor: rmse}", "train.monitor: 'rmse' is not a metric of a binary"),
        ("binary", "models: {m: {kind: mlp, train: {monitor: r2}}}", "models.m.train.monitor"),
        (
            "multiclass",
            "select: {threshold: f1}",
            "select.threshold is for binary and survival tasks",
        ),
        ("multiclass", "select: {calibration: platt}", "Use temperature"),
        ("regression", "select: {calibration: temperature}", "is for probabilities"),
    ],
)
def test_a_choice_that_does_not_fit_the_task_is_refused(refusal, task, text, message):
    assert message in refusal(text, task=task)
