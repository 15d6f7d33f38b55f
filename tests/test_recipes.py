"""The tutorial and the recipes work when they are followed from top to bottom."""

import re

import pandas as pd
import pytest
import yaml

from tests.support.encoders import save_image_encoder, save_text_encoder, with_notes, write_scans
from tests.support.studies import ROOT, Study, followed, patients
from tests.test_docs import blocks, shell

COLUMNS = ["id", "a", "b", "part"]  # `part` supplies one split, which keeps a study short.


def follow(page, folder, *, encoder=None):
    """Run a page's commands, and save each block whose first line names a file."""
    folder.mkdir(exist_ok=True)
    study, printed = Study(folder), ""
    text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.S):
        if language == "sh":
            for command in re.split(r"^(?=heldout|snakemake)", block, flags=re.M):
                if command.startswith("snakemake"):
                    study.save_config(smaller(study.config, encoder))
                printed += shell(command, folder)
        elif block.startswith("# config.yaml\n"):
            study.save_config(study.config | yaml.safe_load(block))
        elif named := re.match(r"# (\w+\.py)\n", block):
            (folder / named[1]).write_text(block)
    return " ".join(printed.split())


def smaller(config, encoder):
    """Take the fewest folds and resamples, and a tiny encoder that needs no download."""
    fewest = {"folds": 2, "repeats": 1, "inner_folds": 2}
    config["split"] |= {key: fewest[key] for key in fewest if key in config["split"]}
    config["evaluate"] = config.get("evaluate", {}) | {"bootstrap": 0, "importance": False}
    for model in config["models"].values():
        model |= {key: str(encoder) for key in ("text", "images") if "/" in model.get(key, "")}
    return config


def score(folder, metric="roc_auc"):
    return Study(folder).metrics("test")["ensemble"]["metrics"][metric]


def test_each_page_with_commands_is_followed():
    here = {"tutorial", "clinical", "survival", "text", "images", "networks", "time", "clusters"}
    elsewhere = {"published-models", "commands"}  # In workflow/test_published.py and test_docs.py.
    pages = {page.stem for page in (ROOT / "docs").glob("*.md") if blocks("sh", page)}
    assert pages == here | elsewhere
    assert len(blocks("sh", "docs/published-models.md")) == 1


@pytest.mark.slow
def test_the_tutorial_needs_only_an_empty_folder(tmp_path):
    assert "2 tries" in follow("tutorial", tmp_path)
    assert score(tmp_path) == pytest.approx(0.98, abs=0.01)
    assert (tmp_path / "results/test/report.docx").exists()
    assert len(pd.read_csv(tmp_path / "predictions.csv")[["probability", "decision"]]) == 569


@pytest.mark.slow
def test_the_clinical_recipe_ends_with_a_calculator(tmp_path):
    table = patients(113)
    cohort = {
        "gos6": table["grade"].map({"low": 5, "mid": 4, "high": 1}),
        "outcome": table["outcome"].map({"relapse": "Poor", "well": "Good"}),
        "gender": table["colour"].map({"red": "Male"}).fillna("Female"),
        "age": 50 + 10 * table["b"],
        "wfns": pd.qcut(table["a"], 5, labels=False) + 1,
    }
    pd.DataFrame(cohort).to_csv(tmp_path / "aSAH.csv", index=False)
    follow("clinical", tmp_path)
    assert (tmp_path / "model/calculator.html").exists()


def test_the_clinical_recipe_is_the_example_whose_figures_it_quotes():
    recipe = yaml.safe_load(blocks("yaml", "docs/clinical.md")[0])
    example = yaml.safe_load((ROOT / "examples/clinical/config.yaml").read_text())
    assert recipe == {key: example[key] for key in example.keys() - {"data"}}


@pytest.mark.slow
def test_the_survival_recipe(tmp_path):
    followed(patients())[[*COLUMNS, "years", "died"]].to_csv(tmp_path / "cohort.csv", index=False)
    follow("survival", tmp_path)
    assert score(tmp_path, "harrell_c") > 0.6


@pytest.mark.slow
def test_the_text_recipe(tmp_path):
    table = with_notes()[["id", "part", "note", "outcome"]]
    table.rename(columns={"outcome": "recommended"}).to_csv(tmp_path / "reviews.csv", index=False)
    save_text_encoder(tmp_path / "encoder")
    follow("text", tmp_path, encoder=tmp_path / "encoder")
    assert score(tmp_path) > 0.9
    assert (tmp_path / "results/validation/private-examples.html").exists()


@pytest.mark.slow
def test_the_images_recipe_and_the_network_that_reads_its_folder(tmp_path):
    write_scans(tmp_path / "photos/train", 60)
    write_scans(tmp_path / "photos/test", 20, start=60)
    write_scans(tmp_path / "new_photos", 4, start=80)
    follow("images", folder := tmp_path / "study", encoder=save_image_encoder(tmp_path / "encoder"))
    assert score(folder) > 0.9
    assert len(pd.read_csv(folder / "predictions.csv")) == 4

    (code,) = blocks("python", "docs/networks.md", having="# cnn.py")
    (config,) = blocks("yaml", "docs/networks.md", having="cnn.py")
    (folder / "cnn.py").write_text(code)
    study = Study(folder)
    study.save_config(study.config | yaml.safe_load(config) | {"train": {"max_epochs": 2}})
    shell("snakemake --cores 2", folder)
    assert "cnn" in study.metrics("validation")["models"]


@pytest.mark.slow
def test_the_recipe_for_your_own_network(tmp_path):
    patients()[["id", "a", "b", "outcome"]].to_csv(tmp_path / "data.csv", index=False)
    follow("networks", tmp_path)
    (tmp_path / "load.py").write_text(*blocks("python", "docs/networks.md", having="best.pt"))
    shell("python load.py && heldout export --model mine --output model", tmp_path)
    assert Study(tmp_path).metrics("test")["models"]["mine"]["mean"]["roc_auc"] > 0.75


@pytest.mark.slow
def test_the_recipe_for_later_data(tmp_path):
    table = patients(400)
    signed = pd.date_range("2020-01-01", periods=len(table), freq="4D")
    loans = table[["id", "a", "b"]].assign(signed=signed, default=table["outcome"] == "relapse")
    loans.to_csv(tmp_path / "loans.csv", index=False)
    follow("time", tmp_path)
    assert Study(tmp_path).config["split"]["gap"] == "90 days"
    assert (tmp_path / "results/test/report.html").exists()


def test_the_cluster_recipe_plans_its_jobs(tmp_path):
    """tests/cluster runs the same commands on a real Slurm."""
    patients()[[*COLUMNS, "outcome"]].to_csv(tmp_path / "data.csv", index=False)
    shell("heldout init data.csv --target outcome", tmp_path)
    for command in "".join(blocks("sh", "docs/clusters.md")).replace("\\\n", "").splitlines():
        assert "dry-run" in shell(f"{command} -n", tmp_path)
