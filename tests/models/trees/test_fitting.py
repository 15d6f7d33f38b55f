"""The three kinds of trees on awkward tables. The conformance suite has the ordinary ones."""

import json
import math
import zipfile
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss, r2_score, roc_auc_score

from heldout.config.kinds import of_its_kind
from heldout.errors import HeldoutError
from heldout.features.preprocessing import Preprocessing
from heldout.models.learner import FitContext, TreesRun
from heldout.models.prepared import Prepared
from tests.support.properties import seeded
from tests.support.samples import samples_of

QUICK = {
    "lightgbm": {"rounds": 60, "learning_rate": 0.2, "leaves": 8, "patience": 10},
    "catboost": {"rounds": 60, "learning_rate": 0.25, "depth": 3, "patience": 10},
    "forest": {"trees": 20},
}
ROWS = 600
TRAIN = np.arange(ROWS) < 400
X, NOISE = np.random.default_rng(0).normal(size=(2, ROWS))
every_kind = pytest.mark.parametrize("kind", QUICK)
boosters = pytest.mark.parametrize("kind", ["lightgbm", "catboost"])


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(kind, samples, train=TRAIN, *, groups=None, threads=1, seed=0, **keys):
    """Return what the stored file predicts for the other rows."""
    learner = of_its_kind({"kind": kind} | QUICK[kind] | keys)
    own, rest = samples.where(train), samples.where(~train)
    preprocessing = Preprocessing.fit(own)
    prepared = Prepared.of(own, preprocessing, groups), Prepared.of(rest, preprocessing)
    learner.fit(*prepared, FitContext(seed, threads, Path("unused"), "", math.inf)).save(Path(), {})
    predictor = learner.load_predictor(Path("trees.zip"), preprocessing, "cpu", threads)
    values = predictor.predict(rest.table).values
    assert not any(wrong.any() for wrong, *_ in samples.schema.task.link.impossible(values, None))
    return values


def regression(**columns):
    return samples_of(columns, task="regression")


def rounds():
    return TreesRun.load(Path("run.json")).rounds


def test_lightgbm_predicts_what_the_library_does_by_itself():
    x, y = (2 * X).round().clip(-4, 4), (X + NOISE > 0).astype(int)
    keys = {"row_share": 1, "params": {"reg_alpha": 2}}
    ours = fit("lightgbm", samples_of({"x": x, "y": y}), **keys)
    theirs = lightgbm.train(
        {"objective": "binary", "eta": 0.2, "num_leaves": 8, "min_data_in_leaf": 10}
        | {"lambda_l1": 2, "lambda_l2": 1, "early_stopping": 10, "verbosity": -1, "n_jobs": 1},
        lightgbm.Dataset(x[TRAIN, None], y[TRAIN]),
        60,
        [lightgbm.Dataset(x[~TRAIN, None], y[~TRAIN])],
    )
    np.testing.assert_allclose(ours[:, 0], theirs.predict(x[~TRAIN, None], n_jobs=1))
    assert rounds() == [theirs.best_iteration]


def test_catboost_predicts_what_the_library_does_by_itself():
    x, y = (2 * X).round().clip(-4, 4), 50 + 9 * (X + NOISE)
    keys = {"row_share": 1, "column_share": 1, "params": {"random_strength": 0}}
    ours = fit("catboost", regression(x=x, y=y), **keys)
    theirs = catboost.CatBoostRegressor(
        60, 0.25, 3, 3, random_strength=0, bootstrap_type="No", allow_writing_files=False
    ).set_params(thread_count=1, silent=True, early_stopping_rounds=10)
    theirs.fit(x[TRAIN, None], y[TRAIN], eval_set=(x[~TRAIN, None], y[~TRAIN]))
    np.testing.assert_allclose(ours[:, 0], theirs.predict(x[~TRAIN, None]), rtol=1e-5)
    assert rounds() == [theirs.tree_count_]


@boosters
def test_the_rounds_up_to_the_lowest_validation_loss_are_kept(kind):
    y = np.digitize(X + NOISE, [-0.5, 0.5])
    samples = samples_of({"x": X, "y": y}, task="multiclass")
    stopped, [kept] = fit(kind, samples, learning_rate=0.5), rounds()
    assert 1 < kept < 50
    assert np.array_equal(fit(kind, samples, learning_rate=0.5, rounds=kept), stopped)
    earlier = fit(kind, samples, learning_rate=0.5, rounds=kept - 1)
    assert log_loss(y[~TRAIN], stopped) < log_loss(y[~TRAIN], earlier)


@every_kind
@pytest.mark.parametrize("signal", ["weekday", "season", "hour", "time of day", "blank"])
def test_it_learns_from_dates_times_and_blanks(kind, signal):
    minutes = np.random.default_rng(1).integers(10 * 365 * 1440, size=ROWS)
    when = pd.Timestamp("1965-01-01") + pd.to_timedelta(minutes, "min")
    dates = when.strftime("%Y-%m-%d %H:%M:%S").where(np.arange(ROWS) % 50 > 0)
    x, y = {
        "weekday": (dates, when.day_of_week == 2),
        "season": (dates, when.month > 9),
        "hour": (dates, when.hour < 6),
        "time of day": (when.strftime("%H:%M:%S"), when.hour < 6),
        "blank": (np.where(X > 0, np.nan, 5), X > 0),
    }[signal]
    times = ["x"] if signal == "time of day" else []
    values = fit(kind, samples_of({"x": x, "noise": NOISE, "y": y.astype(int)}, time_of_day=times))
    assert roc_auc_score(y[~TRAIN], values) > 0.97


@every_kind
@pytest.mark.parametrize(("shift", "scale"), [(1e12, 1), (0, 1e-30), (0, 1e100)])
def test_the_units_of_a_column_and_of_the_target_do_not_matter(kind, shift, scale):
    values = fit(kind, regression(x=shift + scale * X, y=shift + scale * X))
    assert r2_score(X[~TRAIN], (values - shift) / scale) > 0.95


@pytest.mark.parametrize(
    ("kind", "keys"),
    [*((kind, {}) for kind in QUICK), ("lightgbm", {"target_encoding_above": 8})],
)
def test_many_levels_are_learned_and_an_unseen_one_is_no_extreme(kind, keys):
    level = np.arange(6000) % 150
    effect = np.random.default_rng(1).choice([-1.0, 1.0], 150)[level]
    names = [f"l{each}" for each in level[:-1]] + ["new"]
    values = fit(kind, regression(c=names, y=effect), np.arange(6000) < 5000, **keys)
    assert r2_score(effect[5000:-1], values[:-1]) > 0.8
    if keys or kind == "catboost":
        assert abs(values[-1, 0]) < 1.1


def test_a_forest_does_not_trust_a_category_that_only_names_the_group():
    group = np.arange(ROWS) // 10
    y = X + 3 * NOISE[group]
    samples = regression(x=X, patient=[f"p{each}" for each in group], y=y)
    plain = fit("forest", regression(x=X, y=y), leaf_size=20)
    together, apart = (fit("forest", samples, groups=g, leaf_size=20) for g in (group[TRAIN], None))
    assert np.corrcoef(together.T, plain.T)[0, 1] > 0.9
    assert np.polyfit(X[~TRAIN], together, 1)[0] > 1.3 * np.polyfit(X[~TRAIN], apart, 1)[0]


@every_kind
@pytest.mark.parametrize("n_classes", [3, 4])
@pytest.mark.parametrize("absent_from", ["train", "validation"])
def test_an_absent_class_keeps_the_others_in_their_columns(kind, n_classes, absent_from):
    y = np.digitize(X, [-0.7, 0, 0.7][: n_classes - 1])
    train = TRAIN & (y != 1) if absent_from == "train" else TRAIN | (y == 1)
    values = fit(kind, samples_of({"x": X, "y": y}, task="multiclass"), train)
    others = y[~train] != 1
    assert (values.argmax(axis=1) == y[~train])[others].mean() > 0.9
    assert values[:, 1].any() == (absent_from == "validation")


@every_kind
def test_each_target_is_fitted_as_if_alone_on_its_labelled_rows(kind):
    x, y = X.round().clip(-2, 2), (X + NOISE > 0).astype(float)
    columns = {
        "x": x,
        "sparse": np.where(np.arange(ROWS) % 3, y, np.nan),
        "never": np.where(TRAIN, 0, y),
        "always": np.where(TRAIN, 1, y),
        "unwatched": np.where(TRAIN, y, np.nan),
    }
    samples = samples_of(columns, target=list(columns)[1:])
    values = dict(zip(samples.schema.task.targets, fit(kind, samples).T, strict=True))
    kept = dict(zip(values, rounds(), strict=True))
    assert (set(values["never"]), set(values["always"]), kept["never"]) == ({0}, {1}, 0)
    assert kept["unwatched"] == (20 if kind == "forest" else 60)
    shares = pd.Series(columns["sparse"][TRAIN]).groupby(x[TRAIN]).mean()
    assert np.abs(values["sparse"] - shares[x[~TRAIN]].to_numpy()).mean() < 0.05


@every_kind
def test_a_target_with_no_training_label_is_named(kind):
    samples = samples_of(
        {"x": X, "a": X, "b": np.where(TRAIN, np.nan, X)}, target=["a", "b"], task="regression"
    )
    with pytest.raises(HeldoutError, match="'b' has no label among the training rows"):
        fit(kind, samples)


@every_kind
def test_a_log_scale_predicts_the_mean_and_not_the_median(kind):
    random, train = np.random.default_rng(0), np.arange(8000) < 6000
    x = np.where(random.random(8000) < 0.2, np.nan, random.integers(3, size=8000))
    y = 1e4 * 5 ** np.nan_to_num(x, nan=-1) * random.lognormal(size=8000)
    y[random.random(8000) < 0.3] = 0
    values = fit(kind, regression(x=x, y=y), train, target_scale="log")
    cell = np.nan_to_num(x, nan=-1)
    means = pd.Series(y[train]).groupby(cell[train]).mean()
    np.testing.assert_allclose(values[:, 0], means[cell[~train]], rtol=0.12)


@every_kind
def test_a_log_scale_refuses_a_negative_target(kind):
    y = np.where(np.arange(ROWS) == 0, -2, np.exp(X))
    with pytest.raises(HeldoutError, match="'y' is negative in 1 row, down to -2"):
        fit(kind, regression(x=X, y=y), target_scale="log")


@pytest.mark.parametrize("extra_trees", [True, False])
def test_a_forest_parts_missing_values_from_every_known_one(extra_trees):
    x = np.where(NOISE > 0.5, np.nan, X > 0)
    y = np.nan_to_num(x, nan=9)
    values = fit("forest", regression(x=x, y=y), extra_trees=extra_trees)
    np.testing.assert_allclose(values[:, 0], y[~TRAIN], atol=1e-5)


@every_kind
@pytest.mark.parametrize("blanks", [0, 1])
def test_a_blank_that_training_hardly_saw_is_not_taken_for_an_extreme(kind, blanks):
    typical = np.argsort(np.abs(X[TRAIN]))[:blanks]
    x = np.where(np.isin(np.arange(ROWS), [*typical, ROWS - 1]), np.nan, X)
    values = fit(kind, regression(x=x, y=X**2))
    assert (
        values[-1, 0] < 1
    )  # The truth is 0 in the middle, 1 on average, and over 4 at either end.


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("lightgbm", {"is_unbalance": True}),
        ("lightgbm", {"scale_pos_weight": 20}),
        ("lightgbm", {"neg_bagging_fraction": 0.1}),
        ("catboost", {"auto_class_weights": "Balanced"}),
        ("catboost", {"scale_pos_weight": 20}),
    ],
)
def test_with_class_weights_boosting_stops_on_the_weighted_loss(kind, params):
    random, train = np.random.default_rng(0), np.arange(4000) < 2000
    x = random.normal(size=(5, 4000))
    y = (x.sum(axis=0) + random.logistic(size=4000) > 4.8).astype(int)
    samples = samples_of(dict(zip("abcde", x, strict=True)) | {"y": y})
    plain, weighted = (
        fit(kind, samples, train, learning_rate=0.05, params=p) for p in ({}, params)
    )
    assert roc_auc_score(y[~train], weighted) > roc_auc_score(y[~train], plain) - 0.03
    assert weighted.mean() > 2 * plain.mean()


def test_a_forest_is_never_certain():
    values = fit("forest", samples_of({"x": np.sign(X), "y": (X > 0).astype(int)}))
    assert 0 < values.min() < 0.05
    assert 0.95 < values.max() < 1


@every_kind
def test_it_learns_from_molecules(kind):
    pytest.importorskip("rdkit")
    ends = ["O", "N", "Cl", "F", "C(=O)O", "S"]
    smiles = ["C" * length + end for length in range(1, 16) for end in ends]
    y = np.array([int("O" in each) for each in smiles])
    train = np.arange(len(y)) % 5 > 0
    values = fit(
        kind,
        samples_of({"smiles": smiles, "y": y}, smiles="smiles"),
        train,
        **({} if kind == "forest" else {"rounds": 10}),
    )
    assert roc_auc_score(y[~train], values) > 0.95


@every_kind
@settings(seeded, max_examples=25)
@given(st.integers(0, 2**32 - 1), st.integers(2, 30), st.integers(1, 20), st.integers(0, 3))
def test_a_tiny_table_gives_possible_predictions(kind, seed, rows, n_levels, task):
    random, order = np.random.default_rng(seed), np.arange(rows + 40)
    columns = {
        "x": np.where(random.random(len(order)) < 0.5, np.nan, random.integers(2, size=len(order))),
        "c": [f"l{each}" for each in random.integers(n_levels, size=len(order))],
        "y": random.permutation(order) % (3 if task else 2),
    }
    samples = samples_of(columns, task=["binary", "multiclass", "regression", "regression"][task])
    fit(kind, samples, order < rows, seed=seed, target_scale="log" if task == 3 else "linear")


@every_kind
@pytest.mark.parametrize("threads", [1, 2])
def test_it_is_silent_leaves_no_other_file_and_writes_the_same_bytes_again(kind, threads, capfd):
    level = [f"l{row % 40}" for row in range(ROWS)]
    samples, written = samples_of({"x": X, "c": level, "y": (X > NOISE).astype(int)}), set()
    for _ in range(2):
        fit(kind, samples, threads=threads, seed=2**32 - 1)
        written.add(Path("trees.zip").read_bytes())
    assert len(written) == 1
    assert {path.name for path in Path().iterdir()} == {"trees.zip", "run.json"}
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("kind", "name"), [("lightgbm", "lambda_l1"), ("catboost", "nan_mode"), ("forest", "max_depth")]
)
def test_a_value_that_the_library_refuses_gets_a_message(kind, name):
    with pytest.raises(HeldoutError, match=r"(?s)can't be fitted.*Check the model's params"):
        fit(kind, regression(x=X, y=NOISE), params={name: -1})


@every_kind
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("trees", r"(?s)can't load .* pip install \S+==\d"),
        ("probe", "they give other predictions"),
        ("format", "has format 99"),
        ("cut", "is damaged"),
    ],
)
def test_a_file_that_cannot_be_loaded_gets_a_message(kind, damage, message):
    samples, path = regression(x=X, y=X), Path("trees.zip")
    fit(kind, samples)
    with zipfile.ZipFile(path) as archive:
        header, trees = json.loads(archive.read("heldout.json")), archive.read("target-0")
    header |= {"probe": {"probe": header["probe"][::-1]}, "format": {"format": 99}}.get(damage, {})
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("heldout.json", json.dumps(header))
        archive.writestr("target-0", b"a later format" if damage == "trees" else trees)
    if damage == "cut":
        path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(HeldoutError, match=message):
        of_its_kind({"kind": kind}).load_predictor(path, Preprocessing.fit(samples), "cpu", 1)
