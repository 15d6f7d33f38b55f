import json
import pickle
import random
import shutil
import sys
import tarfile
import types
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.inspection import permutation_importance
from sklearn.metrics import get_scorer

import heldout
from heldout.errors import HeldoutError
from heldout.storage.files import sha256
from tests.support.studies import ROOT, Study, patients

FEATURES = ["a", "b", "colour"]
# One test row has an `a` of 3.07, and no training row has more than 1.9.
pytestmark = pytest.mark.filterwarnings("ignore:In 'a', 1 row lies well outside")


@pytest.fixture(scope="module")
def model(exported):
    return heldout.load_model(exported)


@pytest.fixture(scope="module")
def final(zoo_once):
    """The test rows, with the predictions that `final` made."""
    stored = zoo_once.table("split-0/test/ensemble.parquet")
    return stored.merge(patients(), left_on="sample_id", right_on="id")


def contents(folder):
    for path in filter(Path.is_file, folder.rglob("*")):
        yield path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from map(archive.read, archive.namelist())


def test_a_fresh_process_predicts_from_an_export_as_the_study_did(exported, final, tmp_path):
    final.to_csv(tmp_path / "new.csv", index=False)
    run = Study(tmp_path).command("predict", "new.csv", "--output", "out.csv", "-d", exported)
    assert "Warning: In 'a', 1 row lies well outside the range" in run.words
    found = pd.read_csv(tmp_path / "out.csv")
    np.testing.assert_allclose(found["probability"], final["probability"], atol=1e-6)


def test_it_holds_no_id_no_value_and_no_path(exported, zoo_once):
    everything, table = b"\n".join(contents(exported)), patients()
    secrets = [*table["id"], *table["a"].agg(["min", "max"]), "north", "table.csv"]
    secrets += [exported.parent, ROOT, sys.prefix]
    assert b"colour" in everything
    assert [secret for secret in secrets if str(secret).encode() in everything] == []


def test_the_card_has_the_scores_the_versions_and_the_traces(exported, zoo_once):
    card = (exported / "model-card.md").read_text()
    score = zoo_once.metrics("test")["ensemble"]["metrics"]["roc_auc"]
    assert f"| {score:.3f} |" in card.partition("### Test")[2].partition("###")[0]
    assert "the first evaluation on these rows" in card
    assert all(name in card for name in ("each estimator.skops", "each best.pt", "code/sizes.py"))
    needs = (exported / "requirements.txt").read_text().split()
    assert f"torch=={torch.__version__.partition('+')[0]}" in needs


@pytest.mark.slow
def test_the_card_counts_the_looks_of_a_lost_ledger_but_has_no_test_score(finished, tmp_path):
    (finished / "test-ledger.jsonl").unlink()
    card = (heldout.open(finished.folder).export(tmp_path / "a") / "model-card.md").read_text()
    assert "has no test score**: the ledger has 1 look" in card
    (finished / "results/ledger-copy.jsonl").unlink()
    card = (heldout.open(finished.folder).export(tmp_path / "m") / "model-card.md").read_text()
    assert "has no test score" in card
    assert "### Test" not in card


def test_the_card_doesnt_deny_a_look_whose_results_are_out_of_date(finished, tmp_path):
    (finished / "results/test/summary.json").unlink()
    card = (heldout.open(finished.folder).export(tmp_path / "m") / "model-card.md").read_text()
    assert "the ledger has 1 look at the test set" in card


def test_nothing_is_overwritten_and_a_changed_export_is_refused(exported, zoo_once, tmp_path):
    copy = shutil.copytree(exported, tmp_path / "copy")
    with pytest.raises(HeldoutError, match="nothing is overwritten"):
        heldout.open(zoo_once.folder).export(copy)
    (copy / "code/sizes.py").write_text("WIDTH = 5")
    with pytest.raises(HeldoutError, match=r"sizes\.py has changed since the export"):
        heldout.load_model(copy)
    (copy / "model.json").write_text('{"format": 99}')
    with pytest.raises(HeldoutError, match="has format 99"):
        heldout.load_model(copy)


def test_scikit_learn_scores_it_as_the_study_did(model, final, zoo_once):
    stored = zoo_once.metrics("test")["ensemble"]["metrics"]
    assert model.classes_.tolist() == ["relapse", "well"]
    assert model.feature_names_in_.tolist() == FEATURES
    rows, labels = final[FEATURES], final["outcome"]
    for metric in ("roc_auc", "accuracy"):
        assert get_scorer(metric)(model, rows, labels) == pytest.approx(stored[metric])
    lost = permutation_importance(
        model, rows, labels, scoring="roc_auc", n_repeats=1, random_state=0
    )
    assert lost.importances_mean[0] > 0.1


@pytest.mark.parametrize(
    "form",
    [
        lambda rows: rows[["colour", "b", "a"]].set_axis(["same"] * len(rows)),
        lambda rows: rows.astype({"colour": "category", "b": "Float64", "a": object}),
        lambda rows: rows.convert_dtypes(dtype_backend="pyarrow"),
        lambda rows: rows.assign(b=rows["b"].astype(object).fillna("NA"), id="twice"),
        lambda rows: rows.astype(object).where(rows.notna(), None),
        lambda rows: rows.assign(colour=" " + rows["colour"].str.upper()),
        lambda rows: rows[FEATURES].to_numpy(),
    ],
)
def test_every_form_of_the_rows_gets_the_same_numbers(model, final, form, recwarn):
    assert final["b"].isna().any()
    found = model.predict_proba(form(final))
    np.testing.assert_allclose(found[:, 0], final["probability"], atol=1e-6)


def test_rows_outside_the_training_data_are_warned_of_and_keep_their_place(model):
    rows = pd.DataFrame({"a": [0, None, 50], "b": [0, None, 0], "colour": ["red", None, "teal"]})
    with pytest.warns(UserWarning, match="'a'|'colour'") as caught:
        found = model.predict_table(rows.set_axis([7, 3, 5]))
    unseen, far, blank = (str(each.message) for each in caught)
    assert "('teal')" in unseen
    assert "In 'a', 1 row lies well outside" in far
    assert "missing in 'a', 'colour', where" in blank
    assert found.index.tolist() == [7, 3, 5]
    assert found.loc[7, "probability"] == pytest.approx(model.predict_proba(rows[:1])[0, 0])


def test_predicting_leaves_the_process_as_it_was(model, final):
    def state():
        generators = random.getstate(), np.random.get_state(), torch.get_rng_state()  # noqa: NPY002
        return repr([Path.cwd(), sys.path, *generators, sys.modules.get("layers")])

    random.random(), np.random.rand(), torch.rand(1)  # noqa: NPY002
    before = state()
    model.predict(final)
    assert state() == before


def test_models_with_modules_of_one_name_keep_their_own(exported, final, tmp_path, monkeypatch):
    other = shutil.copytree(exported, tmp_path / "other")
    layers = other / "code/layers.py"
    layers.write_text(layers.read_text().replace("ReLU", "Tanh"))
    manifest = json.loads((other / "model.json").read_text())
    manifest["files"]["code/layers.py"] = sha256(layers)
    (other / "model.json").write_text(json.dumps(manifest))
    monkeypatch.setitem(sys.modules, "layers", own := types.ModuleType("layers"))

    models = heldout.load_model(other), heldout.load_model(exported)
    for _ in range(2):
        changed, same = (each.predict_proba(final)[:, 0] for each in models)
        np.testing.assert_allclose(same, final["probability"], atol=1e-6)
        assert np.abs(changed - same).max() > 0.01
    assert sys.modules["layers"] is own


def test_it_can_be_pickled_for_another_process(model, final):
    assert (pickle.loads(pickle.dumps(model)).predict(final) == model.predict(final)).all()


@pytest.mark.filterwarnings("ignore:In 'day'")
@pytest.mark.parametrize("name", ["study-1", "study-1-imports"])
def test_a_study_of_the_first_release_opens_and_exports(tmp_path, name):
    with tarfile.open(ROOT / f"tests/formats/{name}.tar.xz") as archive:
        archive.extractall(tmp_path / "study", filter="data")
    study, stored = heldout.open(tmp_path / "study"), Study(tmp_path / "study")
    score = study.scores("test").query("model == 'ensemble' and metric == 'roc_auc'")["value"]
    assert score.item() == stored.metrics("test")["ensemble"]["metrics"]["roc_auc"]
    was = study.predictions("test")
    rows = pd.read_csv(stored / "table.csv").set_index("id").loc[was["sample_id"]]
    np.testing.assert_allclose(study.predict(rows)["probability"], was["probability"], atol=1e-5)
    study.export(tmp_path / "model")
    shutil.rmtree(study.folder)
    found = heldout.load_model(tmp_path / "model").predict_table(rows)
    np.testing.assert_allclose(found["probability"], was["probability"], atol=1e-5)
