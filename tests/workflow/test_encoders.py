"""Studies of text and images, with encoders, through Snakemake."""

import os
import re
import shutil
import signal
import time

import pandas as pd
import pytest

import heldout
from heldout.storage.files import sha256
from tests.support.encoders import save_image_encoder, save_text_encoder, with_notes, write_scans
from tests.support.studies import Study

pytestmark = pytest.mark.slow


def embedded(study):
    """Return how many texts or images each `embed` job's last run computed."""
    logs = sorted((study / "logs").glob("embed*/**/*.log"))
    return [int(re.findall(r"Embedded (\d+)", log.read_text())[-1]) for log in logs]


def text_study(folder, **models):
    save_text_encoder(folder / "bert")
    data = {"text": ["note"], "features": ["colour"]}
    return Study.create(
        folder, with_notes(), data=data, models={"line": None, **models}, train={"lr": None}
    )


def test_each_image_is_embedded_once_and_the_export_predicts_alone(tmp_path):
    study, models = Study(tmp_path / "study"), {"probe": {"kind": "glm", "images": "vit"}}
    write_scans(study / "scans/train", 60)
    write_scans(study / "scans/test", 20, start=60)
    write_scans(study / "later", 8, start=80)
    save_image_encoder(study / "vit")
    assert study.command("init", "scans").status == 0
    study.save_config(study.config | {"models": models})
    study.set(data={"external": {"later": "later"}}, evaluate={"bootstrap": 0}).run("final")
    assert embedded(study) == [80, 8]
    assert len([*study.folder.glob("results/encoders/*/embeddings/*/*.parquet")]) == 2
    assert study.metrics("test")["ensemble"]["metrics"]["roc_auc"] > 0.95
    page = (study / "results/test/report.html").read_text()
    assert f"vit from a folder (SHA-256 of its files: {sha256(study / 'vit')[:16]})" in page
    assert "(embedding" not in page

    assert not study.set(select={"threshold": 0.4}).run().stages & {"embed", "train"}
    write_scans(study / "scans/test", 10, start=100)
    assert "train" not in study.run().stages
    assert embedded(study)[0] == 10
    write_scans(tmp_path / "other", 1, start=200)
    shutil.copy(tmp_path / "other/pale/200.png", study / "scans/train/pale/0.png")
    assert "train" in study.run("final").stages
    assert embedded(study)[0] == 1
    assert study.command("verify").status == 0

    shutil.rmtree(study / "vit")
    ran = study.run("final").stages
    assert "fetch_encoder" in ran
    assert not ran & {"embed", "train"}

    heldout.open(study.folder).export(tmp_path / "export")
    pinned = (tmp_path / "export/requirements.txt").read_text()
    assert {"pillow", "tokenizers", "transformers"} <= set(re.findall(r"(.+)==", pinned))
    card = (tmp_path / "export/model-card.md").read_text()
    (copy,) = study.folder.glob("results/encoders/*/files")
    assert f"files: {sha256(copy)[:16]}), is frozen in probe." in card
    shutil.move(study / "scans/test", tmp_path / "new")
    expected = study.table("split-0/test/ensemble.parquet")["probability"]
    shutil.rmtree(study.folder)
    found = Study(tmp_path / "export").predict("../new")["probability"]
    assert found.tolist() == pytest.approx(expected.tolist(), abs=1e-4)


def test_text_has_an_importance_and_another_encoder_is_another_look(tmp_path):
    words, frozen = {"kind": "glm", "text": "ngrams"}, {"kind": "lightgbm", "text": "bert"}
    study = text_study(tmp_path, words=words, frozen=frozen, plain={"kind": "glm"})
    study.set(split={"folds": 2, "refit": True}, evaluate={"importance": True}).run("final")
    importance = pd.read_csv(study / "results/test/importance.csv").set_index(["model", "column"])
    of_note = importance["importance"].xs("note", level="column")
    assert min(of_note[["ensemble", "words", "frozen"]]) > 0.2
    assert of_note["plain"] == 0
    assert "The text was not used by plain." in (study / "results/test/report.html").read_text()
    assert len([*study.folder.glob("results/encoders/*/embeddings/*/*.parquet")]) == 1

    save_text_encoder(study / "bert", seed=1)
    trained = {job.split("/")[2] for job in study.run("final").jobs if job.startswith("train/")}
    assert (trained, embedded(study), len(study.looks())) == ({"frozen"}, [240], 2)
    output = study.set(models={"words": None, "frozen": None}).run().words
    assert "No model learns from 'note' in data.text" in output


def test_killed_fine_tuning_resumes_to_the_same_weights(tmp_path):
    train = {"lr": 3e-4, "max_epochs": 25, "batch_size": 4, "checkpoint_seconds": 0}
    tuned = {"kind": "finetune", "encoder": "bert", "train": train, "resources": {"threads": 1}}
    whole = text_study(tmp_path / "whole", tuned=tuned)
    killed, member = whole.copy(tmp_path / "killed"), "split-0/runs/tuned/seed-0"
    whole.run("final")
    process = killed.start()
    while not (killed / f"results/{member}/resume.pt").exists():
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    killed.run("--unlock")
    killed.run("final", "--rerun-incomplete")
    assert killed.json(f"{member}/run.json")["resumed_from_epoch"] >= 1
    predictions = "split-0/test/ensemble.parquet"
    pd.testing.assert_frame_equal(
        killed.table(predictions), whole.table(predictions), check_exact=True
    )
    assert killed.metrics("test")["ensemble"]["metrics"]["roc_auc"] > 0.95

    assert whole.command("export", "--output", "../export").status == 0
    assert "is fine-tuned in tuned." in (tmp_path / "export/model-card.md").read_text()
    assert whole.json(f"{member}/run.json")["columns"] == ["note"]
    found = Study(tmp_path / "export").predict("../whole/table.csv")["probability"]
    expected = whole.table(predictions).set_index("sample_id")["probability"]
    pd.testing.assert_series_equal(found[expected.index], expected, atol=1e-5)


def test_an_image_encoder_is_fine_tuned(tmp_path):
    study = Study(tmp_path)
    write_scans(study / "scans", 100)
    save_image_encoder(study / "vit")
    data = {"path": "scans", "id": "file", "target": "label", "images": ["image"], "features": []}
    tuned = {"kind": "finetune", "encoder": "vit", "workers": 1, "train": {"lr": 3e-4}}
    data |= {"task": "binary", "positive": "red"}
    study.save_config({"data": data, "models": {"tuned": tuned}, "seeds": [0]})
    study.run("final")
    assert study.metrics("test")["ensemble"]["metrics"]["roc_auc"] > 0.95
