"""What a release stored opens in every later one. Add an archive per format, and never edit one."""

import tarfile
from pathlib import Path

import pandas as pd
import pytest

from heldout.storage.files import FORMAT
from tests.support.studies import Study


def unpacked(name, folder):
    with tarfile.open(Path(__file__).with_name(f"study-{name}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return Study(folder)


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path):
    """A finished study of synthetic rows: each kind of model that trains, and a grid."""
    return unpacked(request.param, tmp_path)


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
    was = stored.table("split-0/test/ensemble.parquet")
    members = [f"split-0/test/predictions/{n}/seed-0.parquet" for n in ("line", "mine", "logistic")]
    before = list(map(stored.table, members))
    stored.run("final")
    for name, predictions in zip(members, before, strict=True):
        pd.testing.assert_frame_equal(stored.table(name), predictions, rtol=0, atol=1e-5)
    # The other models embed a date, whose edges are now periods. That is another result.
    now = stored.table("split-0/test/ensemble.parquet")
    first, *others = stored.looks()
    assert first | ledger[0] == first
    assert {line["look"] for line in others} <= {first["look"]}
    assert stored.looks() == ledger or not now.equals(was)
    assert stored.metrics("test")["independent"] is True
    pd.testing.assert_frame_equal(stored.table("split-0/assignment.parquet"), assignment)
    assert stored.command("verify").status == 0


@pytest.fixture(params=["1-nested", "1-survival"])
def exported(request, tmp_path):
    """A finished study with dates, blanks and rare levels, and its export in `model`.

    predicted.parquet is what the release that stored them predicted for new_rows.csv.
    """
    return unpacked(request.param, tmp_path)


@pytest.mark.parametrize("folder", [".", "model"])
def test_a_study_and_its_export_predict_new_rows_as_they_did(exported, folder):
    run = exported.command("predict", "new_rows.csv", "--output", "new.parquet", "-d", folder)
    assert run.status == 0, run.output
    now, was = (pd.read_parquet(exported / f"{name}.parquet") for name in ("new", "predicted"))
    pd.testing.assert_frame_equal(now, was, rtol=0, atol=1e-6)


def test_a_study_with_an_export_verifies(exported):
    run = exported.command("verify")
    assert run.status == 0, run.output


@pytest.mark.slow
def test_running_a_study_with_an_export_again_adds_no_look(exported):
    before = {line["look"] for line in exported.looks()}
    exported.run("final")
    assert {line["look"] for line in exported.looks()} == before
    assert exported.command("verify").status == 0


@pytest.fixture
def with_a_module(tmp_path):
    """A finished study of the first release, whose model imports a module that it doesn't watch."""
    return unpacked("1-imports", tmp_path)


@pytest.mark.slow
def test_an_imported_module_adds_no_look_until_it_is_edited(with_a_module):
    (before,) = with_a_module.looks()
    assert "the first evaluation on these test rows" in with_a_module.run("final").words
    (after,) = with_a_module.looks()
    assert after | before == after

    (with_a_module / "strength.py").write_text("C = 0.001\n")
    assert "have been used 2 times" in with_a_module.run("final").words


@pytest.mark.slow
def test_another_result_than_the_stored_one_is_noticed(with_a_module):
    run = with_a_module.run("final", env={"LUCK": "1"})
    assert "scored again with another result" in run.words
    assert with_a_module.metrics("test")["looks"] == 1
