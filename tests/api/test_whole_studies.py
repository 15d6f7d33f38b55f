"""Studies that are made and run through the Python interface."""

import os
import shutil
import signal
import threading
import time

import nbclient
import nbformat
import numpy as np
import pandas as pd
import psutil
import pytest

import heldout
from heldout.errors import HeldoutError
from tests.support.halting import RUN, halting_study
from tests.support.studies import ROOT, Study, followed, patients
from tests.test_docs import blocks, shell

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:In '.*well outside")]
ONE_SPLIT = dict.fromkeys(["folds", "inner_folds", "refit"])
SMALL = {
    "effort": "quick",
    "models": {"line": {"kind": "glm"}},
    "evaluate": {"importance": False, "bootstrap": 0},
}


def exported(study, tmp_path):
    study.run(cores=2, final=True)
    return heldout.load_model(study.export(tmp_path / "model"))


def test_the_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "examples/notebook/tour.ipynb", as_version=4)
    # Over files, so that the kernel opens no port.
    client = nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}})
    client.km = client.create_kernel_manager()
    client.km.transport, client.km.ip = "ipc", str(tmp_path / "kernel")
    client.execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    printed = [out.get("text", "") for cell in notebook.cells for out in cell.get("outputs", [])]
    assert any("% |" in text for text in printed)
    assert any("image/png" in each for each in shown)
    assert Study(tmp_path / "study").metrics("test")["ensemble"]["metrics"]["roc_auc"] > 0.97
    assert heldout.load_model(tmp_path / "model").classes_.tolist() == [0, 1]


def test_the_manuals_lines_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = patients()[["id", "a", "b", "part", "outcome"]]  # One split keeps this short.
    names = {"table": table, "new_rows": table}
    exec("".join(blocks("python", "docs/python.md", having="import heldout\n")), names)
    table.to_csv("study/new_rows.csv", index=False)
    shell(*blocks("sh", "docs/commands.md", having="heldout export"), "study")
    found = pd.read_csv("study/from_export.csv")["probability"]
    np.testing.assert_allclose(names["model"].predict_proba(table)[:, 0], found)


def test_an_interrupt_stops_every_job_and_the_next_run_goes_on(tmp_path):
    files, jobs = halting_study(tmp_path), []

    def interrupt():
        while not (files / "halted").exists():
            time.sleep(0.1)
        everyone = psutil.Process().children(recursive=True)
        jobs.extend(each for each in everyone if each.is_running() and each.cwd() == str(tmp_path))
        os.kill(os.getpid(), signal.SIGINT)

    (files / "halt").touch()
    threading.Thread(target=interrupt, daemon=True).start()
    study = heldout.open(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        study.run()
    assert len(jobs) >= 3
    assert [job for job in jobs if job.is_running() and job.status() != "zombie"] == []
    with pytest.raises(HeldoutError, match="not scored yet"):
        study.scores()
    study.run()
    assert files.json(f"{RUN}/run.json")["resumed_from_epoch"]
    assert study.scores().query("model == 'mine' and metric == 'roc_auc'")["value"].item() > 0.7


def test_several_classes_with_the_mean_of_splits_and_conformal_sets(tmp_path):
    table = patients()[["id", "a", "b", "colour", "grade"]].rename(columns={"a": "<a>|x"})
    split = ONE_SPLIT | {"folds": 2}
    study = heldout.create(tmp_path / "study", table, "grade", split=split, **SMALL)
    model = exported(study, tmp_path)
    assert sorted(study.predictions("test")["sample_id"]) == table["id"].tolist()
    table.to_csv(study.folder / "new.csv", index=False)
    expected = Study(study.folder).predict("new.csv").reset_index()
    shutil.rmtree(study.folder)
    pd.testing.assert_frame_equal(model.predict_table(table), expected)
    assert "in_set_mid" in expected
    columns = [f"probability_{name}" for name in model.classes_]
    np.testing.assert_allclose(model.predict_proba(table), expected[columns])
    assert model.predict(table).tolist() == expected["decision"].tolist()
    assert r"| \<a\>\|x | numeric |" in (tmp_path / "model/model-card.md").read_text()


def test_regression_with_a_refit_and_code_from_another_folder(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/strength.py").write_text("ALPHA = 2")
    (tmp_path / "shared/model.py").write_text(
        "from sklearn.linear_model import Ridge\nfrom strength import ALPHA\n"
        "def make(): return Ridge(ALPHA)"
    )
    table = patients()[["a", "b", "cost"]].assign(
        town=[f"town{n // 2 * (n < 60)}" for n in range(240)]
    )
    options = SMALL | {
        "models": {"mine": {"kind": "sklearn", "estimator": "../shared/model.py:make"}}
    }
    split = {"folds": None, "inner_folds": 2}
    study = heldout.create(tmp_path / "study", table, "cost", split=split, exclude=[], **options)
    model, rows = exported(study, tmp_path), table[60:]
    expected = study.predict(rows)
    shutil.rmtree(study.folder), shutil.rmtree(tmp_path / "shared")
    pd.testing.assert_frame_equal(
        heldout.load_model(tmp_path / "model").predict_table(rows), expected
    )
    assert (expected["low"] < model.predict(rows)).all()
    assert model.score(rows, rows["cost"]) > 0.6
    assert not hasattr(model, "predict_proba")
    assert "town17" not in (tmp_path / "model/model.json").read_text()


def test_several_targets(tmp_path):
    table = patients()
    table = table[["a", "b"]].assign(ill=table["outcome"] == "relapse", dear=table["cost"] > 1100)
    study = heldout.create(tmp_path / "study", table, ["ill", "dear"], split=ONE_SPLIT, **SMALL)
    model, was = exported(study, tmp_path), study.predictions("test")
    rows = table.iloc[was["sample_id"].astype(int) - 1]
    dear, ill = model.predict_proba(rows)
    np.testing.assert_allclose(dear[:, 1], was["probability_dear"])
    np.testing.assert_allclose(ill[:, 1], was["probability_ill"])
    assert (model.predict(rows) == (was[["probability_dear", "probability_ill"]] >= 0.5)).all(
        axis=None
    )
    assert set(study.scores("test")["target"].dropna()) == {"ill", "dear"}


def test_survival_from_a_file(tmp_path):
    table = followed(patients())[["id", "a", "b", "years", "died"]]
    table.to_csv(tmp_path / "table.csv", index=False)
    options = {"event": "died", "horizon": 4, "split": ONE_SPLIT, **SMALL}
    study = heldout.create(tmp_path / "study", tmp_path / "table.csv", "years", **options)
    model, was = exported(study, tmp_path), study.predictions("test")
    rows = table.set_index("id").loc[was["sample_id"], model.feature_names_in_]
    np.testing.assert_allclose(model.predict(rows.to_numpy()), was["risk"])
