"""A member of each design, trained in this process."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from heldout.config.split import Split
from heldout.config.study import Config
from heldout.core.samples import load_samples
from heldout.ensemble.predictor import Average, Fit
from heldout.models.learner import FitContext
from heldout.models.members import train_member
from heldout.models.training_rows import TrainingRows, save_training_rows
from heldout.splits.assignment import Assignment
from heldout.splits.methods import make_split
from heldout.storage.files import sha256
from heldout.storage.layout import REFIT, MemberFolder
from tests.support.samples import samples_of
from tests.support.studies import patients

DATA = {"target": "cost", "task": "regression", "id": "id", "features": ["a", "b"]}
RIDGE = {"kind": "sklearn", "estimator": "sklearn.linear_model.Ridge", "params": {"alpha": 50}}
NETWORK = {"kind": "mlp", "hidden": [8], "train": {"max_epochs": 5, "device": "cpu"}}
STOPPING = {
    "lightgbm": {"kind": "lightgbm", "rounds": 60, "learning_rate": 0.3, "patience": 20},
    "catboost": {"kind": "catboost", "rounds": 40, "learning_rate": 0.3, "depth": 3},
    "mlp": NETWORK | {"train": {"max_epochs": 30, "batch_size": 128, "lr": 0.05, "device": "cpu"}},
}
THREE_FOLDS = Split(inner_folds=3)
every_kind_that_stops = pytest.mark.parametrize("model", STOPPING.values(), ids=STOPPING)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def training_rows(samples, split=THREE_FOLDS, number=0):
    samples.save(Path("samples.parquet"), {})
    make_split(samples, split, number).save(Path("assignment.parquet"), {})
    return prepare()


def prepare():
    save_training_rows(*map(Path, ["rows.parquet", "samples.parquet", "assignment.parquet"]), None)
    return TrainingRows(Path("rows.parquet"))


def all_of(rows):
    return rows.load(rows.fold(None)[0])


@pytest.fixture
def rows(in_a_folder):
    return training_rows(samples_of(patients(120).dropna(), **DATA))


def out_of_fold(column="prediction"):
    return pd.read_parquet("member/out_of_fold.parquet")[column].to_numpy()


def train(
    model, rows, folder="member", fingerprint="same", provenance=dict, split=THREE_FOLDS, key=0
):
    learner = Config(data={"path": "t", **DATA}, models={"m": model}).model("m")
    member, design = MemberFolder(Path(folder)), split.design(key, stops_early=learner.stops_early)
    context = FitContext(0, 1, member.progress, fingerprint, math.inf)
    train_member(learner, design, rows, member, context, provenance)
    fits = [member.fit(fit.name) for fit in design if fit.is_kept]
    name, columns = learner.stored["weights"], learner.columns
    stored = {
        fit.folder.name: Fit(
            kind=learner.kind,
            weights=str(fit.folder.resolve() / name),
            preprocessing=str(fit.preprocessing.resolve()),
            columns=columns,
        )
        for fit in fits
    }
    return Average.equal("fits", stored)


def test_out_of_fold_predictions_equal_scikit_learns_with_scaling_inside_each_fold(rows):
    member = train(RIDGE, rows)
    table = pd.read_parquet("assignment.parquet").merge(
        patients(120), left_on="sample_id", right_on="id"
    )
    fitted, test = (table[table["partition"] == name] for name in ("train", "test"))
    pipeline, x, y = make_pipeline(StandardScaler(), Ridge(50)), fitted[["a", "b"]], fitted["cost"]
    expected = cross_val_predict(pipeline, x, y, cv=PredefinedSplit(fitted["inner_fold"]))
    found = pd.read_parquet("member/out_of_fold.parquet")
    assert found["sample_id"].tolist() == fitted["sample_id"].tolist()
    np.testing.assert_allclose(found["prediction"], expected, atol=1e-4)

    # An estimator needs no validation rows, so it predicts from one fit on all training rows.
    new = samples_of(test, **DATA).table
    expected = pipeline.fit(x, y).predict(test[["a", "b"]])
    np.testing.assert_allclose(member.predict(new).values[:, 0], expected, atol=1e-4)


def test_a_network_predicts_each_fold_with_its_own_fit_and_new_rows_with_their_mean(rows):
    member, table = train(NETWORK, rows), all_of(rows).table
    each = np.array([fit.predict(table).values[:, 0] for fit in member.each(Fit)])
    np.testing.assert_allclose(member.predict(table).values[:, 0], each.mean(axis=0))
    found = pd.read_parquet("member/out_of_fold.parquet")["prediction"].to_numpy()
    for fold in range(3):
        _, held_out = rows.fold(fold)
        np.testing.assert_allclose(found[held_out], each[fold, held_out])


@every_kind_that_stops
def test_a_folds_labels_change_none_of_its_own_predictions(model, rows):
    train(model, rows)
    before, (_, held_out) = out_of_fold(), rows.fold(1)
    samples = load_samples(Path("samples.parquet"))
    is_turned = Assignment.load(Path("assignment.parquet"), samples).inner_folds == 1
    table, costs = samples.table, np.asarray(samples.table["cost"])
    turned = pa.array(np.where(is_turned, 2000 - costs, costs))
    table = table.set_column(table.column_names.index("cost"), "cost", turned)
    replace(samples, table=table).save(Path("samples.parquet"), {})
    train(model, prepare(), fingerprint="other")
    assert np.array_equal(out_of_fold()[held_out], before[held_out])
    assert not np.allclose(out_of_fold()[~held_out], before[~held_out])


def test_on_noise_the_out_of_fold_auc_of_boosting_is_a_half():
    random, aucs = np.random.default_rng(0), []
    for study in range(25):
        noise = dict(zip("abcde", random.normal(size=(5, 120)), strict=True))
        rows = training_rows(samples_of(noise | {"y": np.arange(120) % 2}))
        train(STOPPING["lightgbm"], rows, fingerprint=str(study))
        aucs.append(roc_auc_score(all_of(rows).outcome.values, out_of_fold("probability")))
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.03)


@every_kind_that_stops
@pytest.mark.parametrize("inner_folds", [3, None])
def test_a_refit_in_time_learns_from_the_newest_rows(model, inner_folds):
    random, is_new = np.random.default_rng(0), np.arange(1500) >= 1400
    product = np.where(is_new, "new", random.choice(["old", "older"], 1500))
    y = random.random(1500) < np.where(is_new, 0.92, 0.05)
    columns = {"day": np.arange(1500), "product": product, "x": random.normal(size=1500)}
    split = Split(method="time", column="day", inner_folds=inner_folds, refit=True)
    samples = samples_of(columns | {"y": y.astype(int)}, split, features=["product", "x"])
    member = train(model, training_rows(samples, split, REFIT), split=split, key=REFIT)
    risks = member.predict(samples.table).values[:, 0]
    assert risks[is_new].mean() == pytest.approx(y[is_new].mean(), abs=0.2)  # The others have 0.05.


def test_a_refit_without_inner_folds_predicts_its_validation_rows_and_then_learns_from_them():
    table, split = patients(120).dropna(), Split(refit=True)
    samples = samples_of(table, **DATA)
    member = train(RIDGE, training_rows(samples, split, REFIT), split=split, key=REFIT)
    is_held_out = (pd.read_parquet("assignment.parquet")["partition"] == "validation").to_numpy()
    pipeline, x, y = make_pipeline(StandardScaler(), Ridge(50)), table[["a", "b"]], table["cost"]
    expected = pipeline.fit(x[~is_held_out], y[~is_held_out]).predict(x[is_held_out])
    np.testing.assert_allclose(out_of_fold(), expected, atol=1e-4)
    expected = pipeline.fit(x, y).predict(x)
    np.testing.assert_allclose(member.predict(samples.table).values[:, 0], expected, atol=1e-4)


def killed_in_the_third_fit():
    calls = []

    def provenance():
        calls.append(1)
        if len(calls) == 5:  # Each fit asks twice.
            raise KeyboardInterrupt
        return {}

    return provenance


@pytest.mark.parametrize(
    ("fingerprint", "damaged", "kept"),
    [("same", False, [0, 1]), ("other", False, []), ("same", True, [1])],
)
def test_a_kill_loses_no_finished_fit(rows, caplog, fingerprint, damaged, kept):
    unbroken = train(NETWORK, rows, "unbroken")
    with pytest.raises(KeyboardInterrupt):
        train(NETWORK, rows, provenance=killed_in_the_third_fit())
    assert not Path("member/fold-0").exists()
    if damaged:
        Path("member/resume/fold-0/best.pt").write_bytes(b"torn")
    with caplog.at_level("INFO", "heldout"):
        resumed = train(NETWORK, rows, fingerprint=fingerprint)
    skipped = [record.args[0] for record in caplog.records if "earlier attempt" in record.msg]
    assert skipped == kept
    ours, theirs = ([sha256(Path(f.weights)) for f in m.each(Fit)] for m in (resumed, unbroken))
    assert ours == theirs
    assert (
        len({sha256(Path(f"{name}/out_of_fold.parquet")) for name in ("member", "unbroken")}) == 1
    )


def test_with_a_validation_partition_a_network_stops_on_it_and_trains_once():
    samples = samples_of(patients(120).dropna(), **DATA)
    rows = training_rows(samples, Split())
    member, (train_rows, held_out) = train(NETWORK, rows, split=Split()), rows.fold(0)
    validation = rows.load(held_out).table
    assert np.array_equal(member.predict(validation).values[:, 0], out_of_fold())
    # The stored weights are those of the best epoch, as measured on the validation rows.
    errors = out_of_fold() - np.asarray(validation["cost"])
    loss = np.mean(errors**2) / np.var(rows.load(train_rows).table["cost"].to_numpy())
    best = pd.read_parquet("member/history.parquet")["validation_loss"].min()
    assert loss == pytest.approx(best, rel=1e-4)
