"""The manual's commands, configs and Python run as they are written."""

import configparser
import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from heldout.config.loading import load_config
from tests.support.encoders import with_notes, write_scans
from tests.support.members import Bench, weighted_bench
from tests.support.studies import ROOT, Study, patients

PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, *pages):
    texts = ((ROOT / page).read_text(encoding="utf-8") for page in pages or PAGES)
    return [
        block for text in texts for block in re.findall(rf"```{language}\n(.*?)```", text, re.S)
    ]


def shell(script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": folder, "env": os.environ | {"PATH": path}, "capture_output": True}
    done = subprocess.run(["bash", "-ec", script], text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert not [target for target in targets if not (page.parent / target).exists()]


@pytest.mark.parametrize("block", blocks("yaml"))
def test_each_config_is_valid(block):
    given = yaml.safe_load(block)
    data = {"path": "t.csv", "target": "y", "task": "binary"} | given.get("data", {})
    assert load_config(given | {"data": data}).model_fields_set == {"data", *given}


def test_the_slurm_profile_is_found_as_the_manual_names_it(tmp_path):
    (command,) = re.findall("`(snakemake --profile .+?)`", (ROOT / "docs/clusters.md").read_text())
    patients()[["id", "a", "b", "part", "outcome"]].to_csv(tmp_path / "data.csv", index=False)
    assert "dry-run" in shell(f"heldout init data.csv --target outcome; {command} -n", tmp_path)


@pytest.mark.slow
def test_the_commands_take_a_table_to_a_result(tmp_path):
    table = patients()[["id", "a", "b", "part", "outcome"]]  # One split keeps this short.
    for name in ("data.csv", "new_rows.csv"):
        table.to_csv(tmp_path / name, index=False)
    _, start = blocks("sh", "README.md")  # The first is `make`, which runs this test.
    init, *steps = blocks("sh", "docs/your-table.md")
    assert init.strip() in start
    predict, ensemble = blocks("sh", "docs/commands.md")
    printed = shell(start + "".join(steps) + predict + "snakemake --lint", tmp_path)
    assert "the first evaluation on these test rows" in printed
    assert Study(tmp_path).metrics("test")["ensemble"]["metrics"]["roc_auc"] > 0.75

    (export,) = (block for block in blocks("python", "docs/models.md") if "to_csv" in block)
    subprocess.run([sys.executable, "-c", export], cwd=tmp_path, check=True)
    assert "outcome" not in pd.read_csv(tmp_path / "test_rows.csv")
    assert len(pd.read_csv(tmp_path / "train_rows.csv")) == (table["part"] != "test").sum()

    predictions = pd.read_csv(tmp_path / "predictions.csv")
    predictions.to_csv(tmp_path / "a.csv", index=False)
    predictions.to_parquet(tmp_path / "b.parquet")
    labels = {"sample_id": table["id"], "label": table["outcome"] == "relapse"}
    pd.DataFrame(labels).to_csv(tmp_path / "labels.csv", index=False)
    assert "240 rows" in shell(ensemble, tmp_path)


@pytest.mark.slow
def test_the_commands_for_text_and_for_a_folder_of_images_plan_a_study(tmp_path):
    write_scans(tmp_path / "photos", 60)
    for number, block in enumerate(blocks("sh", "docs/text-and-images.md")):
        (folder := tmp_path / str(number)).mkdir()
        with_notes().rename(columns={"outcome": "recommended"}).to_csv(folder / "reviews.csv")
        assert "embed" in shell(block.replace("snakemake", "snakemake -n") + "snakemake -n", folder)


def test_the_module_example_plans_a_study(tmp_path):
    study = Study.create(tmp_path)
    study.save_config({"study": study.config})
    (study / "Snakefile").write_text(*blocks("python", "docs/your-table.md"))
    assert "heldout_open_test" in shell("snakemake -n heldout_final", tmp_path)


@pytest.mark.slow
def test_the_manuals_many_studies_are_run_and_compared(developed_once, tmp_path):
    for name in ("cancer", "wine"):
        developed_once.copy(tmp_path / name)
    (tmp_path / "Snakefile").write_text(*blocks("python", "docs/many-studies.md"))
    (compare,) = blocks("sh", "docs/many-studies.md")
    assert "Over 2 data sets" in shell(f"snakemake --cores 2; {compare}", tmp_path)


def test_the_example_network_trains(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("my_model.py").write_text(blocks("python", "docs/models.md")[0])
    (config,) = (block for block in blocks("yaml", "docs/models.md") if "mine:" in block)
    model = yaml.safe_load(config)["models"]["mine"]
    assert Bench().fit(model).run.best_score < 0.6


def test_the_example_step_is_weighted_as_the_usual_loss_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    network, *others = blocks("python", "docs/models.md")
    (step,) = (block for block in others if "sample_weight" in block)
    bench, scores = weighted_bench("regression"), []
    for name, code in {"usual": network, "stepping": network + step}.items():
        Path(f"{name}.py").write_text(code)
        model = {"kind": "torch", "build": f"{name}.py:build", "params": {"width": 8}}
        scores.append(bench.fit(model).run.best_score)
    assert scores[1] == pytest.approx(scores[0], 1e-4)


def test_the_librarys_examples_give_what_they_show():
    failed, tried = doctest.testfile(str(ROOT / "docs/library.md"), module_relative=False)
    assert tried > 10
    assert not failed


def test_no_example_is_left_out():
    assert (len(blocks("sh")), len(blocks("python"))) == (11, 12)


def test_the_table_of_packages_is_the_order_that_imports_are_held_to():
    table = (ROOT / "docs/development.md").read_text().partition("| Package |")[2].split("\n\n")[0]
    rows = [re.findall(r"`(\w+)`", line.split("|")[1]) for line in table.splitlines()[2:]]
    rules = configparser.ConfigParser()
    rules.read(ROOT / ".importlinter")
    layers = rules["importlinter:contract:direction"]["layers"].strip().splitlines()
    assert rows == [layer.split(" | ") for layer in reversed(layers)]
