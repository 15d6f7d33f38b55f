"""The numbers of whole studies, against scikit-learn on the stored predictions."""

import hashlib

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from tests.support.studies import Study, patients


def with_labels(study, name, table=None):
    table = patients() if table is None else table
    return study.table(name).merge(table, left_on="sample_id", right_on="id", validate="1:1")


@pytest.mark.parametrize("partition", ["validation", "test"])
def test_the_ensemble_is_the_mean_of_its_members_and_scored_as_such(finished_once, partition):
    folder = f"split-0/{partition}"
    rows = with_labels(finished_once, f"{folder}/ensemble.parquet").set_index("id")
    members = [
        finished_once.table(f"{folder}/predictions/{model}/seed-0.parquet").set_index("sample_id")
        for model in ("line", "net")
    ]
    mean = (members[0]["probability"] + members[1]["probability"]) / 2
    np.testing.assert_allclose(rows["probability"], mean[rows.index], rtol=1e-12)

    stored, truth = finished_once.metrics(partition), rows["outcome"] == "relapse"
    scores = stored["ensemble"]["metrics"]
    assert scores["roc_auc"] == pytest.approx(reference.roc_auc_score(truth, mean[rows.index]))
    assert scores["log_loss"] == pytest.approx(reference.log_loss(truth, mean[rows.index]))
    assert scores["roc_auc"] > 0.8
    assert stored["baseline"]["metrics"]["roc_auc"] == 0.5
    assert stored["models"]["net"]["sd"]["roc_auc"] is None
    assert f"{scores['roc_auc']:.3f}" in (finished_once / "output.txt").read_text()


def test_a_score_leads_back_to_its_data(finished_once):
    inputs = finished_once.metrics("test")["provenance"]["inputs"]
    inputs |= finished_once.json("study.json")["data"]
    inputs |= finished_once.json("test/looks.json")["provenance"]["inputs"]
    assert {"table.csv", "results/samples.parquet", "results/test/opening.json"} <= inputs.keys()
    assert finished_once.json("test/opening.json")["look"] == finished_once.looks()[0]["look"]
    for name, recorded in inputs.items():
        assert hashlib.sha256((finished_once / name).read_bytes()).hexdigest() == recorded


def test_no_key_of_the_demo_leaks_into_another_study(developed_once):
    config = developed_once.json("study.json")["config"]
    assert list(config["models"]) == ["line", "net"]


def test_the_log_has_a_line_per_epoch(developed_once):
    run = developed_once.json("split-0/runs/net/seed-0/run.json")
    history = developed_once.table("split-0/runs/net/seed-0/history.parquet")
    log = (developed_once / "logs/train/split-0/net/seed-0.log").read_text()
    assert log.count("validation loss") == len(history) == run["stopped_epoch"]
    assert history["epoch"][history["validation_loss"].idxmin()] == run["best_epoch"]


@pytest.mark.slow
def test_the_order_of_rows_and_columns_changes_no_result(developed_once, tmp_path):
    table = patients().sample(frac=1, random_state=3)
    study = Study.create(
        tmp_path, table[table.columns[::-1]], models=developed_once.config["models"]
    )
    study.run()
    ours, theirs = (s.metrics("validation") | {"provenance": 0} for s in (study, developed_once))
    assert ours == theirs


@pytest.mark.slow
def test_multiclass_from_parquet(tmp_path):
    data = {"path": "t.parquet", "target": "grade", "task": "multiclass", "positive": None}
    study = Study.create(tmp_path, data=data, select={"calibration": "temperature"})
    patients().to_parquet(study / "t.parquet")
    study.run("final")
    rows = with_labels(study, "split-0/test/ensemble.parquet")
    probabilities = rows[["probability_high", "probability_low", "probability_mid"]]
    scores = study.metrics("test")["ensemble"]["metrics"]
    assert scores["log_loss"] == pytest.approx(reference.log_loss(rows["grade"], probabilities))
    assert scores["accuracy"] > 0.55


@pytest.mark.slow
def test_regression_over_time_is_in_the_targets_units_and_resampled_in_blocks(tmp_path):
    table = patients().assign(day=pd.date_range("2020-01-01", periods=240).strftime("%d %b %Y"))
    data = {"target": "cost", "task": "regression", "positive": None}
    study = Study.create(tmp_path, table, data=data, split={"method": "time", "column": "day"})
    run = study.run("final")
    rows = with_labels(study, "split-0/test/ensemble.parquet", table)
    stored = study.metrics("test")
    rmse = reference.root_mean_squared_error(rows["cost"], rows["prediction"])
    assert rows["id"].tolist() == table["id"][-36:].tolist()
    assert stored["ensemble"]["metrics"]["rmse"] == pytest.approx(rmse)
    assert 50 < rmse < 140
    assert stored["uncertainty"]["unit"] == "block"
    assert "fewer than 30" in run.words


@pytest.mark.slow
def test_folds_tile_the_data_are_averaged_and_are_one_look(tmp_path):
    later = patients(60, seed=9, prefix="x")
    study = Study.create(
        tmp_path,
        split={"folds": 2},
        select={"threshold": "f1"},
        data={"external": {"later": "later.csv"}},
    )
    study.write("later.csv", later)
    run = study.run("final")

    rows = with_labels(study, "test/out_of_fold.parquet")
    assert len(rows) == 240
    rows["truth"] = rows["outcome"] == "relapse"
    aucs = [reference.roc_auc_score(r["truth"], r["probability"]) for _, r in rows.groupby("split")]
    summary = pd.read_csv(study / "results/test/summary.csv").query("predictor == 'ensemble'")
    assert summary["split"].tolist() == ["0", "1", "mean", "sd"]
    assert summary["roc_auc"].tolist() == pytest.approx(
        [*aucs, np.mean(aucs), np.std(aucs, ddof=1)]
    )

    thresholds = rows["split"].map(lambda split: study.metrics("test", split)["threshold"])
    counts = reference.confusion_matrix(rows["truth"], rows["probability"] >= thresholds).ravel()
    pooled = study.json("test/summary.json")["pooled_confusion"]
    assert [pooled[cell] for cell in ("tn", "fp", "fn", "tp")] == counts.tolist()
    assert [look["external"] for look in study.looks()].count(None) == 1
    assert "are another's training rows" in run.words

    members = [
        study.table(f"external/later/predictions/split-{n}/line/seed-0.parquet") for n in "01"
    ]
    mean = (members[0]["probability"] + members[1]["probability"]) / 2
    np.testing.assert_allclose(study.table("external/later/ensemble.parquet")["probability"], mean)


@pytest.mark.slow
def test_leave_out_tests_on_each_site_in_turn(tmp_path):
    table = patients().replace({"site": {"west": "=north+1"}}).query("site != 'south'")
    study = Study.create(tmp_path, table, split={"method": "leave_out", "column": "site"})
    study.run("final")
    rows = with_labels(study, "test/out_of_fold.parquet", table)
    assert rows.groupby("split")["site"].unique().map(list).tolist() == [["=north+1"], ["north"]]
    summary = pd.read_csv(study / "results/test/summary.csv")
    assert set(summary["held_out"].dropna()) == {"'=north+1", "north"}
    sites = pd.read_csv(study / "results/test/sites.csv").query("metric == 'roc_auc'")
    own = summary.query("predictor == 'ensemble'").set_index("split")["roc_auc"]
    assert sites["value"].tolist() == pytest.approx(own[["0", "1"]].tolist())
    assert own["mean"] == pytest.approx(
        study.json("test/metrics.json")["sites"]["site"]["pooled"]["metrics"]["roc_auc"]
    )
    assert study.run("final").jobs == set()


def test_the_target_split_shows_types_and_warnings_and_trains_nothing(tmp_path):
    table = patients().assign(hint=lambda rows: rows["outcome"] == "well")
    run = Study.create(tmp_path, table, data={"features": ["a", "hint"]}).run("split")
    assert run.stages == {"read", "record_study", "make_split", "review_audits"}
    assert "'hint' alone predicts the target" in run.words
    assert "1 numeric: 'a'" in run.words
