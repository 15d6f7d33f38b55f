"""The study of docs/evidence.md: its configs, its ledgers and the command that reruns it."""

import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error

from examples.study.run import at_random, config_of, run, table_of
from examples.study.studies import STUDIES
from heldout.config.file import load_config
from heldout.study.ledger import read_ledger
from tests.support.studies import ROOT, Study

each_study = pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.name)


@each_study
def test_no_setting_is_tuned_to_a_data_set(study):
    def settings(config):
        trees = config["models"]["trees"] | {"estimator": None}
        rest = config.get("train"), config["seeds"], config["select"]["weights"]
        return config["models"] | {"trees": trees}, rest

    assert load_config(config_of(study)).seeds == [0, 1, 2, 3, 4]
    assert settings(config_of(study)) == settings(config_of(STUDIES[0]))


@each_study
def test_each_test_set_was_opened_once(study):
    assert len(read_ledger(study.folder / "test-ledger.jsonl")) == 1


def test_the_careless_split_gains_no_feature():
    careless = at_random(config_of(STUDIES[2]))
    assert careless["data"]["exclude"] == ["motor_UPDRS", "subject#"]
    assert careless["split"].pop("ungrouped") == ["subject#"]
    assert careless["split"] == {"duplicates": "independent", "validation": 0.15, "test": 0.15}


def test_another_copy_of_the_data_is_refused_unless_it_is_asked_for(tmp_path):
    with pytest.raises(SystemExit, match=r"There is no file .*adult\.csv\.gz"):
        table_of(STUDIES[0], tmp_path, any_copy=False)
    (tmp_path / "adult.csv.gz").write_text("other")
    with pytest.raises(SystemExit, match="not the copy that the study used"):
        table_of(STUDIES[0], tmp_path, any_copy=False)
    assert table_of(STUDIES[0], tmp_path, any_copy=True) == tmp_path / "adult.csv.gz"


def test_a_users_file_is_not_replaced_by_the_link_to_the_data(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/esol.csv").write_text("theirs")
    (tmp_path / "esol.csv").write_text("mine")
    with pytest.raises(SystemExit, match="is in the way"):
        run(tmp_path, tmp_path / "data/esol.csv", cores=1)
    assert (tmp_path / "esol.csv").read_text() == "mine"


@pytest.mark.slow
def test_one_command_fills_the_page_from_the_results(tmp_path, real_data):
    """On one data set, with two small models."""
    copy = tmp_path / "examples/study"
    ignored = shutil.ignore_patterns("results", "careless", ".snakemake", "*.jsonl", "*.csv*")
    shutil.copytree(ROOT / "examples/study", copy, ignore=ignored)
    with (copy / "studies.py").open("a") as file:
        file.write("STUDIES = STUDIES[2:3]\n")
    config = copy / "parkinsons/config.yaml"
    small = re.sub(r"  (mlp|tabm): .*\n|, 2, 3, 4", "", config.read_text())
    config.write_text(small.replace("400", "40") + "train: {max_epochs: 3}\n")
    (tmp_path / "docs/images").mkdir(parents=True)
    page, names = tmp_path / "docs/evidence.md", ("averaging", "selected", "models", "careless")
    page.write_text("".join(f"Prose.\n<!-- {name} -->\nstale\n<!-- end -->\n" for name in names))

    subprocess.run(
        [sys.executable, "-m", "examples.study.run", real_data], cwd=tmp_path, check=True
    )

    def scored(folder):
        study = Study(copy / folder)
        rows = pd.merge(
            study.table("split-0/test/ensemble.parquet"), study.table("samples.parquet")
        )
        return rows["total_UPDRS"], rows["prediction"]

    text = page.read_text()
    assert (text.count("Prose."), text.count("stale")) == (4, 0)
    proper, careless = re.findall(r"Parkinson's, RMSE \| ([\d.]+) \| ([\d.]+)", text)[-1]
    for shown, folder in ((proper, "parkinsons"), (careless, "careless/parkinsons")):
        assert float(shown) == pytest.approx(root_mean_squared_error(*scored(folder)), abs=0.005)
    trees = Study(copy / "parkinsons").metrics("test")["models"]["trees"]["ensemble"]["metrics"]
    assert f"| {trees['rmse']:.2f} (" in text
    assert (tmp_path / "docs/images/careless.png").read_bytes().startswith(b"\x89PNG")

    page.write_text(damaged := text.replace("<!-- end -->", "", 1))
    code = f"from examples.study.tables import *; write_tables(Path('{page}'))"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert b"needs the marks <!-- averaging -->" in done.stderr
    assert page.read_text() == damaged
