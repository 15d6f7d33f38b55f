"""Contract 1 and 3: test rows decide nothing, and every look at them is on record."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

import heldout
from heldout.errors import HeldoutError
from tests.support.studies import Study, patients


def test_without_final_no_test_result_exists(developed_once):
    names = [
        str(path.relative_to(developed_once.folder)) for path in developed_once.folder.rglob("*")
    ]
    assert not [name for name in names if "test" in name and not name.startswith(".snakemake")]
    assert "The test set is sealed" in (developed_once / "output.txt").read_text()


def test_preprocessing_is_fitted_on_the_training_rows(developed_once):
    training = developed_once.table("split-0/assignment.parquet").query("partition == 'train'")
    values = patients().set_index("id").loc[training["sample_id"], "a"]
    fitted = developed_once.json("split-0/runs/line/seed-0/preprocessing.json")["features"]["a"][
        "scaling"
    ]
    assert fitted == pytest.approx({"center": values.mean(), "scale": values.std(ddof=0)})


def test_other_test_rows_change_no_weight_prediction_or_choice(tmp_path):
    table = patients()
    other, is_test = table.copy(), table["part"] == "test"
    random = np.random.default_rng(1)
    other.loc[is_test, "outcome"] = random.permutation(table.loc[is_test, "outcome"].to_numpy())
    other.loc[is_test, ["a", "b"]] = random.normal(50, 9, (is_test.sum(), 2))
    other.loc[is_test, "colour"] = "red"
    changes = {
        "split": {"method": "column", "column": "part"},
        "models": {"line": {"kind": "mlp", "hidden": [8]}},
        "select": {"threshold": "youden", "calibration": "platt"},
    }
    one, two = (Study.create(tmp_path / n, t, **changes) for n, t in (("1", table), ("2", other)))
    closing = [re.search(r"Validation: .*optimistic", s.run().output, re.S)[0] for s in (one, two)]

    assert closing[0] == closing[1]
    first, second = (
        torch.load(s / "results/split-0/runs/line/seed-0/best.pt")["state_dict"] for s in (one, two)
    )
    assert all(torch.equal(first[name], second[name]) for name in first)
    ensemble = "split-0/validation/ensemble.parquet"
    pd.testing.assert_frame_equal(one.table(ensemble), two.table(ensemble), check_exact=True)
    for name in ("split-0/selection.json", "split-0/preprocessing.json"):
        assert one.json(name) | {"provenance": None} == two.json(name) | {"provenance": None}


def test_the_first_look_is_on_record_and_independent(finished_once):
    (look,) = finished_once.looks()
    assignment = finished_once.table("split-0/assignment.parquet")
    assert look["rows"] == (assignment["partition"] == "test").sum()
    assert look["choices"]["frozen"][0]["threshold"] == 0.5
    metrics = finished_once.metrics("test")
    assert (metrics["looks"], metrics["independent"]) == (1, True)
    assert "looks" not in finished_once.metrics("validation")


def test_the_ledger_names_no_row_and_git_ignores_what_could(finished):
    subprocess.run(["git", "init", "-q"], cwd=finished.folder, check=True)
    added = subprocess.check_output(["git", "add", "-n", "."], cwd=finished.folder, text=True)
    assert list(finished.folder.glob(".heldout/*.parquet"))
    assert "test-ledger.jsonl" in added
    assert ".heldout" not in added
    ledger = (finished / "test-ledger.jsonl").read_text()
    assert not [name for name in patients()["id"] if name in ledger]
    assert len(re.findall("[0-9a-f]{64}", ledger)) == 3  # The look, all its rows, its result.


@pytest.mark.slow
def test_other_ids_and_features_do_not_make_spent_rows_new(finished):
    spent = set(finished.table("split-0/test/ensemble.parquet")["sample_id"])
    table = patients().rename(columns={"outcome": "relapsed"})
    finished.write("table.csv", table.assign(id=table["id"] + "/2027", a=table["a"] * 2 + 1))
    (finished / "test-ledger.jsonl").unlink()
    finished.set(data={"target": "relapsed"}, models={"net": None, "line": {"kind": "glm"}})
    run = finished.run("final")
    assert spent & set(finished.table("split-0/test/ensemble.parquet")["sample_id"].str[:5])
    assert "have been used 2 times" in run.words
    assert len(finished.looks()) == 2


@pytest.mark.slow
def test_a_new_cohort_in_the_tables_place_is_a_first_evaluation(finished):
    finished.write("table.csv", patients(seed=5, prefix="x"))
    shutil.rmtree(finished / ".heldout")  # As a study of an earlier release lacks it.
    assert "the first evaluation on these test rows" in finished.run("final").words


@pytest.mark.slow
def test_an_external_set_of_spent_test_rows_is_no_first_evaluation(finished):
    table = patients()
    is_spent = table["id"].isin(finished.table("split-0/test/ensemble.parquet")["sample_id"])
    finished.write("table.csv", table[~is_spent])
    finished.write("later.csv", table[is_spent].assign(id=range(is_spent.sum()))[3:])
    shutil.rmtree(finished / "results")
    finished.set(data={"external": {"later": "later.csv"}}).run("final")
    assert finished.json("external/later/metrics.json")["looks"] == 2


def test_the_ledger_is_written_before_any_test_prediction(developed):
    run = developed.run("final", "--until", "open_test")
    assert run.jobs == {"open_test/test"}
    assert len(developed.looks()) == 1


def test_asking_for_one_test_prediction_is_a_look(developed):
    run = developed.run("results/split-0/test/predictions/line/seed-0.parquet")
    assert run.stages == {"open_test", "predict"}
    assert len(developed.looks()) == 1


def test_a_slice_and_more_resamples_are_the_same_look(finished):
    run = finished.set(evaluate={"slices": ["site"], "bootstrap": 80}).run("final")
    assert run.stages == {"record_study", "build_metrics", "report"}
    assert len(finished.looks()) == 1
    assert finished.metrics("test")["independent"] is True


@pytest.mark.slow
def test_deleting_the_results_is_the_same_look_with_the_same_scores(finished):
    before = finished.metrics("test")
    shutil.rmtree(finished / "results")
    finished.run("final")
    assert len(finished.looks()) == 1
    assert finished.metrics("test") | {"provenance": None} == before | {"provenance": None}


@pytest.mark.slow
def test_another_threshold_is_a_new_look_and_going_back_does_not_undo_it(finished):
    run = finished.set(select={"threshold": 0.3}).run("final")
    assert "train" not in run.stages
    assert "have been used 2 times" in run.words
    assert "have been used 2 times" in (finished / "results/test/summary.txt").read_text()
    assert "There were 2 tries." in run.words

    run = finished.set(select={"threshold": 0.5}).run("final")
    metrics = finished.metrics("test")
    assert (metrics["threshold"], metrics["looks"], metrics["independent"]) == (0.5, 2, False)
    assert "have been used 2 times" in run.words


@pytest.mark.parametrize(
    "change",
    [{"models": {"net": None}}, {"seeds": [1]}, {"split": {"seed": 1}}],
    ids=["models", "seeds", "split seed"],
)
@pytest.mark.slow
def test_other_choices_on_overlapping_rows_are_a_new_look(finished, change):
    finished.set(**change).run("final")
    metrics = finished.metrics("test")
    assert (metrics["looks"], metrics["independent"]) == (2, False)


def test_a_plain_run_moves_a_stale_test_report_away(finished):
    def files_in(folder):
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

    (finished / "results/test/report.docx").write_text("With a co-author's notes.")
    before = files_in(finished / "results/test")
    assert "moved" not in finished.run().words
    assert files_in(finished / "results/test") == before

    run = finished.set(select={"threshold": 0.3}).run()
    assert "The test results on disk are stale" in run.words
    assert "Test: " not in run.output
    assert len(finished.looks()) == 1
    left = files_in(finished / "results/test")
    assert {path.suffix for path in left} == {".json"}
    assert not (finished / "results/test/summary.json").exists()
    (moved,) = finished.folder.glob("results/superseded/*/test")
    assert left | files_in(moved) == before
    with pytest.raises(HeldoutError, match="The test results are stale"):
        heldout.open(finished.folder).scores("test")


def test_a_plain_run_restores_a_deleted_ledger(finished):
    before = finished.looks()
    (finished / "test-ledger.jsonl").unlink()
    assert "are up to date" in finished.run().words
    assert finished.looks() == before


def test_snakemakes_clean_up_leaves_the_ledger(finished):
    finished.run("final", "--delete-all-output")
    assert not (finished / "results/split-0/test/metrics.json").exists()
    assert len(finished.looks()) == 1


@pytest.mark.slow
def test_an_external_set_replaces_a_spent_test_set_and_trains_nothing(finished):
    later = patients(90, seed=5, prefix="x").sample(frac=1, random_state=0)
    finished.write("later.csv", later[later.columns[::-1]])
    finished.set(
        data={"external": {"later": "later.csv"}},
        select={"threshold": 0.4},
        evaluate={"slices": ["site"]},
    )
    run = finished.run("final")

    assert not run.stages & {"read", "make_split", "prepare", "train"}
    assert finished.metrics("test")["independent"] is False
    metrics = finished.json("external/later/metrics.json")
    assert (metrics["looks"], metrics["independent"], metrics["threshold"]) == (1, True, 0.4)
    joined = later.merge(
        finished.table("external/later/ensemble.parquet"), left_on="id", right_on="sample_id"
    )
    auc = roc_auc_score(joined["outcome"] == "relapse", joined["probability"])
    assert metrics["ensemble"]["metrics"]["roc_auc"] == pytest.approx(auc, abs=1e-9)
    low, high = metrics["ensemble"]["intervals"]["roc_auc"]
    assert 0.6 < low < auc < high
    assert sum(part["samples"] for part in metrics["slices"]["site"].values()) == 90
    assert "External set later: 90 rows" in run.output

    run = finished.set(data={"external": None}).run("final")
    assert "stale" not in run.words
    assert "Test: " in run.output
    assert not (finished / "results/external/later/report.html").exists()
    assert list(finished.folder.glob("results/superseded/*/external/later/report.html"))


@pytest.mark.slow
def test_an_external_set_that_shares_ids_is_never_opened(finished):
    finished.write("later.csv", patients(50, seed=5))
    run = finished.set(data={"external": {"later": "later.csv"}}).fail("final")
    assert "It shares 50 IDs" in run.words
    assert len(finished.looks()) == 1
