"""Edits at an awkward moment leave no stale score, and no test evaluation off the record."""

import json
import shutil

import pytest

from tests.support.editing import editing_study, replace_while, with_version
from tests.support.studies import Study, patients

TRAINING = "train/split-0/line/seed-0"


@pytest.fixture
def scored(made_once, tmp_path):
    study = made_once("editing", lambda folder: editing_study(folder).run("final"))
    return study.copy(tmp_path / "study")


@pytest.mark.slow
def test_a_module_edited_in_training_is_on_record_as_it_was_used(tmp_path):
    study = editing_study(tmp_path)
    replace_while("fitting", study, "strength.py", "1.0", "0.1")
    run = study.fail()
    assert "During this run, strength.py has changed. Its results are out of date. Run" in run.words
    assert "Validation: " not in run.output
    assert "strength.py has changed" in study.command("verify").output
    assert TRAINING in study.run().jobs


def test_no_test_set_opens_on_weights_from_before_an_edit(tmp_path):
    study = editing_study(tmp_path)
    replace_while("fitting", study, "model.py", "C=C", "C=C / 100")
    assert "model.py has changed. So no test set was opened" in study.fail("final").words
    assert not (study / "test-ledger.jsonl").exists()
    assert not (study / "results/split-0/test/predictions").exists()


def test_no_test_set_opens_on_a_config_from_before_an_edit(tmp_path):
    study = editing_study(tmp_path, select={"threshold": 0.5})
    replace_while("fitting", study, "config.yaml", "0.5", "0.3")
    run = study.fail("final")
    assert run.status == 1
    assert "config.yaml changed. So no test set was opened" in run.words
    assert not (study / "test-ledger.jsonl").exists()


@pytest.mark.slow
@pytest.mark.parametrize("target", ["develop", "final"])
@pytest.mark.parametrize(("new", "status"), [("0.3", 1), ("[", 1), ("0.50  # A note.", 0)])
def test_only_an_edit_that_changes_the_config_stops_a_run(tmp_path, target, new, status):
    study = editing_study(tmp_path, select={"threshold": 0.5})
    replace_while("fitting", study, "config.yaml", "0.5", new)
    run = study.attempt(target)
    assert run.status == status, run.output
    assert ("config.yaml changed" in run.words) == bool(status)
    assert (study / "test-ledger.jsonl").exists() == (target == "final" and not status)


def test_code_that_is_edited_after_the_opening_predicts_no_test_row(scored):
    predictions = "results/split-0/test/predictions/line/seed-0.parquet"
    (scored / predictions).unlink()
    replace_while("loading", scored, "strength.py", "1.0", "2.0")
    run = scored.fail("final")
    assert "strength.py changed. So no test row was scored with it" in run.words
    assert not (scored / predictions).exists()


@pytest.mark.slow
@pytest.mark.parametrize("target", ["develop", "final"])
def test_a_table_edited_in_mid_run_is_named(tmp_path, target):
    study = editing_study(tmp_path)
    replace_while("fitting", study, "table.csv", "p0001", "q0001")
    words = study.fail(target).words
    assert "During this run, table.csv has changed" in words
    assert "Run the same command again" in words
    assert not (study / "test-ledger.jsonl").exists()


@pytest.mark.slow
def test_a_watched_file_that_is_edited_and_put_back_in_one_job_is_not_trusted(tmp_path):
    study = editing_study(tmp_path)
    study.set(models={"line": study.config["models"]["line"] | {"watch": ["scale.txt"]}})
    (study / "scale.txt").write_text("1")
    script = "for text in '21': pathlib.Path('scale.txt').write_text(text)"
    (study / "while_fitting").write_text(script)
    assert "scale.txt has changed" in study.fail().words
    assert TRAINING in study.run().jobs


def test_an_edit_to_an_imported_module_is_a_new_look(scored):
    (scored / "strength.py").write_text("C = 0.001\n")
    assert "have been used 2 times" in scored.run("final").words
    first, second = (look["imported"] for look in scored.looks())
    assert first.keys() == second.keys() == {"strength.py"}
    assert first != second


def test_another_result_of_the_same_look_is_on_record(scored):
    before = scored.metrics("test")
    shutil.rmtree(scored / "results/split-0/runs")
    run = scored.run("final", env={"LUCK": "1"})

    after = scored.metrics("test")
    assert after["ensemble"]["metrics"]["log_loss"] != before["ensemble"]["metrics"]["log_loss"]
    assert (before["results"], after["looks"], after["results"]) == (1, 1, 2)
    first, second = scored.looks()
    assert first["look"] == second["look"]
    assert first["result"] != second["result"]
    assert "scored again with another result" in run.words
    assert "the first evaluation on these test rows" not in run.words
    for file in ("report.html", "summary.tex"):
        text = " ".join((scored / "results/test" / file).read_text().split())
        assert "scored again with another result" in text
    assert scored.command("verify").status == 0


@pytest.mark.slow
def test_a_library_that_a_users_file_imports_retrains_its_model(tmp_path):
    study = editing_study(tmp_path / "study")
    code = "from lightgbm import LGBMClassifier\n\ndef make():\n    return LGBMClassifier()\n"
    (study / "model.py").write_text(code)
    study.run()
    assert "lightgbm" in study.json("split-0/runs/line/seed-0/run.json")["provenance"]["versions"]
    assert not study.run(env=with_version(tmp_path / "unrelated", "joblib", 99)).jobs
    run = study.run(env=with_version(tmp_path / "upgraded", "lightgbm", 99))
    assert TRAINING in run.jobs
    assert "lightgbm is now 99" in run.output


def test_a_job_runs_again_when_its_list_of_inputs_changes(scored):
    path = scored / "results/receipts/ensemble/split-0/validation.json"
    receipt = json.loads(path.read_text())
    receipt["inputs"]["members"] = []
    path.write_text(json.dumps(receipt))
    run = scored.run()
    assert "ensemble/split-0/validation" in run.jobs
    assert "its list of inputs has changed" in run.output


@pytest.mark.slow
def test_only_the_sets_that_are_asked_for_are_opened(tmp_path):
    external = {"early": "early.csv", "late": "late.csv"}
    study = editing_study(tmp_path, data={"external": external})
    later = patients(80, seed=5, prefix="x")
    study.write("early.csv", later[:50])
    study.write("late.csv", later[30:])

    run = study.run("results/external/early/summary.csv")
    assert [look["external"] for look in study.looks()] == ["early"]
    assert "External set early: 50 rows" in run.output
    study.run("results/test/summary.csv")
    assert [look["external"] for look in study.looks()] == ["early", None]

    # The late set shares 20 patients with the early one, whose count must follow.
    study.run("final")
    assert [study.json(f"external/{name}/metrics.json")["looks"] for name in external] == [2, 2]
    assert study.metrics("test")["looks"] == 1
    assert not study.run("final").jobs


@pytest.mark.slow
def test_a_renamed_model_keeps_its_training_and_its_imported_code(tmp_path):
    mine = {"kind": "torch", "build": "mine.py:build"}
    study = Study.create(tmp_path, models={"line": None, "old": mine})
    (study / "layers.py").write_text("from torch.nn import Linear\n")
    (study / "mine.py").write_text(
        "from layers import Linear\n\ndef build(spec):\n    return Linear(spec.n_features, 1)\n"
    )

    def epochs_after_renaming(old, new):
        study.set(models={old: None, new: mine}).run("final")
        return (study / f"logs/train/split-0/{new}/seed-0.log").read_text().count("epoch ")

    study.run("final")
    scores = study.metrics("test")["ensemble"]
    assert not epochs_after_renaming("old", "new")
    assert (study.metrics("test")["ensemble"], len(study.looks())) == (scores, 1)
    assert study.command("verify").status == 0
    (study / "layers.py").write_text("from torch.nn import Linear  # Edited.\n")
    assert "layers.py has changed" in study.command("verify").output
    assert epochs_after_renaming("new", "newer")
