"""`heldout status` says what Snakemake then does, and changes nothing."""

import sys
import tarfile
from importlib.metadata import version

import pytest

from heldout.cli import main
from heldout.cli.status import status
from heldout.errors import HeldoutError
from heldout.storage.layout import Layout
from heldout.workflow.processes import hold_folder
from tests.support.studies import ROOT, Study


def on_disk(study):
    return {path: path.stat().st_mtime_ns for path in [study.folder, *study.folder.rglob("*")]}


def said(study):
    before = on_disk(study)
    text = str(status(study.folder))
    assert on_disk(study) == before
    return " ".join(text.split())


def named(forecast, *states):
    jobs = (job.name for job in forecast.jobs if job.state in states)
    return {name.removeprefix("logs/").removesuffix(".log") for name in jobs}


def test_the_version_is_the_installed_one(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == version("heldout") + "\n"


def test_before_any_run_everything_is_due_and_a_missing_external_set_stops_only_final(tmp_path):
    text = said(Study.create(tmp_path, data={"external": {"later": "later.csv"}}))
    assert "Default target: 0 of" in text
    assert "because no finished run is on record: train (line), read," in text
    assert "Target `final` can't run. There is no file later.csv." in text
    assert text.endswith("Looks: none is on record.")


def test_a_finished_study_is_current_with_or_without_tracking_and_shows_no_score(finished):
    run = finished.set(train={"log": ["tensorboard", "mlflow"]}).command("status")
    assert run.output.splitlines() == [
        "Default target: all 14 jobs are current.",
        "Target `final`, beyond those: all 8 jobs are current.",
        "Tries: 1 on record.",
        f"Looks at the test set: 1, last opened on {finished.looks()[0]['opened'][:10]}.",
    ]


def test_it_names_the_model_that_would_train_again_while_a_run_holds_the_folder(finished):
    hold_folder(Layout(finished.folder))
    text = said(finished.set(models={"net": {"kind": "mlp", "hidden": [4]}}))
    assert text.startswith("A run is going on.")
    assert (
        "Current: train (line). To run, because `models` in config.yaml has changed: train (net)"
        in text
    )
    assert "It counts a new look if" in text


def test_a_study_of_the_first_release_would_train_again(tmp_path):
    with tarfile.open(ROOT / "tests/formats/study-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    text = said(Study(tmp_path))
    assert "Default target: 0 of" in text
    assert "because heldout's code has changed: train (line, logistic, mine, net, tabm)" in text
    assert "Looks at the test set: 1," in text


def test_a_bad_config_and_a_folder_without_a_study_are_explained(tmp_path, capsys):
    assert main(["status", "-d", str(tmp_path / "nowhere")]) == 1
    assert "nowhere has no config.yaml" in capsys.readouterr().err
    study = Study.create(tmp_path, train={"log": ["wandb"]})
    with pytest.raises(HeldoutError, match=r"train\.log\.0: found 'wandb'"):
        status(tmp_path)
    (study / "config.yaml").write_text("data: [")
    with pytest.raises(HeldoutError, match="not valid JSON or YAML"):
        status(tmp_path)


def test_a_missing_extra_stops_the_plan_before_any_job(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "alembic", None)  # Python then finds no such module.
    with pytest.raises(HeldoutError, match=r"its extra, heldout\[mlflow\]"):
        status(Study.create(tmp_path, train={"log": "mlflow"}).folder)


@pytest.mark.slow
def test_a_run_does_what_it_said(finished):
    (finished / "results/split-0/validation/predictions/line/seed-0.parquet").unlink()
    before = status(finished.set(evaluate={"bootstrap": 60}, train={"log": "mlflow"}).folder)
    ledger = finished.looks()
    ran = finished.run("final").jobs
    assert named(before.final, "due") <= ran <= named(before.final, "due", "following")
    assert not [job for job in ran if job.startswith("train")]
    assert finished.looks() == ledger
    assert "select/split-0" in named(before.final, "following") - ran
    assert not named(status(finished.folder).final, "due", "following")
