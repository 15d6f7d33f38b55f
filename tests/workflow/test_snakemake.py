"""heldout among Snakemake's other features."""

import os
import pty
import re
import subprocess
import sys
import termios
import tomllib

import pytest
import yaml

from tests.support.studies import ROOT, Study, patients

HOST = """
from heldout.workflow import SNAKEFILE

rule all:
    default_target: True
    input: "results/validation/summary.csv"

rule clean:
    input: "raw.csv"
    output: "table.csv"
    shell: "cp {input} {output}"

module heldout:
    snakefile: SNAKEFILE
    config: config

use rule * from heldout as heldout_*
"""


@pytest.mark.slow
def test_as_a_module_a_changed_table_reruns_the_study(tmp_path):
    model = {"kind": "sklearn", "estimator": "sklearn.linear_model.LogisticRegression"}
    study = Study.create(tmp_path / "host", models={"line": model})
    study.root = study.folder
    (study / "Snakefile").write_text(HOST)
    (study / "table.csv").rename(study / "raw.csv")
    assert "Validation: 36 rows" in study.run().output
    assert study.run().jobs == set()
    study.write("raw.csv", patients(300))
    assert "Validation: 45 rows" in study.run().output


@pytest.mark.slow
def test_as_a_module_the_table_may_be_temporary(tmp_path):
    study = Study.create(tmp_path / "host", evaluate={"bootstrap": 0})
    study.root = study.folder
    (study / "Snakefile").write_text(
        HOST.replace('output: "table.csv"', 'output: temp("table.csv")')
    )
    (study / "table.csv").rename(study / "raw.csv")
    assert "Test: 36 rows" in study.run("heldout_final").output
    assert not (study / "table.csv").exists()
    assert study.run("heldout_final").jobs == set()
    study.write("raw.csv", patients(300))
    assert "Validation: 45 rows" in study.run().output


@pytest.mark.parametrize("snakefile", ["Snakefile", "workflow/Snakefile"])
def test_the_linter_has_nothing_to_say(tmp_path, snakefile):
    command = [sys.executable, "-m", "snakemake", "--lint", "-s", ROOT / snakefile, "-d", tmp_path]
    command += ["--configfile", ROOT / "config.yaml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_run_says_little_more_than_a_line_per_job(developed_once):
    progress, _, closing = (developed_once / "output.txt").read_text().partition("Validation: ")
    assert re.search(r"^\[\d+/15\] Training net, seed 0, on split-0$", progress, re.MULTILINE)
    assert "2 numeric: 'a', 'b'" in progress
    assert not re.search("jobid|Building DAG|Select jobs|Finished job", progress)
    assert "report.html" in closing


def test_on_a_terminal_there_is_a_bar_instead(developed):
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    process = developed.set(select={"threshold": 0.4}).start(output=terminal)
    os.close(terminal)
    with os.fdopen(reader, "rb") as screen:
        shown = b""
        try:
            while part := screen.read1():
                shown += part
        except OSError:  # How Linux says that the other end has closed.
            pass
    assert process.wait() == 0
    assert re.search(r"\| \d/7 [\d:]+ Scoring validation rows", shown.decode())
    assert "[3/6]" not in shown.decode()


def test_the_conda_environment_has_the_packages_versions():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    wanted = {*project["dependencies"], *extras["chem"], *extras["encoders"]}
    wanted = {
        name for name in wanted if not name.startswith("snakemake")
    }  # It isn't on conda-forge.
    *packages, from_pip = yaml.safe_load((ROOT / "envs/heldout.yaml").read_text())["dependencies"]
    listed = {name.replace("pytorch", "torch").replace("-base", "") for name in packages}
    assert listed | set(from_pip["pip"]) == wanted | {"pip", "python" + project["requires-python"]}
