"""Reruns rest on knowing which code decides each job's result."""

import json
import os
import shutil
from pathlib import Path

import pytest

import heldout
from heldout.config.study import Config
from heldout.storage.layout import JobKey
from heldout.study import definitions, sources
from heldout.study.receipts import Receipt
from heldout.study.stages import STAGES, code_of
from heldout.workflow import HOME
from tests.support.copies import replace_in
from tests.support.studies import Study, patients, small_config

MODELS = {
    "net": {"kind": "mlp"},
    "monitored": {"kind": "mlp", "train": {"monitor": "roc_auc"}},
    "tabm": {"kind": "tabm"},
    "trees": {"kind": "sklearn", "estimator": "sklearn.ensemble.RandomForestClassifier"},
}
CONFIG = Config(**small_config() | {"models": MODELS})
OF_A_MEMBER = ("train", "predict")
JOBS = {stage: (stage, JobKey()) for stage in STAGES if stage not in OF_A_MEMBER}
JOBS |= {f"{s} {m}": (s, JobKey(model=m, seed=0)) for s in OF_A_MEMBER for m in MODELS}
TRAINING = {f"train {model}" for model in MODELS}


def code():
    for cached in (sources.sources_of, sources._file_of, sources._templates):
        cached.cache_clear()
    definitions.definitions_in.cache_clear()
    return {name: code_of(*job, CONFIG, HOME / "scripts") for name, job in JOBS.items()}


@pytest.fixture
def rerun_by(tmp_path, monkeypatch):
    """Return a function that edits a copy of the library, and gives the jobs whose code changed."""
    before, ignored = code(), shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(heldout.__file__).parent, tmp_path / "heldout", ignore=ignored)
    monkeypatch.setattr(sources, "_PACKAGE", package)

    def edit(file, old, new):
        replace_in(package / file, old, new)
        return {name for name, now in code().items() if now.digest != before[name].digest}

    yield edit
    monkeypatch.undo()
    code()


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("reading/tables.py", "has no rows below its header", "is empty"),
        ("training/loop.py", "Lower train.lr.", "Try a lower rate."),
        ("training/loop.py", "epoch %d/%d ", "Epoch %d of %d "),
        ("training/loop.py", '"""Update once per batch', '# A comment.\n    """Step once'),
        ("training/loop.py", "\ndef fit(", "\ndef unused(): ...\n\n\ndef fit("),
        ("config/kinds.py", "KINDS = {", 'KINDS = {"new": "new:New",'),
    ],
    ids=["reader's error", "loop's error", "log", "docstring", "unused function", "another kind"],
)
def test_words_and_unused_code_rerun_nothing(rerun_by, file, old, new):
    assert rerun_by(file, old, new) == set()


def test_a_new_metric_retrains_only_a_model_that_monitors_a_metric(rerun_by):
    rerun_by("tasks/binary.py", '"npv")', '"npv", "miss_rate")')
    rerun_by("tasks/classification.py", "lower_is_better = (", 'lower_is_better = ("miss_rate", ')
    jobs = rerun_by(
        "metrics/classification.py", '"recall": recall,', '"recall": recall, "miss_rate": 0,'
    )
    assert "build_metrics" in jobs
    assert jobs & TRAINING == {"train monitored"}
    assert not jobs & {"make_split", "prepare", "predict net", "predict trees"}


@pytest.mark.parametrize(
    ("file", "old", "new", "jobs"),
    [
        ("training/loop.py", "1e-12", "1e-9", TRAINING - {"train trees"}),
        ("models/network/tabm.py", '"normal"', '"ones"', {"train tabm", "predict tabm"}),
        ("tasks/binary.py", "Loss()", "Loss(None)", TRAINING - {"train trees"}),
        ("tasks/regression.py", "MSELoss", "L1Loss", set()),
        ("models/estimator/fitting.py", '{"random_seed"}', '{"seed"}', {"train trees"}),
        (
            "models/network/kinds.py",
            "hidden layers of width",
            "layers of",
            {"report", "report_page"},
        ),
        ("report/page/report.css", "{", "{ ", {"report", "report_page"}),
    ],
)
def test_an_edit_reruns_the_jobs_that_it_can_change(rerun_by, file, old, new, jobs):
    assert rerun_by(file, old, new) == jobs


def test_only_the_jobs_of_a_network_reach_torch():
    jobs = {name for name, its in code().items() if any(m.startswith("torch") for m in its.modules)}
    assert jobs == {name for name in JOBS if " " in name and "trees" not in name}


TRACER = """
import atexit, json, os, sys

called = set()

def note(frame, event, argument):
    module = frame.f_globals.get("__name__", "")
    if event != "call" or not module.startswith("heldout.") or frame.f_code.co_filename[0] == "<":
        return
    name, outer = f"{module}:{frame.f_code.co_qualname}", frame
    while name not in called and outer and outer.f_code.co_name != "<module>":
        if "/heldout/workflow/" in outer.f_code.co_filename:
            return
        outer = outer.f_back
    if outer and outer.f_globals.get("__name__") == "__main__":
        called.add(name)
        note.receipt = str(outer.f_globals["snakemake"].output.receipt)

def save():
    if called:
        with open("called.jsonl", "a") as file:
            file.write(json.dumps([note.receipt, sorted(called)]) + "\\n")

os.register_at_fork(after_in_child=lambda: (sys.setprofile(note), atexit.register(save)))
"""


def uncounted_calls(study, tmp_path):
    """Run every job under a tracer, and return what they called that is not in their digests."""
    (tmp_path / "sitecustomize.py").write_text(TRACER)
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    run = study.run("final", "--forceall", env={"PYTHONPATH": path})
    config, missed = Config(**study.config), set()
    lines = (study / "called.jsonl").read_text().splitlines()
    assert len(lines) == len(run.jobs)
    for receipt, called in map(json.loads, lines):
        recipe = Receipt.load(study / receipt).recipe
        counted = code_of(recipe.stage, recipe.wildcards, config, HOME / "scripts").definitions
        missed |= {(recipe.stage, name) for name in called if not is_counted(name, counted)}
    return missed


def is_counted(name, counted):
    """A constructor or a validator is a part of its class. Other methods count by themselves."""
    name = name.partition(".<")[0]
    module, _, inner = name.partition(":")
    if module in ("heldout.storage.layout", "heldout.storage.layout"):
        return True  # They say where a result goes, not what it is.
    is_its_own = inner in definitions.definitions_in(sources._file_of(module))
    return (name if is_its_own else name.rpartition(".")[0]) in counted


@pytest.mark.slow
@pytest.mark.parametrize("split", [{}, {"inner_folds": 2, "refit": True}], ids=["plain", "nested"])
def test_every_function_that_a_job_calls_is_in_its_digest(zoo, tmp_path, split):
    imported = {
        name: None for name, m in zoo.config["models"].items() if m["kind"] == "predictions"
    }
    if split:  # The other tool's files are for the plain split.
        zoo.set(split=split, models=imported, select={"weights": "stacked"})
    assert not uncounted_calls(zoo, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(("target", "task"), [("grade", "multiclass"), ("cost", "regression")])
def test_the_same_holds_for_the_other_tasks_and_stages(tmp_path, target, task):
    study = Study.create(
        tmp_path / "study",
        data={"target": target, "task": task, "positive": None, "external": {"later": "l.csv"}},
        split={"method": "leave_out", "column": "site"} if task == "regression" else {"folds": 2},
        train={"monitor": "mae" if task == "regression" else "accuracy", "max_epochs": 2},
        evaluate={"importance": task == "multiclass"},
    )
    study.write("l.csv", patients(40, seed=3, prefix="x"))
    assert not uncounted_calls(study, tmp_path)
