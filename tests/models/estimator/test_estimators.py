import json
import runpy
import zipfile
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from heldout.core.outcome import Outcome
from tests.models.network.test_member import skill
from tests.support.members import Bench
from tests.support.studies import patients

ESTIMATORS = {
    "sklearn.ensemble.HistGradientBoosting{}": {"max_iter": 30},
    "sklearn.ensemble.RandomForest{}": {"n_estimators": 20},
    "sklearn.neighbors.KNeighbors{}": {"n_neighbors": 15},
    "sklearn.neural_network.MLP{}": {
        "solver": "lbfgs",
        "hidden_layer_sizes": [2],
        "tol": 0.01,
        "max_iter": 999,
    },
    "xgboost.XGB{}": {"n_estimators": 20, "max_depth": 2},
    "lightgbm.LGBM{}": {"n_estimators": 30, "verbose": -1},
    "catboost.CatBoost{}": {"iterations": 40, "verbose": 0},
}
FOREST = {
    "kind": "sklearn",
    "estimator": "sklearn.ensemble.RandomForestRegressor",
    "params": {"n_estimators": 5},
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.parametrize("task", ["binary", "multiclass", "several"])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_learns_and_is_the_same_after_loading(name, task, tmp_path):
    pytest.importorskip(name.partition(".")[0])
    if "MLP" in name and task == "several":
        pytest.skip("it needs standardised targets")
    bench = Bench(task)
    path = name.format("Regressor" if task == "several" else "Classifier")
    fitted = bench.fit({"kind": "sklearn", "estimator": path, "params": ESTIMATORS[name]})
    values = bench.predict()
    assert skill(task, bench.validation.outcome, values) > 0.35
    assert np.array_equal(values, fitted.predict(bench.validation.table).values)
    np.testing.assert_allclose(bench.predict(bench.validation.table[7:8]), values[7:8], rtol=1e-12)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".skops"}


def test_a_member_is_the_estimator_with_its_seed_on_the_training_rows():
    bench = Bench("regression")
    bench.fit(FOREST, seed=7)
    train, validation = bench.prepared.values()
    reference = RandomForestRegressor(5, random_state=7).fit(
        train.inputs.unpack(), train.outcome.values
    )
    assert np.array_equal(bench.predict()[:, 0], reference.predict(validation.inputs.unpack()))


def test_a_users_function_gives_a_pipeline_whose_steps_are_seeded():
    Path("mine.py").write_text(
        "from sklearn import decomposition, linear_model, pipeline\n"
        "class Line(linear_model.LogisticRegression): pass\n"
        "def make(n):\n"
        "    return pipeline.make_pipeline(decomposition.PCA(n), Line())\n"
    )
    bench = Bench()
    fitted = bench.fit({"kind": "sklearn", "estimator": "mine.py:make", "params": {"n": 4}}, seed=3)
    assert [step.random_state for step in fitted.estimators[0]] == [3, 3]
    assert skill("binary", bench.validation.outcome, bench.predict()) > 0.5


@pytest.mark.parametrize(
    ("estimator", "params", "message"),
    [
        ("sklearn.svm.LinearSVC", {}, "a classifier that has predict_proba"),
        ("sklearn.linear_model.Ridge", {}, "does not suit a binary task"),
        ("absent.Model", {}, "install absent"),
        ("sklearn.tree.DecisionTreeClassifier", {"depth": 1}, "refuses its params.*depth"),
        ("sklearn.tree.DecisionTreeClassifier", {"max_depth": -1}, "can't be fitted.*max_depth"),
        ("sklearn.tree.DecisionTreeClassifier", {"random_state": 1}, "set for each member"),
    ],
)
def test_a_wrong_estimator_is_refused(estimator, params, message):
    with pytest.raises(ValueError, match=message):
        Bench().fit({"kind": "sklearn", "estimator": estimator, "params": params})


def rewritten(path, name, change):
    with zipfile.ZipFile(path) as archive:
        files = {entry: archive.read(entry) for entry in archive.namelist()}
    files[name] = change(files[name].decode())
    with zipfile.ZipFile(path, "w") as archive:
        for entry, content in files.items():
            archive.writestr(entry, content)


def shifted_probe(text):
    header = json.loads(text)
    return json.dumps(header | {"probe": (np.array(header["probe"]) + 1).tolist()})


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("schema.json", lambda text: text.replace("sklearn.ensemble._forest", "sklearn.moved")),
        ("heldout.json", shifted_probe),
    ],
    ids=["a class has moved", "it predicts otherwise"],
)
def test_a_file_that_this_version_cannot_load_names_the_one_to_install(name, change):
    bench = Bench("regression")
    bench.fit(FOREST)
    rewritten(bench.weights, name, change)
    with pytest.raises(ValueError, match=f"pip install scikit-learn=={version('scikit-learn')}"):
        bench.predict()


def test_a_type_from_another_package_is_not_loaded():
    bench = Bench("regression")
    bench.fit(FOREST)
    rewritten(bench.weights, "schema.json", lambda t: t.replace("sklearn.ensemble._forest", "json"))
    with pytest.raises(ValueError, match=r"holds 'json.RandomForestRegressor'.*won't load"):
        bench.predict()


NESTED = """
from catboost import CatBoostClassifier
from sklearn import ensemble, model_selection, pipeline, preprocessing
class Own(CatBoostClassifier): pass
def cat(kind=CatBoostClassifier, **params):
    return kind(iterations=5, verbose=0, **params)
def piped():
    return pipeline.make_pipeline(preprocessing.StandardScaler(), cat())
def voting():
    return ensemble.VotingClassifier([("a", piped())], voting="soft")
def searched():
    steps = pipeline.Pipeline([("last", ensemble.RandomForestClassifier())])
    return model_selection.GridSearchCV(steps, {"last": [cat()]}, cv=2)
def subclass():
    return cat(Own)
def fixed():
    return cat(random_state=42)
"""


@pytest.mark.parametrize("make", ["piped", "voting", "searched", "subclass", "fixed"])
def test_catboost_is_seeded_and_leaves_no_folder_wherever_it_is(make, tmp_path):
    pytest.importorskip("catboost")
    Path("mine.py").write_text(NESTED)
    bench, predictions = Bench(), []
    for seed in (1, 1, 2):
        bench.fit({"kind": "sklearn", "estimator": f"mine.py:{make}"}, seed=seed)
        predictions.append(bench.predict())
    assert np.array_equal(predictions[0], predictions[1])
    assert not np.array_equal(predictions[0], predictions[2])
    assert not (tmp_path / "catboost_info").exists()


@pytest.mark.parametrize("absent", [0, 1, 2])
@pytest.mark.parametrize(
    ("estimator", "params"),
    [
        ("xgboost.XGBClassifier", {}),
        ("xgboost.XGBClassifier", {"objective": "multi:softprob", "num_class": 3}),
        ("mine.py:piped", {}),
    ],
)
def test_xgboost_gives_a_class_that_it_never_saw_no_probability(estimator, params, absent):
    xgboost = pytest.importorskip("xgboost")
    Path("mine.py").write_text(
        "import sklearn.pipeline, xgboost\n"
        "def piped(**params):\n"
        "    return sklearn.pipeline.make_pipeline(xgboost.XGBClassifier(**params))\n"
    )
    bench, (low, high) = Bench("multiclass"), sorted({0, 1, 2} - {absent})
    train, validation = bench.prepared.values()
    labels = np.where(train.outcome.values == absent, high, train.outcome.values)
    bench.prepared["train"] = replace(train, outcome=Outcome(labels))
    params = params | {"n_estimators": 5, "n_jobs": 1}
    bench.fit({"kind": "sklearn", "estimator": estimator, "params": params})

    two = {"num_class": 2} if "num_class" in params else {}
    reference = xgboost.XGBClassifier(**params | two).fit(train.inputs.unpack(), labels == high)
    values = bench.predict()
    assert not values[:, absent].any()
    wanted = reference.predict_proba(validation.inputs.unpack())
    np.testing.assert_allclose(values[:, [low, high]], wanted, rtol=1e-6)


PIPELINE = """
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

def make():
    by_name = make_column_transformer(("passthrough", ["a"]), (OneHotEncoder(), ["colour"]))
    return make_pipeline(by_name, LogisticRegression())
"""


def test_a_pipeline_may_encode_a_numeric_column_as_codes():
    Path("named.py").write_text(PIPELINE)
    table = patients(600).assign(colour=np.arange(600) % 5)
    bench = Bench(table=table)
    fitted = bench.fit({"kind": "sklearn", "estimator": "named.py:make", "inputs": "table"})
    np.testing.assert_array_equal(bench.predict(), fitted.predict(bench.validation.table).values)


def test_with_inputs_table_an_estimator_gets_the_users_columns_by_name():
    Path("named.py").write_text(PIPELINE)
    bench, table = Bench(), patients(600)
    bench.fit({"kind": "sklearn", "estimator": "named.py:make", "inputs": "table"})
    reference = runpy.run_path("named.py")["make"]().fit(
        table[:400], table["outcome"][:400] == "relapse"
    )
    np.testing.assert_allclose(bench.predict()[:, 0], reference.predict_proba(table[400:])[:, 1])
