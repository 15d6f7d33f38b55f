"""Reruns rest on knowing which code decides each job's result."""

import ast
import json
import os
import shutil
from pathlib import Path

import pytest

import heldout
from heldout.config.study import Config
from heldout.storage.layout import HOME, JobKey
from heldout.study import sources
from heldout.study.receipts import Receipt
from heldout.study.stages import STAGES, code_of
from tests.support.studies import Study, patients, small_config

KINDS = ("mlp", "tabm", "glm", "lightgbm", "catboost")
CONFIG = Config(**small_config() | {"models": {kind: {"kind": kind} for kind in KINDS}})
OF_A_MEMBER = ("train", "predict")
JOBS = {stage: (stage, JobKey()) for stage in STAGES if stage not in OF_A_MEMBER}
JOBS |= {f"{s} {kind}": (s, JobKey(model=kind, seed=0)) for s in OF_A_MEMBER for kind in KINDS}
NETWORKS = {"mlp", "tabm"}


def code():
    for cached in (sources.sources_of, sources._file_of, sources._hashes_of):
        cached.cache_clear()
    return {name: code_of(*job, CONFIG, HOME / "scripts") for name, job in JOBS.items()}


@pytest.fixture
def rerun_by(tmp_path, monkeypatch):
    """Return a function that edits a copy of the library, and gives the jobs whose code changed."""
    before, ignored = code(), shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(heldout.__file__).parent, tmp_path / "heldout", ignore=ignored)
    monkeypatch.setattr(sources, "_PACKAGE", package)

    def edit(pattern):
        files = list(package.glob(pattern))
        assert files
        for file in files:
            file.write_text(file.read_text() + "\nEDITED = True\n")
        return {name for name, now in code().items() if now.digest != before[name].digest}

    yield edit
    monkeypatch.undo()
    code()


@pytest.mark.parametrize(
    ("files", "kinds"),
    [
        ("training/loop.py", NETWORKS),
        ("training/losses.py", NETWORKS),
        ("models/network/tabm.py", {"tabm"}),
        ("models/glm/*.py", {"glm"}),
        ("models/trees/*catboost.py", {"catboost"}),
        ("tasks/binary.py", set(KINDS)),
    ],
)
def test_an_edit_retrains_the_kinds_that_import_it(rerun_by, files, kinds):
    retrained = {job.split()[1] for job in rerun_by(files) if job.startswith("train ")}
    assert retrained == kinds


@pytest.mark.parametrize("files", ["report/**/*.py", "report/**/*.css", "figures/*.py"])
def test_an_edit_to_the_report_reruns_it_and_no_model(rerun_by, files):
    jobs = rerun_by(files)
    assert "report" in jobs
    assert not [job for job in jobs if job.startswith(OF_A_MEMBER)]


@pytest.mark.parametrize("files", ["tasks/regression.py", "config/kinds.py", "workflow/**/*.py"])
def test_another_task_the_registry_and_the_workflow_rerun_nothing(rerun_by, files):
    assert rerun_by(files) == set()


def imported(node):
    match node:
        case ast.Import(names):
            yield from (each.name for each in names)
        case ast.ImportFrom(module, names):
            yield module
            yield from filter(sources._file_of, (f"{module}.{each.name}" for each in names))
        case ast.If(ast.Name("TYPE_CHECKING"), _, otherwise):
            yield from (module for each in otherwise for module in imported(each))
        case _:
            yield from (name for each in ast.iter_child_nodes(node) for name in imported(each))


def test_the_imports_are_those_that_pythons_parser_finds():
    for path in [*Path(heldout.__file__).parent.rglob("*.py"), *(HOME / "scripts").glob("*.py")]:
        statements = ast.parse(path.read_bytes()).body
        parsed = [(name, getattr(top, "name", "")) for top in statements for name in imported(top)]
        assert sources._imports_of(path) == parsed, path


def test_only_the_jobs_of_networks_and_encoders_reach_torch():
    jobs = {name for name, its in code().items() if any(m.startswith("torch") for m in its.modules)}
    of_networks = {f"{stage} {kind}" for stage in OF_A_MEMBER for kind in NETWORKS}
    assert jobs == {*of_networks, "embed", "embed_external"}


TRACER = """
import atexit, json, os, sys

called = set()

def note(frame, event, argument):
    module = frame.f_globals.get("__name__", "")
    if event != "call" or not module.startswith("heldout.") or frame.f_code.co_filename[0] == "<":
        return
    outer = frame
    while module not in called and outer and outer.f_code.co_name != "<module>":
        if "/heldout/workflow/" in outer.f_code.co_filename:
            return
        outer = outer.f_back
    if outer and outer.f_globals.get("__name__") == "__main__":
        called.add(module)
        note.receipt = str(outer.f_globals["snakemake"].output.receipt)

def save():
    if called:
        with open("called.jsonl", "a") as file:
            file.write(json.dumps([note.receipt, sorted(called)]) + "\\n")

os.register_at_fork(after_in_child=lambda: (sys.setprofile(note), atexit.register(save)))
"""


def uncounted_calls(study, tmp_path):
    """Run every job under a tracer, and return the modules that ran outside their digests."""
    (tmp_path / "sitecustomize.py").write_text(TRACER)
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    run = study.run("final", "--forceall", env={"PYTHONPATH": path})
    config, missed = Config(**study.config), set()
    lines = (study / "called.jsonl").read_text().splitlines()
    assert len(lines) == len(run.jobs)
    for receipt, called in map(json.loads, lines):
        recipe = Receipt.load(study / receipt).recipe
        counted = code_of(recipe.stage, recipe.wildcards, config, HOME / "scripts").modules
        missed |= {(recipe.stage, name) for name in {*called} - {*counted, "heldout.config.kinds"}}
    return missed


@pytest.mark.slow
@pytest.mark.parametrize("split", [{}, {"inner_folds": 2, "refit": True}], ids=["plain", "nested"])
def test_every_module_that_a_job_calls_is_in_its_digest(zoo, tmp_path, split):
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
