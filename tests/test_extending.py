"""A new kind of model or a new task is one module, and one line in its registry."""

import shutil

import numpy as np
import pytest
from sklearn.metrics import mean_pinball_loss

from tests.support.copies import reinstall, replace_in
from tests.support.studies import ROOT, Study, patients

TOYS = ROOT / "tests/support/toys"


@pytest.mark.slow
def test_a_toy_learner_and_a_toy_task_run_through_every_stage(tmp_path, monkeypatch):
    later = patients(60, seed=3, prefix="x")
    study = Study.create(
        tmp_path / "study",
        data={"target": "cost", "task": "median", "positive": None, "external": {"later": "l.csv"}},
        models={"toy": {"kind": "ridge", "grid": {"penalty": [1, 1000]}}},
        select={"weights": "greedy"},
    )
    study.write("l.csv", later)
    package, env = reinstall(study, tmp_path / "heldout")
    shutil.copy(TOYS / "median.py", package / "tasks")
    line = '\n    "median": "heldout.tasks.median:Median",'
    replace_in(package / "core/task.py", "TASKS = {", "TASKS = {" + line)
    shutil.copy(TOYS / "ridge.py", package / "models")
    line = '\n    "ridge": "heldout.models.ridge:Ridge",'
    replace_in(package / "config/kinds.py", "KINDS = {", "KINDS = {" + line)
    monkeypatch.setenv("PYTHONPATH", env["PYTHONPATH"])

    assert "lower pinball" in study.run("final").words
    assert study.json("split-0/selection.json")["winners"] == {"toy": "toy/penalty=1"}
    metrics, predicted = study.json("external/later/metrics.json"), study.predict("l.csv")
    expected = mean_pinball_loss(later["cost"], predicted["prediction"])
    assert metrics["ensemble"]["metrics"]["pinball"] == pytest.approx(expected)
    baseline = metrics["baseline"]["metrics"]["pinball"]
    scores = [model["ensemble"]["metrics"]["pinball"] for model in metrics["models"].values()]
    assert len(scores) == 2
    assert np.max(scores) < 0.7 * baseline
    page = (study / "results/test/report.html").read_text()
    assert all(text in page for text in ("ridge regression", "the median of", "above zero"))
    assert study.command("verify").status == 0
