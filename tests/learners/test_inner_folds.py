"""A member with inner folds, trained in this process."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from heldout.config.split import Split
from heldout.config.study import Config
from heldout.data.prepared import Prepared
from heldout.data.preprocessing import Preprocessing
from heldout.learners.inner_folds import FoldTrainer
from heldout.learners.learner import FitContext
from heldout.learners.predicting import StoredFit, StoredMember
from heldout.splits.methods import make_split
from heldout.splits.training_rows import TrainingRows
from heldout.storage.files import sha256
from heldout.storage.layout import MemberFolder
from tests.support.members import Bench
from tests.support.samples import samples_of
from tests.support.studies import patients

DATA = {"target": "cost", "task": "regression", "id": "id", "features": ["a", "b"]}
RIDGE = {"kind": "sklearn", "estimator": "sklearn.linear_model.Ridge", "params": {"alpha": 50}}
NETWORK = {"kind": "mlp", "hidden": [8], "train": {"max_epochs": 5, "device": "cpu"}}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rows(in_a_folder):
    samples = samples_of(patients(120).dropna(), **DATA)
    samples.save(Path("samples.parquet"), {})
    make_split(samples, Split(inner_folds=3)).save(Path("assignment.parquet"), {})
    TrainingRows.of(Path("samples.parquet"), Path("assignment.parquet")).save(Path("rows.parquet"))
    return TrainingRows.load(Path("rows.parquet"))


def train(model, rows, folder="member", fingerprint="same", provenance=dict):
    learner = Config(data={"path": "t", **DATA}, models={"m": model}).model("m")
    member = MemberFolder(Path(folder))
    context = FitContext(0, 1, member.progress, fingerprint, math.inf)
    FoldTrainer(learner, rows, context, provenance).train(member)
    fits = member.fits(learner.stored_folds(3))
    name, columns = learner.stored["weights"], learner.columns
    stored = [StoredFit(fit.folder / name, fit.preprocessing, columns) for fit in fits]
    return StoredMember(learner.kind, stored, "cpu", 1)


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
    member, table = train(NETWORK, rows), rows.samples.table
    each = np.array(
        [StoredMember("mlp", [fit], "cpu", 1).predict(table).values[:, 0] for fit in member.fits]
    )
    np.testing.assert_allclose(member.predict(table).values[:, 0], each.mean(axis=0))
    found = pd.read_parquet("member/out_of_fold.parquet")["prediction"].to_numpy()
    for fold in range(3):
        _, held_out = rows.fold(fold)
        np.testing.assert_allclose(found[held_out], each[fold, held_out])
        # Its stopping rule saw these rows too: its best validation loss is their scaled error.
        scale = Preprocessing.load(member.fits[fold].preprocessing).target.columns[0].scale
        error = np.mean((found - rows.samples.labels)[held_out] ** 2) / scale**2
        history = pd.read_parquet(f"member/fold-{fold}/history.parquet")
        assert history["validation_loss"].min() == pytest.approx(error, rel=1e-4)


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
    assert [sha256(f.weights) for f in resumed.fits] == [sha256(f.weights) for f in unbroken.fits]
    assert (
        len({sha256(Path(f"{name}/out_of_fold.parquet")) for name in ("member", "unbroken")}) == 1
    )


@pytest.mark.parametrize("task", ["binary", "several"])
def test_rows_prepared_in_memory_equal_those_from_the_file(task):
    bench = Bench(task)
    stored, made = bench.prepared["train"], Prepared.of(bench.samples["train"], bench.preprocessing)
    np.testing.assert_array_equal(made.inputs.unpack(), stored.inputs.unpack())
    np.testing.assert_array_equal(made.labels, stored.labels)
    assert (made.spec, made.task, made.rows) == (stored.spec, stored.task, stored.rows)
