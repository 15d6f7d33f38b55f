import os
import re
import subprocess
import sys
import termios
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import yaml

import heldout
from heldout.errors import HeldoutError
from tests.support.studies import Study, patients


def test_importing_heldout_imports_nothing_else():
    code = "import sys; was = {*sys.modules}; import heldout; print({*sys.modules} - was)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{'heldout'}\n"


def test_scores_predictions_and_figures_are_the_stored_ones(finished_once):
    study, stored = heldout.open(finished_once.folder), finished_once.metrics("test")
    scores = study.scores("test").set_index(["model", "metric"])
    assert scores.loc[("ensemble", "roc_auc"), ["value", "low", "high", "looks"]].tolist() == [
        stored["ensemble"]["metrics"]["roc_auc"],
        *stored["ensemble"]["intervals"]["roc_auc"],
        1,
    ]
    net = stored["models"]["net"]["ensemble"]["metrics"]["log_loss"]
    assert scores.loc[("net", "log_loss"), "value"] == net
    outcomes = patients().rename(columns={"id": "sample_id"})[["sample_id", "outcome"]]
    expected = finished_once.table("split-0/test/ensemble.parquet").merge(outcomes)
    pd.testing.assert_frame_equal(study.predictions("test"), expected)
    assert study.figures("test")["roc"].read_bytes().startswith(b"\x89PNG")
    assert (finished_once / "results/test/summary.txt").read_text() in repr(study)


@pytest.mark.parametrize("method", ["scores", "predictions", "figures"])
def test_the_test_set_is_sealed_without_its_line_in_the_ledger(developed_once, finished, method):
    (finished / "test-ledger.jsonl").unlink()
    with pytest.raises(HeldoutError, match=r"stale: test-ledger\.jsonl is gone"):
        getattr(heldout.open(finished.folder), method)("test")
    (finished / "results/ledger-copy.jsonl").unlink()
    for folder in (developed_once.folder, finished.folder):
        study = heldout.open(folder)
        with pytest.raises(HeldoutError, match="The test set is sealed"):
            getattr(study, method)("test")
        with pytest.raises(HeldoutError, match="There is no set"):
            getattr(study, method)("split-0/test")
        assert len(getattr(study, method)("validation"))
        assert "Validation:" in repr(study)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda study: study.set(seeds=[0, 1]), "`seeds` in config.yaml has changed"),
        (lambda study: study.write("table.csv", patients(seed=1)), "table.csv has changed"),
        (
            lambda study: (study / "results/split-0/selection.json").unlink(),
            "selection.json is gone",
        ),
    ],
)
def test_stale_results_are_refused(finished, tmp_path, change, reason):
    study = heldout.open(finished.folder)
    study.scores("test")
    change(finished)
    for call in (
        study.scores,
        lambda: study.predictions("test"),
        lambda: study.predict(patients()),
    ):
        with pytest.raises(HeldoutError, match=f"stale: .*{reason}"):
            call()
    with pytest.raises(HeldoutError, match=reason):
        study.export(tmp_path / "model")
    assert "roc_auc" not in repr(study)


def test_a_dataframe_gets_the_numbers_of_final_under_its_own_index(zoo_once):
    final = zoo_once.table("split-0/test/ensemble.parquet").set_index("sample_id")
    rows = patients().set_index("id").loc[final.index[::-1]].rename_axis("id")
    with pytest.warns(UserWarning, match=r"\(about -2.4 to 1.9\), such as 3.066"):
        found = heldout.open(zoo_once.folder).predict(rows)
    assert found["sample_id"].tolist() == rows.index.tolist() == found.index.tolist()
    np.testing.assert_allclose(found[final.columns], final[::-1], atol=1e-6)


def test_create_takes_flags_and_sections_and_keeps_the_comments(tmp_path):
    table = patients().drop(columns=["grade", "cost", "part"])
    heldout.create(
        tmp_path / "new",
        table.sample(frac=1, random_state=0),
        "outcome",
        effort="quick",
        positive="well",
        exclude="site",
        split={"folds": np.int64(3), "refit": None},
        models={"no": {"kind": "mlp", "hidden": (4,)}},
        train={"lr": 1e-5},
        seeds=[1, 2],
    )
    text = (tmp_path / "new/config.yaml").read_text()
    config = yaml.safe_load(text)
    assert config["data"] == {
        "path": "table.parquet",
        "target": "outcome",
        "task": "binary",
        "positive": "well",
        "id": "id",
        "exclude": ["site"],
    }
    assert config["split"] == {"method": "random", "folds": 3, "inner_folds": 3}
    assert config["models"] == {"no": {"kind": "mlp", "hidden": [4]}}
    assert (config["train"], config["seeds"]) == ({"lr": 1e-5}, [1, 2])
    assert "# Every choice is made on these" in text
    saved = pd.read_parquet(tmp_path / "new/table.parquet").sort_values("id", ignore_index=True)
    pd.testing.assert_frame_equal(saved, table)
    with pytest.raises(HeldoutError, match="nothing is overwritten"):
        heldout.create(tmp_path / "new", table, "outcome")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "outcom"}, "Did you mean 'outcome'"),
        ({"seed": 1}, "Did you mean 'seeds'"),
        ({"select": {"treshold": 0.3}}, "unknown key 'treshold'"),
    ],
)
def test_a_create_that_fails_leaves_no_file(tmp_path, options, message):
    with pytest.raises(HeldoutError, match=message):
        heldout.create(tmp_path, patients(60)[["a", "outcome"]], **{"target": "outcome"} | options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("change", [{"data": {"target": "outcom"}}, {"selec": {}}])
def test_a_failed_run_raises_its_message(tmp_path, change):
    """One fails in a job, and the other before any."""
    Study.create(tmp_path, **change)
    with pytest.raises(
        HeldoutError, match=r"(?s)^(?!Error|The run failed).*Did you mean '(outcome|select)'\?$"
    ):
        heldout.open(tmp_path).run()


def test_a_run_that_fails_outside_heldout_raises_its_last_lines(tmp_path):
    (Study.create(tmp_path) / "Snakefile").write_text("print('Error: not this'); 1 / 0")
    with pytest.raises(HeldoutError, match=r"(?s)^The run failed:.*ZeroDivisionError"):
        heldout.open(tmp_path).run()


@pytest.mark.parametrize("is_terminal", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_jobs_are_a_bar_on_a_terminal_and_lines_in_a_pipe(developed, is_terminal):
    (developed / "results/validation/summary.csv").unlink()
    ours, theirs = os.openpty() if is_terminal else os.pipe()
    if is_terminal:
        termios.tcsetwinsize(theirs, (24, 100))
    command = [sys.executable, "-c", "import heldout; heldout.open('.').run()"]
    shown = b""
    with subprocess.Popen(command, cwd=developed.folder, stdout=theirs) as run:
        os.close(theirs)
        with os.fdopen(ours, "rb", buffering=0) as output, suppress(OSError):  # A terminal ends so.
            while more := output.read(4096):
                shown += more
    assert (run.returncode, b"All results:" in shown) == (0, True)
    assert (b"% |" in shown, b"\r" in shown) == (is_terminal, is_terminal)
    assert bool(re.search(rb"^\[1/\d\] ", shown, re.MULTILINE)) != is_terminal
