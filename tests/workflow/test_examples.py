"""Each example at a small size, and `heldout predict` with a model that has a dataset."""

import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from tests.support.studies import ROOT, Study

pytestmark = pytest.mark.slow

downloads = pytest.mark.skipif(
    not os.environ.get("HELDOUT_DOWNLOADS"), reason="HELDOUT_DOWNLOADS is not set"
)


@pytest.mark.parametrize(
    ("name", "epochs", "accuracy"),
    [("images", 6, 0.93), ("training", 15, 0.93), pytest.param("text", 1, 0.8, marks=downloads)],
)
def test_the_example_learns_and_predicts_new_rows_alike(tmp_path, name, epochs, accuracy):
    for file in (ROOT / "examples" / name).glob("*.*[yl]"):
        shutil.copy(file, tmp_path)
    subprocess.run([sys.executable, "make_table.py"], cwd=tmp_path, check=True)
    study = Study(tmp_path).set(seeds=[0], train={"max_epochs": epochs}, evaluate={"bootstrap": 0})
    assert "Warning" not in study.run("final").output
    assert study.metrics("test")["ensemble"]["metrics"]["accuracy"] > accuracy

    final = study.table("split-0/test/ensemble.parquet").set_index("sample_id").filter(like="prob")
    again = study.predict("table.csv").loc[final.index, final.columns]
    pd.testing.assert_frame_equal(again, final, rtol=0, atol=1e-6)


def test_the_clinical_example_gives_the_manuals_figures(real_data, tmp_path):
    for file in (ROOT / "examples/clinical/config.yaml", real_data / "aSAH.csv"):
        shutil.copy(file, tmp_path)
    study = Study(tmp_path)
    study.run("final")
    manual, page = (
        (ROOT / "docs/clinical.md").read_text(),
        study / "results/test/report.html",
    )
    for figure in ("0.851", "0.741 to 0.919", "-0.053 to 0.106", "0.236", "386", "43%"):
        assert figure in manual
        assert figure in page.read_text()
