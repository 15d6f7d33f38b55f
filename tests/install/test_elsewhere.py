"""Installs far from the checkout. `make test-install` runs these: they download packages."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version

import pandas as pd
import pytest

from tests.support.studies import ROOT, Study, patients

pytestmark = pytest.mark.skipif(
    "HELDOUT_INSTALL" not in os.environ, reason="run `make test-install`"
)


def run(*command, **options):
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """A new environment that has only torch, in the build that this one has."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder)
    run("make", "-C", ROOT, "cpu-torch", f"BIN={folder / 'bin'}")
    return folder / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_and_final_run_from_an_install(programs, zoo_once, tmp_path, source):
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path / "dist", ROOT)
        (package,) = (tmp_path / "dist").glob("*.whl")
    run(programs / "pip", "uninstall", "--yes", "heldout")
    run(programs / "pip", "install", package)

    patients()[["id", "a", "b", "part", "outcome"]].to_csv(tmp_path / "data.csv", index=False)
    there = {
        "cwd": tmp_path,
        "env": os.environ | {"PATH": f"{programs}:/usr/bin:/bin", "PYTHONPATH": ""},
    }
    run(programs / "heldout", "init", "data.csv", "--target", "outcome", **there)
    assert "the first evaluation on these test rows" in run(
        programs / "snakemake", "--cores", "2", "final", **there
    )
    assert Study(tmp_path).metrics("test")["ensemble"]["metrics"]["roc_auc"] > 0.75
    assert (tmp_path / "results/test/report.html").stat().st_size > 10_000
    assert "Verified" in run(programs / "heldout", "verify", **there)

    # A model that was exported here predicts the same there, once its study is gone.
    study = zoo_once.copy(tmp_path / "zoo")
    expected = study.predict("table.csv")
    assert study.command("export", "--output", tmp_path / "model").status == 0
    shutil.move(study / "table.csv", tmp_path / "new.csv")
    shutil.rmtree(study.folder)
    run(programs / "heldout", "predict", "new.csv", "--output=new.parquet", "-d", "model", **there)
    found = pd.read_parquet(tmp_path / "new.parquet").set_index("sample_id")
    pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-6)
    code = "import heldout; print(heldout.load_model('model').classes_, heldout.open('.'))"
    assert "['relapse' 'well'] Study in" in run(programs / "python", "-c", code, **there)


@pytest.mark.skipif(not shutil.which("conda"), reason="needs conda")
def test_the_demo_runs_in_the_conda_environment(tmp_path):
    shutil.copy(ROOT / "config.yaml", tmp_path)
    # Here every job starts afresh, so one split must do.
    study = Study(tmp_path).set(split={"folds": None, "refit": None, "inner_folds": 2})
    study.run("final", "--sdm=conda")
    assert study.metrics("test")["ensemble"]["metrics"]["roc_auc"] > 0.97
    (record,) = tmp_path.glob(".snakemake/conda/*/conda-meta/python-3*.json")
    used = study.json("split-0/runs/net/seed-0/fold-0/run.json")["provenance"]["versions"]
    assert record.name.startswith(f"python-{used['python']}-")
    assert used["heldout"] == version("heldout")

    # What counts is the version in the job's environment, and not the one beside Snakemake.
    assert study.json("receipts/read.json")["recipe"]["libraries"]["numpy"] == used["numpy"]
    (metadata,) = tmp_path.glob(".snakemake/conda/*/lib/python3.??/site-packages/numpy-*/METADATA")
    text = metadata.read_text().replace(f"\nVersion: {used['numpy']}", "\nVersion: 99")
    metadata.unlink()  # It is a link into conda's cache.
    metadata.write_text(text)
    assert "numpy is now 99" in study.run("--dry-run", "final", "--sdm=conda").output
