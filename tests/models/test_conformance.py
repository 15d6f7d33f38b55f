"""What every learner must do, on every task that it supports. A new kind adds a line to MODELS."""

import contextlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from heldout.config.kinds import KINDS, class_of
from heldout.core.task import TASKS
from heldout.models.learner import FitContext, Learner, Run
from tests.support.members import TARGETS, Bench
from tests.support.studies import followed, patients
from tests.support.toys.ridge import Ridge

OWN_NETWORK = """
from torch import nn

def build(spec):
    return nn.Sequential(nn.Linear(spec.n_features, 8), nn.GELU(), nn.Linear(8, spec.n_outputs))
"""
FOREST = {"kind": "sklearn", "params": {"n_estimators": 10, "min_samples_leaf": 5}}


def forest(task):
    ending = "Classifier" if task in ("binary", "multiclass") else "Regressor"
    return FOREST | {"estimator": f"sklearn.ensemble.RandomForest{ending}"}


def boosted(task):
    return forest(task)["estimator"].replace("RandomForest", "HistGradientBoosting")


BY_NAME = {"inputs": "table", "params": {"max_iter": 20, "max_features": 0.5}}
MODELS = {
    "linear": lambda task: {"kind": "linear"},
    "mlp": lambda task: {"kind": "mlp", "hidden": [16], "embeddings": "piecewise"},
    "tabm": lambda task: {"kind": "tabm", "heads": 2, "width": 16},
    "lightgbm": lambda task: {"kind": "lightgbm", "rounds": 60},
    "catboost": lambda task: {"kind": "catboost", "rounds": 60, "depth": 4},
    "forest": lambda task: {"kind": "forest", "trees": 20},
    "torch": lambda task: {"kind": "torch", "build": "own.py:build"},
    "glm": lambda task: {"kind": "glm"},
    "sklearn": forest,
    "sklearn table": lambda task: forest(task) | {"estimator": boosted(task), **BY_NAME},
    "ridge": lambda task: {"kind": "ridge"},
}
CASES = [
    (kind, task)
    for kind, model in MODELS.items()
    for task in TARGETS
    if (Ridge if kind == "ridge" else class_of(kind.split()[0])).supports(TARGETS[task]["task"])
    and (kind, task) != ("ridge", "several")  # The toy takes no blank label.
]


class Case:
    def __init__(self, kind, task):
        self.model, self.task = MODELS[kind](task), task
        self.bench = Bench(task)
        self.rows = self.bench.validation.table
        self.fitted = self.bench.fit(self.model, seed=1)
        self.values = self.fitted.predict(self.rows).values

    def predict(self, rows):
        return self.fitted.predict(rows).values

    def with_column(self, name, value):
        column = pa.array([value] * len(self.rows), self.rows[name].type)
        return self.rows.set_column(self.rows.column_names.index(name), name, column)


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def case(request, tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("case")), pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(".")  # So that the path is restored.
        patch.setitem(KINDS, "ridge", "tests.support.toys.ridge:Ridge")
        Path("own.py").write_text(OWN_NETWORK)
        yield Case(*request.param)


def test_every_kind_that_trains_and_every_task_is_here():
    learners = {kind for kind in KINDS if issubclass(class_of(kind), Learner)}
    assert learners - MODELS.keys() == {"equation", "finetune"}  # They have their own tests.
    assert {data["task"] for data in TARGETS.values()} == {*TASKS} - {
        "competing_risks"
    }  # It learns as survival.


def test_it_gives_possible_predictions_that_beat_the_baseline(case):
    task, outcome = case.bench.validation.schema.task, case.bench.validation.outcome
    assert case.values.shape == (len(case.rows), task.n_outputs)
    assert not any(wrong.any() for wrong, *_ in task.link.impossible(case.values, None))
    truth = outcome.columns
    if task.has_an_output_per_class:
        truth = np.eye(task.n_outputs)[outcome.values.astype(int)]
    if task.has_events:  # Among the rows whose status at the horizon is known.
        is_early = truth <= task.horizon
        truth = np.where(is_early & ~outcome.had_event[:, None], np.nan, is_early)
    errors, baseline = (
        np.nanmean((truth - v) ** 2, 0) for v in (case.values, task.baseline(outcome))
    )
    assert (errors / baseline).mean() < 0.85


def test_saving_and_loading_give_the_same_predictions(case, tmp_path):
    learner = case.bench.learner
    case.fitted.save(tmp_path, {})
    assert {path.name for path in tmp_path.iterdir()} == set(learner.stored.values())
    if "run" in learner.stored:
        assert Run.load(tmp_path / learner.stored["run"]).seed == 1
    weights = (tmp_path / learner.stored["weights"]).rename(
        tmp_path.with_name(tmp_path.name + ".w")
    )
    loaded = learner.load_predictor(weights, case.bench.preprocessing, "cpu", 1)
    assert np.array_equal(loaded.predict(case.rows).values, case.values)


def test_the_order_of_rows_and_columns_changes_no_prediction(case):
    order = np.random.default_rng(0).permutation(len(case.rows))
    shuffled = case.rows.take(order).select(case.rows.column_names[::-1])
    np.testing.assert_allclose(case.predict(shuffled), case.values[order], rtol=1e-12)


@pytest.mark.parametrize("size", [1, 7])
def test_the_batch_size_changes_no_prediction(case, size):
    parts = [case.predict(case.rows.slice(start, size)) for start in range(0, 14, size)]
    np.testing.assert_allclose(np.concatenate(parts), case.values[:14], rtol=1e-12)


def test_it_never_sees_a_label_when_it_predicts(case):
    unlabelled = case.rows.drop_columns(case.bench.validation.schema.targets)
    assert np.array_equal(case.predict(unlabelled), case.values)


def test_the_seed_decides_a_fit_and_the_order_of_the_files_columns_does_not(case):
    table = patients(600)
    bench = Bench(case.task, table[table.columns[::-1]].copy(), features=["colour", "b", "a"])
    same, other = (bench.fit(case.model, seed).predict(case.rows).values for seed in (1, 2))
    assert np.array_equal(same, case.values)
    assert np.allclose(other, case.values) != case.bench.learner.is_seeded


@pytest.mark.parametrize(("column", "value"), [("colour", "teal"), ("colour", None), ("a", None)])
def test_unseen_categories_and_missing_values_are_predicted(case, column, value):
    values = case.predict(case.with_column(column, value))
    assert not any(
        w.any() for w, *_ in case.bench.validation.schema.task.link.impossible(values, None)
    )
    assert np.ptp(values, axis=0).all()


def test_a_blank_where_training_had_none_is_a_typical_value_as_the_methods_say(case):
    learner, known = case.bench.learner, case.bench.samples["train"].table["a"]
    if learner.kind == "sklearn" and learner.inputs == "table":
        pytest.skip("the estimator gets the blank itself, and the methods claim nothing")
    known = np.asarray(known)
    tried = None, known.mean(), *np.quantile(known, [0.49, 0.51, 0, 1])
    blank, *others = (case.predict(case.with_column("a", a)) for a in tried)
    distances = [np.abs(blank - each).mean() for each in others]
    assert min(distances[:3]) < 0.1 * min(distances[3:])


def test_fitting_again_on_the_same_rows_comes_close_to_the_fit_that_stopped(case):
    learner, context = case.bench.learner, FitContext(1, 1, **Bench.resuming)
    if not learner.stops_early:
        pytest.skip("it doesn't stop early")
    again = learner.fit_again(case.fitted, case.bench.prepared["train"], context)
    distance = np.abs(again.predict(case.rows).values - case.values).mean(axis=0)
    assert (distance < 0.25 * case.values.std(axis=0)).all()


@pytest.mark.parametrize("keys", [{"exclude": ["B"]}, {"features": ["colour", "a"]}])
def test_a_models_own_columns_give_what_a_study_of_those_columns_would(case, keys):
    own = Bench(case.task).fit(case.model | keys).predict(case.rows.drop_columns("b"))
    narrow = Bench(case.task, features=["a", "colour"]).fit(case.model).predict(case.rows)
    assert np.array_equal(own.values, narrow.values)


def case_control(task):
    """Return a population, and a sample with all of its cases and an eighth of the others."""
    people = followed(patients(9000))
    people["outcome"] = np.where(people["cost"] > 1250, "relapse", "well")
    people["died"] *= 1 + (people.index % 3 == 0) * (task == "competing_risks")
    is_case = people["outcome"] == "relapse"
    if task in ("survival", "competing_risks"):
        people["years"] *= 8
        is_case = (people["died"] > 0) & (people["years"] <= 4)
    sample = people.assign(w=np.where(is_case, 1, 8))[is_case | (people.index % 8 == 0)]
    return people, sample.reset_index(drop=True)


COMPETING = {"positive": "yes", "competing": ["other"]}
WEIGHTED = CASES + [(kind, "competing_risks") for kind, task in CASES if task == "survival"]


@pytest.mark.parametrize(("kind", "task"), WEIGHTED)
@pytest.mark.slow
def test_with_weights_a_case_control_sample_gives_the_populations_mean(
    kind, task, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(KINDS, "ridge", "tests.support.toys.ridge:Ridge")
    Path("own.py").write_text(OWN_NETWORK)
    people, sample = case_control(task)
    # Without `a`, the features say too little to make up for how the rows were drawn.
    keys = {"features": ["b", "colour"], "training_rows": 1600}

    def bench(table, **more):
        if task == "competing_risks":
            table = table.assign(died=table["died"].map({0: "no", 1: "yes", 2: "other"}))
            return Bench("survival", table, **keys, **more, **COMPETING)
        return Bench(task, table, **keys, **more)

    population = bench(people).prepared["validation"]
    truth = np.array(population.task.baseline(population.outcome))
    weighted, plain = (
        np.abs(its.fit(MODELS[kind](task)).predict(population.rows).values.mean(axis=0) - truth)
        for its in (bench(sample, weight="w"), bench(sample))
    )
    assert weighted.sum() < plain.sum() / 3


def test_the_unit_of_the_weights_changes_nothing_and_equal_weights_are_none(case):
    def predicted(weights):
        bench = Bench(case.task, patients(600).assign(w=weights), weight="w")
        return bench.fit(case.model, seed=1).predict(case.rows).values  # These rows have no `w`.

    weights = np.random.default_rng(0).uniform(0.1, 3, 600).round(3)
    once = predicted(weights)
    np.testing.assert_allclose(predicted(10 * weights), once, rtol=1e-6)
    assert not np.allclose(once, case.values)
    np.testing.assert_allclose(predicted(7), case.values, rtol=1e-6)
