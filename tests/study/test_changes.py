"""Whoever asks about a change gets the same cause. They differ only in which causes stop them."""

import shutil

import pytest

import heldout
from heldout.cli import main
from heldout.errors import HeldoutError
from tests.support.editing import editing_study, with_version
from tests.support.studies import patients

WEIGHTS = "results/split-0/runs/net/seed-0/best.pt"


@pytest.fixture
def ask(finished, monkeypatch, capsys):
    """Return a function that gives each reader's refusal, or None where it goes ahead."""
    monkeypatch.chdir(finished.folder)
    finished.write("new.csv", patients()[:5])
    study = heldout.open(finished.folder)

    def command(line):
        status = main(line.split())
        printed = " ".join(" ".join(capsys.readouterr()).split())
        return printed if status else None

    def call(method, *arguments):
        try:
            method(*arguments)
        except HeldoutError as error:
            return str(error)

    return lambda: {
        "verify": command("verify"),
        "compare": command("compare . --output comparison"),
        "predict": command("predict new.csv --output out.csv"),
        "export": command("export --output model"),
        "scores()": call(study.scores, "test"),
        "predictions()": call(study.predictions),
        "predict()": call(study.predict, patients()[:5]),
    }


def status(capsys):
    assert main(["status"]) == 0
    return " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda study: study.set(select={"threshold": 0.3}), "`select` in config.yaml has changed"),
        (lambda study: study.write("table.csv", patients(seed=1)), "table.csv has changed"),
        (lambda study: (study / WEIGHTS).write_bytes(b"other"), f"{WEIGHTS} has changed"),
        (lambda study: (study / WEIGHTS).unlink(), f"{WEIGHTS} is gone"),
    ],
    ids=["config", "data", "edited result", "lost result"],
)
def test_all_give_the_same_cause(finished, ask, capsys, change, cause):
    change(finished)
    said = ask() | {"status": status(capsys), "run": finished.run("--dry-run").words}
    assert {face: text for face, text in said.items() if cause not in (text or "")} == {}


def test_a_lost_ledger_stops_only_what_rests_on_the_test_set(finished, ask, capsys):
    (finished / "test-ledger.jsonl").unlink()
    refusals = {face: text for face, text in ask().items() if text}
    assert refusals.keys() == {"verify", "compare", "scores()"}
    assert all("test-ledger.jsonl is gone" in text for text in [*refusals.values(), status(capsys)])


def test_a_copy_without_its_data_or_config_stops_no_reader(finished, ask):
    for name in ("table.csv", "config.yaml"):
        (finished / name).unlink()
    shutil.rmtree(finished / ".snakemake")
    assert not any(ask().values())


def test_an_upgrade_reruns_jobs_and_stops_no_reader(finished, tmp_path, monkeypatch):
    for name, value in with_version(tmp_path / "upgraded", "numpy", 99).items():
        monkeypatch.setenv(name, value)
    assert "numpy is now 99" in finished.run("--dry-run").words
    assert finished.command("verify").status == 0
    compared = finished.command("compare", ".", "--output", "comparison")
    assert (compared.status, "numpy is now 99" in compared.words) == (0, True)


@pytest.mark.slow
def test_a_watched_folder_may_gain_files_only_for_predicting(tmp_path):
    files = editing_study(tmp_path)
    files.set(models={"line": files.config["models"]["line"] | {"watch": ["images"]}})
    (files / "images").mkdir()
    (files / "images/old.png").write_bytes(b"old")
    files.run()
    (files / "images/new.png").write_bytes(b"new")
    study = heldout.open(tmp_path)
    assert len(study.predict(patients()[:5])) == 5
    assert (study.export(tmp_path / "model") / "model.json").exists()
    with pytest.raises(HeldoutError, match="images has changed"):
        study.scores()
    assert "images has changed" in files.command("verify").words
    assert "images has changed" in files.run("--dry-run").words

    (files / "model.py").unlink()
    with pytest.raises(HeldoutError, match=r"model\.py is gone"):
        study.predict(patients()[:5])
