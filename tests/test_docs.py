"""The manual builds, and its configs and Python run. test_recipes.py follows its recipes."""

import configparser
import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from heldout.config.file import load_config
from tests.support.members import weighted_bench
from tests.support.studies import ROOT, Study, patients

PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, *pages, having=""):
    texts = ((ROOT / page).read_text(encoding="utf-8") for page in pages or PAGES)
    found = (re.findall(rf"```{language}\n(.*?)```", text, re.S) for text in texts)
    return [block for its in found for block in its if having in block]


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


def build_site(project, output):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", output]
    return subprocess.run(command, cwd=project, capture_output=True, text=True)


def test_the_site_builds_with_search_and_the_files_that_it_links_to(tmp_path):
    done = build_site(ROOT, tmp_path)
    assert done.returncode == 0, done.stderr
    assert "inner_folds" in (tmp_path / "search/search_index.json").read_text()
    contract = (tmp_path / "contract.html").read_text(encoding="utf-8")
    assert 'href="source/tests/contract/breaks.py.txt"' in contract
    assert (tmp_path / "source/tests/contract/breaks.py.txt").exists()

    # The README and the changelog are no part of the site, but link into it.
    for page in ("README.md", "CHANGELOG.md"):
        text = (ROOT / page).read_text(encoding="utf-8")
        for name, anchor in re.findall(r"\(docs/([\w-]+)\.md#([\w-]+)\)", text):
            assert f'id="{anchor}"' in (tmp_path / f"{name}.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("target", ["gone.md", "index.md#gone", "../src/gone.py"])
def test_a_broken_link_fails_the_build(tmp_path, target):
    (tmp_path / "docs").mkdir()
    shutil.copy(ROOT / "docs/hooks.py", tmp_path / "docs")
    (tmp_path / "docs/index.md").write_text(f"# Home\n\n[A link]({target})\n")
    settings = yaml.safe_load((ROOT / "mkdocs.yml").read_text()) | {"nav": ["index.md"]}
    (tmp_path / "mkdocs.yml").write_text(yaml.safe_dump(settings))
    done = build_site(tmp_path, tmp_path / "site")
    assert done.returncode
    assert f"contains a link '{target}'" in done.stderr


@pytest.mark.parametrize("block", blocks("yaml"))
def test_each_config_is_valid(block):
    given = yaml.safe_load(block)
    data = {"path": "t.csv", "target": "y", "task": "binary"} | given.get("data", {})
    assert load_config(given | {"data": data}).model_fields_set == {"data", *given}


@pytest.mark.slow
def test_the_commands_take_a_table_to_a_result(tmp_path):
    table = patients()[["id", "a", "b", "part", "outcome"]]  # One split keeps this short.
    for name in ("data.csv", "new_rows.csv"):
        table.to_csv(tmp_path / name, index=False)
    (start,) = blocks("sh", "README.md", having="heldout init")
    (predict,) = blocks("sh", "docs/commands.md", having="--output predictions.csv")
    (ensemble,) = blocks("sh", "docs/commands.md", having="heldout ensemble")
    printed = shell(start + predict + "snakemake --lint", tmp_path)
    assert "the first evaluation on these test rows" in printed
    assert Study(tmp_path).metrics("test")["ensemble"]["metrics"]["roc_auc"] > 0.75

    (export,) = blocks("python", "docs/models.md", having="to_csv")
    subprocess.run([sys.executable, "-c", export], cwd=tmp_path, check=True)
    assert "outcome" not in pd.read_csv(tmp_path / "test_rows.csv")
    assert len(pd.read_csv(tmp_path / "train_rows.csv")) == (table["part"] != "test").sum()

    predictions = pd.read_csv(tmp_path / "predictions.csv")
    predictions.to_csv(tmp_path / "a.csv", index=False)
    predictions.to_parquet(tmp_path / "b.parquet")
    labels = {"sample_id": table["id"], "label": table["outcome"] == "relapse"}
    pd.DataFrame(labels).to_csv(tmp_path / "labels.csv", index=False)
    assert "240 rows" in shell(ensemble, tmp_path)


def test_the_module_example_plans_a_study(tmp_path):
    study = Study.create(tmp_path)
    study.save_config({"study": study.config})
    (study / "Snakefile").write_text(*blocks("python", "docs/commands.md", having="heldout_*"))
    assert "heldout_open_test" in shell("snakemake -n heldout_final", tmp_path)


@pytest.mark.slow
def test_the_manuals_many_studies_are_run_and_compared(developed_once, tmp_path):
    for name in ("cancer", "wine"):
        developed_once.copy(tmp_path / name)
    (tmp_path / "Snakefile").write_text(*blocks("python", "docs/commands.md", having="STUDIES"))
    (compare,) = blocks("sh", "docs/commands.md", having="heldout compare")
    assert "Over 2 data sets" in shell(f"snakemake --cores 2; {compare}", tmp_path)


def test_the_example_step_is_weighted_as_the_usual_loss_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (network,) = blocks("python", "docs/networks.md", having="# my_model.py")
    (step,) = blocks("python", "docs/networks.md", having="sample_weight")
    bench, scores = weighted_bench("regression"), []
    for name, code in {"usual": network, "stepping": network + step}.items():
        Path(f"{name}.py").write_text(code)
        model = {"kind": "torch", "build": f"{name}.py:build", "params": {"width": 8}}
        scores.append(bench.fit(model).run.best_score)
    assert scores[1] == pytest.approx(scores[0], 1e-4)


def test_the_librarys_examples_give_what_they_show():
    failed, tried = doctest.testfile(str(ROOT / "docs/python.md"), module_relative=False)
    assert tried > 10
    assert not failed


def test_no_example_is_left_out():
    assert (len(blocks("sh")), len(blocks("python"))) == (24, 14)


def test_the_table_of_packages_is_the_order_that_imports_are_held_to():
    table = (ROOT / "docs/development.md").read_text().partition("| Package |")[2].split("\n\n")[0]
    rows = [re.findall(r"`(\w+)`", line.split("|")[1]) for line in table.splitlines()[2:]]
    rules = configparser.ConfigParser()
    rules.read(ROOT / ".importlinter")
    layers = rules["importlinter:contract:direction"]["layers"].strip().splitlines()
    assert rows == [layer.split(" | ") for layer in reversed(layers)]
