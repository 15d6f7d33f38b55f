"""Many studies in one run, each a module with a prefix."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock

from heldout.errors import HeldoutError
from heldout.study.verify import verify
from heldout.workflow.prefix import Prefix
from tests.support.studies import ROOT, Run, Study, patients

MODULE = """
module {name}:
    snakefile: SNAKEFILE
    {keys}

use rule * from {name} as {name}_*
"""
MODEL = """
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

def make(**_):
    return {}()
"""


def write_host(folder, rules="", **modules):
    texts = (MODULE.format(name=name, keys=keys) for name, keys in modules.items())
    header = "from heldout.workflow import SNAKEFILE\n"
    (folder / "Snakefile").write_text("".join([header, rules, *texts]))


def run(folder, *arguments, status=0):
    def logs():
        found = folder.glob("*/logs/**/*.log")
        return {str(log.relative_to(folder)): log.stat().st_mtime_ns for log in found}

    before, command = logs(), [sys.executable, "-m", "snakemake", *arguments, "--cores", "2"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    jobs = {log for log, date in logs().items() if before.get(log) != date}
    return Run(status, done.stdout + done.stderr, jobs)


@pytest.mark.parametrize(
    ("prefix", "name", "path"),
    [
        ("", "../t.csv", "../t.csv"),
        ("a/b/", "t.csv", "a/b/t.csv"),
        ("a/", "/data/t.csv", "/data/t.csv"),
        ("a/", "../data/t.csv", "data/t.csv"),
        ("a/", "../a/t.csv", "a/../a/t.csv"),
        ("../a/", "../t.csv", "../t.csv"),
        ("/a/", "../t.csv", "/a/../t.csv"),
    ],
)
def test_a_name_comes_back_from_its_path(prefix, name, path):
    assert (Prefix(prefix).path_of(name), Prefix(prefix).name_of(path)) == (path, name)


def test_a_name_that_would_not_come_back_is_refused():
    with pytest.raises(HeldoutError, match=r"Write it as t\.csv"):
        Prefix("/a/").path_of("/a/t.csv")


def test_above_a_linked_folder_lies_its_real_parent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "far/away").mkdir(parents=True)
    (tmp_path / "a").symlink_to("far/away")
    assert Prefix("a/").path_of("../t.csv") == "a/../t.csv"


def test_a_plain_study_is_current_under_a_prefix(developed, finished_once, tmp_path):
    finished_once.copy(tmp_path / "done")
    write_host(tmp_path, a='prefix: "study"', b='prefix: "done"')
    done = run(tmp_path, "a_develop", "b_final")
    assert done.jobs == set()
    _, first, second = done.output.split("\n==== ")
    assert first.startswith("study (its target `final` is `a_final`)")
    assert ("The test set is sealed" in first, "Test: 36 rows" in second) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('replace_prefix: {"results/": "r/"}', "Use `prefix`"),
        ('prefix: "{name}"', "has a wildcard"),
        ('prefix: "empty"', "There is no file empty/config.yaml"),
    ],
)
def test_a_module_that_is_no_folder_of_a_study_is_refused(tmp_path, keys, message):
    write_host(tmp_path, a=keys)
    assert message in run(tmp_path, "--dry-run", status=1).output


@pytest.mark.slow
def test_two_studies_stay_apart_and_stay_ordinary(tmp_path):
    shared = {
        "models": {"line": {"kind": "sklearn", "estimator": "mine.py:make"}},
        "evaluate": {"bootstrap": 0},
    }
    a = Study.create(tmp_path / "a", data={"path": "../made.csv"}, **shared)
    table = patients().replace({"site": {"west": "north"}})
    b = Study.create(
        tmp_path / "b", table, split={"method": "leave_out", "column": "site"}, **shared
    )
    (a / "mine.py").write_text(MODEL.format("LogisticRegression"))
    (b / "mine.py").write_text(MODEL.format("DummyClassifier"))
    rule = 'rule make:\n    output: "made.csv"\n    shell: "cp a/table.csv {output}"\n'
    write_host(tmp_path, rule, a='prefix: "a"', b=f'prefix: "{b.folder}"')

    assert "a: Training line" in run(tmp_path, "a_final", "b_develop").output
    assert a.metrics("validation")["ensemble"]["metrics"]["roc_auc"] > 0.75
    assert b.json("validation/metrics.json")["ensemble"]["metrics"]["roc_auc"] == 0.5
    assert not [*b.folder.rglob("test*"), *tmp_path.glob("test-*"), *tmp_path.glob("results")]
    (look,) = a.looks()
    assert list(look["choices"]["files"]) == ["mine.py"]

    assert (a.run("final").jobs, b.run().jobs, a.looks()) == (set(), set(), [look])
    assert verify(a.folder).problems == verify(b.folder).problems == []
    tested = a.table("split-0/test/ensemble.parquet").set_index("sample_id")["probability"]
    pd.testing.assert_series_equal(a.predict("table.csv").loc[tested.index, "probability"], tested)

    b.set(data={"target": "outcom"})
    with FileLock(b / ".snakemake/heldout.lock"):
        refused = run(tmp_path, "a_final", "b_develop", status=1)
    assert f"Another run is at work in {b.folder}" in refused.output
    assert refused.jobs == set()
    failed = run(tmp_path, "a_final", "b_develop", status=1)
    assert failed.jobs == {"b/logs/read.log"}
    assert f"Error: {b.folder}: data.target" in failed.output
    assert failed.output.count("data.target") == 1


@pytest.mark.slow
def test_the_example_drives_three_data_sets_and_compares_them(tmp_path, monkeypatch):
    ignored = shutil.ignore_patterns("results", "logs", ".snakemake", "comparison", "t*.[cj]s*")
    folder = shutil.copytree(ROOT / "examples/many", tmp_path / "many", ignore=ignored)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    run(folder)
    scores = pd.read_csv(folder / "comparison/validation/scores.csv")
    ensembles = scores.query("predictor == 'ensemble'")
    assert list(ensembles["metric"]) == ["roc_auc", "rmse", "log_loss"]
    assert list(ensembles["score"]) == pytest.approx([0.999, 57.6, 0.05], rel=0.03, abs=0.02)
    assert list(scores.query("predictor == 'baseline'")["rank"]) == [5, 5, 5]
    assert "Over 3 data sets" in (folder / "comparison/validation/comparison.html").read_text()
    assert not list(folder.glob("*/test-ledger.jsonl"))
