"""Time-to-event studies, from `heldout init` to `predict` and `verify`."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sksurv.metrics import concordance_index_censored

import heldout
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import task_for
from heldout.errors import HeldoutError
from heldout.storage.files import sha256
from heldout.study.verify import verify
from tests.support.studies import ROOT, SURVIVAL, Study, followed, patients

TABLE = followed(patients(300))
DATA = SURVIVAL | {"positive": None}


def harrell(predictions, table=TABLE):
    rows = predictions.merge(table, left_on="sample_id", right_on="id")
    return concordance_index_censored(rows["died"] == 1, rows["years"], rows["risk_score"])[0]


def test_a_study_scores_predicts_and_verifies(tmp_path):
    models = {"line": None, "cox": {"kind": "glm", "penalty": "none"}}
    study = Study.create(tmp_path, TABLE, data=DATA, models=models)
    study.run("final")
    stored = study.table("split-0/test/ensemble.parquet")
    assert list(stored) == ["sample_id", "risk", "risk_score"]
    assert study.metrics("test")["ensemble"]["metrics"]["harrell_c"] == pytest.approx(
        harrell(stored)
    )
    study.write("new.csv", TABLE.drop(columns=["years", "died"]))
    assert study.predict("new.csv").loc[stored["sample_id"], "risk"].tolist() == pytest.approx(
        stored["risk"].tolist()
    )
    assert study.command("verify").status == 0
    figures = {path.stem for path in (study / "results/test/figures").glob("*.svg")}
    assert figures >= {
        "kaplan_meier",
        "reliability",
        "net_benefit",
        "auc_over_time",
        "brier_over_time",
        "follow_up",
        "ratios-cox",
    }


@pytest.mark.slow
def test_verify_tells_a_corrected_definition_from_an_edit(tmp_path):
    study = Study.create(tmp_path, TABLE, data=DATA, models={"line": None, "cox": {"kind": "glm"}})
    study.run()
    path = study / "results/split-0/validation/metrics.json"

    def verified(metric, is_earlier):
        was, content = sha256(path), json.loads(path.read_text())
        content["ensemble"]["metrics"][metric] = 0.999
        if is_earlier:
            content["format"] = 1
        path.write_text(json.dumps(content))
        for receipt in (study / "results/receipts").rglob("*.json"):
            receipt.write_text(receipt.read_text().replace(was, sha256(path)))
        return verify(study.folder)

    assert verified("brier_score", is_earlier=False).problems
    outcome = verified("brier_score", is_earlier=True)
    assert not outcome.problems
    assert "definitions have been corrected" in str(outcome)
    assert verified("harrell_c", is_earlier=True).problems


def test_init_asks_about_a_table_that_looks_censored(tmp_path):
    TABLE[["a", "years", "died"]].to_csv(tmp_path / "t.csv", index=False)
    run = Study(tmp_path).command("init", "t.csv", "--target", "died")
    assert "Start again with --target 'years' --event 'died'" in run.words


@pytest.mark.slow
def test_every_part_works_with_censored_times(tmp_path):
    """Its own risk_score ranks another tool's predictions, whatever its risks say."""
    models = {
        "boost": {"kind": "lightgbm", "search": 2, "rounds": 50},
        "forest": {"kind": "forest", "trees": 20, "leaf_size": 10},
        "marker": {"kind": "column", "column": "a"},
        "other": {
            "kind": "predictions",
            "validation": "validation.csv",
            "test": "test.csv",
            "ensemble": False,
        },
    }
    study = Study.create(
        tmp_path,
        TABLE,
        data=DATA,
        models=models,
        split={"method": "column", "column": "part", "inner_folds": 2},
        select={"weights": "stacked", "calibration": "platt"},
        evaluate={"slices": ["site"], "importance": True, "reference": "marker"},
    )
    other = TABLE.assign(sample_id=TABLE["id"], risk=0.4, risk_score=TABLE["cost"])
    for name, rows in other.groupby(other["part"] == "test"):
        study.write(
            "test.csv" if name else "validation.csv", rows[["sample_id", "risk", "risk_score"]]
        )
    study.run("final")

    metrics, tested = study.metrics("test"), other.query("part == 'test'")
    for model, column in (("other", "cost"), ("marker", "a")):
        expected = harrell(tested.assign(risk_score=tested[column])[["sample_id", "risk_score"]])
        assert metrics["models"][model]["ensemble"]["metrics"]["harrell_c"] == pytest.approx(
            expected
        )
    assert metrics["ensemble"]["intervals"]["harrell_c"][0] > 0.6
    assert all(found["p_value"] is not None for found in metrics["comparisons"])
    assert (
        sum(its["confusion"]["events"] for its in metrics["slices"]["site"].values())
        == tested["died"].sum()
    )
    importance = pd.read_csv(study / "results/test/importance.csv").query("model == 'ensemble'")
    assert importance["column"].tolist() == ["a", "b", "colour"]
    assert study.command("verify").status == 0

    assert "have been used 2 times" in study.set(data={"horizon": 3}).run("final").words


@pytest.mark.slow
@pytest.mark.parametrize(
    "split",
    [{"method": "leave_out", "column": "site"}, {"method": "time", "column": "day", "folds": 2}],
)
def test_sites_and_periods_can_be_held_out(split, tmp_path):
    table = TABLE.assign(day=np.arange(len(TABLE)))
    study = Study.create(tmp_path, table, data=DATA, split=split, models={"line": {"kind": "glm"}})
    study.run("final")
    by_split = study.table("test/out_of_fold.parquet").groupby("split").apply(harrell)
    metrics = study.json("test/metrics.json")
    found = metrics["ensemble"]["metrics"]["harrell_c"]
    if split["method"] == "time":
        assert found == pytest.approx(by_split.mean())
    else:
        sites = [its["metrics"]["harrell_c"] for its in metrics["sites"]["site"]["scores"].values()]
        assert sites == pytest.approx(by_split.tolist())
        assert min(sites) < found < max(sites)


@pytest.mark.slow
def test_the_example_reproduces_the_published_validation(real_data, tmp_path):
    shutil.copy(ROOT / "examples/survival/config.yaml", tmp_path)
    for name in ("rotterdam.csv", "gbsg.csv"):
        shutil.copy(real_data / name, tmp_path)
    study = Study(tmp_path).set(evaluate={"bootstrap": 200})
    study.run("final")
    coefficients = pd.read_csv(study / "results/coefficients.csv", index_col="term")["estimate"]
    assert coefficients[1:].to_dict() == pytest.approx(
        {
            "size=20-50": 0.34184,
            "size=>50": 0.57355,
            "nodes_capped": 0.30397,
            "nodes_spline": -0.81117,
            "grade3": 0.36171,
        },
        abs=1e-4,
    )
    expected = {"harrell_c": 0.65240, "uno_c": 0.63534, "roc_auc": 0.67743, "brier_score": 0.22486}
    expected |= {"observed_expected": 1.01756, "calibration_slope": 1.05620}
    metrics = study.json("external/gbsg/metrics.json")["ensemble"]["metrics"]
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=5e-4)


@pytest.mark.slow
def test_the_example_of_competing_risks_reproduces_the_published_validation(real_data, tmp_path):
    shutil.copy(ROOT / "examples/competing_risks/config.yaml", tmp_path)
    for name in ("breast_development.csv", "breast_validation.csv"):
        shutil.copy(real_data / name, tmp_path)
    study = Study(tmp_path).set(evaluate={"bootstrap": 50})
    study.run("final")
    coefficients = pd.read_csv(study / "results/coefficients.csv").query("term != '(intercept)'")
    assert coefficients["estimate"].tolist() == pytest.approx(
        [0.01527, 0.64323, 0.50899, 0.25093, 0.11176, 0.23959, 0.18596, 0.23604], abs=1e-5
    )
    metrics = study.json("external/validation/metrics.json")["ensemble"]["metrics"]
    computed = {"roc_auc": 0.7149, "brier_score": 0.0873, "ipa": 0.057, "observed_expected": 0.8064}
    assert {name: metrics[name] for name in computed} == pytest.approx(computed, abs=2e-4)
    published = {"uno_c": 0.71, "calibration_intercept": -0.15, "calibration_slope": 1.22}
    assert {name: round(metrics[name], 2) for name in published} == published
    assert round(metrics["net_benefit"], 3) == 0.014


@pytest.mark.slow
def test_every_part_works_with_competing_risks_and_an_earlier_horizon_is_no_look(tmp_path):
    table = TABLE.assign(died=TABLE["died"] * (1 + (TABLE["b"] > TABLE["b"].quantile(0.7))))
    models = {
        "line": {"kind": "linear", "train": {"monitor": "harrell_c"}},
        "boost": {"kind": "lightgbm", "rounds": 30},
        "marker": {"kind": "column", "column": "a"},
    }
    study = Study.create(
        tmp_path,
        table,
        data=DATA | {"competing": [2]},
        models=models,
        split={"folds": 2},
        select={"weights": "stacked", "calibration": "platt"},
        evaluate={"slices": ["site"], "site": "site", "importance": True, "reference": "marker"},
    )
    study.run("final")
    before = study.json("test/metrics.json")
    study.set(data={"more_horizons": [2]}).run("final")
    metrics, stored = study.json("test/metrics.json"), study.table("test/out_of_fold.parquet")
    assert len(study.looks()) == len(heldout.open(tmp_path).tries()) == 1
    assert metrics["ensemble"] == before["ensemble"]

    def auc(rows):
        outcome, task = Outcome(rows["years"], rows["died"]), task_for("competing_risks", horizon=2)
        scorer = task.scorer(outcome, Predictions(task, rows[["risk_2"]].to_numpy()), None)
        return scorer.measure(np.ones((1, len(rows))), ["roc_auc"]).metrics["roc_auc"][0]

    by_split = stored.merge(table, left_on="sample_id", right_on="id").groupby("split").apply(auc)
    earlier = metrics["horizons"]["2"]
    assert earlier["ensemble"]["metrics"]["roc_auc"] == pytest.approx(by_split.mean())
    assert list(earlier["models"]) == ["boost", "line"]
    assert (stored["risk_2"] <= stored["risk"]).all()
    study.write("new.csv", table.drop(columns=["years", "died"]))
    assert {"risk", "risk_2"} <= set(study.predict("new.csv"))
    assert study.command("verify").status == 0


@pytest.mark.parametrize(
    ("words", "flags", "expected"),
    [
        ((0, 1, 2), {}, ("1", ["2"])),
        ((0, 1, 2), {"positive": 2}, ("2", ["1"])),
        (("Censored", "relapse", "death"), {"positive": "Relapse"}, ("relapse", ["death"])),
        ((1, 2, 3), {"positive": 2, "competing": 3}, ("2", ["3"])),
    ],
)
def test_init_proposes_competing_risks(tmp_path, capsys, words, flags, expected):
    table = TABLE[["a", "years"]].assign(status=np.resize(words, len(TABLE)))
    heldout.create(tmp_path, table, "years", event="status", effort="quick", **flags)
    data = Study(tmp_path).config["data"]
    assert (data["positive"].lower(), data["competing"]) == expected
    assert ("Which code of 'status' is the event?" in capsys.readouterr().out) != (
        "competing" in flags
    )


def test_init_does_not_guess_which_code_is_censoring(tmp_path):
    table = TABLE[["a", "years"]].assign(status=np.resize([1, 2, 3], len(TABLE)))
    with pytest.raises(HeldoutError, match="which means censored"):
        heldout.create(tmp_path, table, "years", event="status")
