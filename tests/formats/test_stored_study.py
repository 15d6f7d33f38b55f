"""What a release stored opens in every later one. Add an archive per format, and never edit one."""

import tarfile
from pathlib import Path

import pandas as pd
import pytest

from heldout.files import FORMAT
from tests.support.studies import Study


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path):
    """A finished study of synthetic rows: each kind of model that trains, and a grid."""
    with tarfile.open(Path(__file__).with_name(f"study-{request.param}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return Study(tmp_path)


def test_it_verifies(stored):
    run = stored.command("verify")
    assert run.status == 0, run.output
    assert "recomputed 2 metrics files" in run.words


def test_it_predicts_what_it_stored(stored):
    was = stored.table("split-0/test/ensemble.parquet").set_index("sample_id")
    now = stored.predict("table.csv").loc[was.index, was.columns]
    pd.testing.assert_frame_equal(now, was, rtol=0, atol=1e-5)


@pytest.mark.slow
def test_running_it_again_is_the_same_look_at_the_same_rows(stored):
    ledger, assignment = stored.looks(), stored.table("split-0/assignment.parquet")
    stored.run("final")
    assert stored.looks() == ledger
    assert stored.metrics("test")["independent"] is True
    pd.testing.assert_frame_equal(stored.table("split-0/assignment.parquet"), assignment)
