"""Every kind of model in one study."""

import os

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.support.studies import Study, patients
from tests.support.zoo import MODELS, others_predictions

WINNER, LOSER = "line/train.lr=0.02", "line/train.lr=1e-05"
NET_WITH_HELPER = """
from torch import nn
from shapes import WIDTH

def build(spec):
    return nn.Sequential(nn.Linear(spec.n_features, WIDTH), nn.Linear(WIDTH, 1))
"""
OWN_ESTIMATOR = """
from sklearn.linear_model import LogisticRegression

class Ours(LogisticRegression):
    pass
"""


def with_on_path(folder):
    return {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}


def trained(run):
    return {job.removeprefix("train/split-0/") for job in run.jobs if job.startswith("train/")}


def test_every_kind_learns(zoo_once):
    models = zoo_once.metrics("test")["models"]
    assert models.keys() == MODELS.keys()
    assert all(model["ensemble"]["metrics"]["roc_auc"] > 0.7 for model in models.values())
    assert "building 6" in (zoo_once / "logs/train/split-0/mine/seed-0.log").read_text()
    assert zoo_once.command("verify").status == 0


def test_another_tools_file_is_joined_by_id(zoo_once):
    rows = others_predictions("test").merge(patients(), left_on="key", right_on="id")
    other = zoo_once.metrics("test")["models"]["other"]
    auc = roc_auc_score(rows["outcome"] == "relapse", rows["risk"])
    assert other["members"]["seed-0"]["metrics"]["roc_auc"] == pytest.approx(auc)
    assert other["sd"]["roc_auc"] is None


def test_only_the_winner_of_a_grid_goes_on(zoo_once):
    grid = zoo_once.json("split-0/selection.json")["grids"]["line"]
    assert grid["winner"] == WINNER
    assert grid["candidates"][WINNER]["mean"] > grid["candidates"][LOSER]["mean"]
    model, winner = (
        zoo_once.table(f"split-0/validation/predictions/{name}/seed-0.parquet")
        for name in ("line", WINNER)
    )
    pd.testing.assert_frame_equal(model, winner)
    tested = zoo_once / "results/split-0/test/predictions/line"
    assert [path.name for path in tested.iterdir()] == ["seed-0.parquet"]
    run = zoo_once.fail("-n", f"results/split-0/test/predictions/{LOSER}/seed-0.parquet")
    assert "Only the best candidate is evaluated on test data" in run.words


def test_warnings_reach_the_closing_lines(zoo_once):
    words = " ".join((zoo_once / "output.txt").read_text().split())
    assert "Warning: Class weights in 'tabm'" in words


@pytest.mark.slow
def test_an_added_value_trains_only_its_candidate(zoo):
    zoo.set(models={"line": {"kind": "linear", "grid": {"train.lr": [0.02, "1e-2", 1e-5]}}})
    assert trained(zoo.run()) == {"line/train.lr=0.01/seed-0"}


@pytest.mark.parametrize("file", ["mine.py", "layers.py", "sizes.py"])
@pytest.mark.slow
def test_an_edit_to_a_models_code_retrains_it_alone(zoo, file):
    (zoo / file).write_text((zoo / file).read_text() + "\nEDITED = True\n")
    assert f"{file} has changed" in zoo.command("predict", "table.csv", "--output", "o.csv").output
    assert trained(zoo.run("final")) == {"mine/seed-0"}
    assert zoo.metrics("test")["looks"] == 2


@pytest.mark.slow
def test_code_outside_the_study_and_an_own_estimator_class_count_too(tmp_path):
    lab = tmp_path / "lab"
    lab.mkdir()
    (lab / "shapes.py").write_text("WIDTH = 4\n")
    (lab / "ours.py").write_text(OWN_ESTIMATOR)
    models = {
        "line": {"kind": "torch", "build": "./net.py:build"},
        "ours": {"kind": "sklearn", "estimator": "ours.Ours"},
    }
    study, env = Study.create(tmp_path / "study", models=models), with_on_path(lab)
    (study / "net.py").write_text(NET_WITH_HELPER)
    assert "starts with './'" not in study.run("final", env=env).words
    assert list(study.looks()[0]["imported"]) == [str(lab / "ours.py"), str(lab / "shapes.py")]
    assert (
        str(lab / "ours.py") in study.json("receipts/predict/split-0/test/ours/seed-0.json")["read"]
    )
    for file, model in (("shapes.py", "line"), ("ours.py", "ours")):
        (lab / file).write_text((lab / file).read_text() + "\nEDITED = True\n")
        assert trained(study.run(env=env)) == {f"{model}/seed-0"}


@pytest.mark.slow
def test_the_stopping_rule_and_the_warnings_are_those_of_a_grids_winner(tmp_path):
    grid = {"train.patience": [7], "train.class_weight": ["none", {"relapse": 50, "well": 1}]}
    study = Study.create(
        tmp_path, models={"line": {"kind": "linear", "grid": grid}}, select={"metric": "log_loss"}
    )
    assert "Class weights" not in study.run().words
    assert study.metrics("validation")["models"]["line"]["stopping"]["patience"] == 7


@pytest.mark.slow
def test_an_exception_in_a_users_code_keeps_its_traceback(zoo):
    (zoo / "mine.py").write_text("def build(spec, depth):\n    open('absent.npy')\n")
    run = zoo.attempt()
    assert run.status != 0
    assert 'mine.py", line 2, in build' in run.output
    assert "FileNotFoundError" in run.output


@pytest.mark.slow
def test_other_test_predictions_are_a_new_look(zoo):
    zoo.write("other_test.csv", others_predictions("test").assign(risk=0.5))
    assert not trained(zoo.run("final"))
    assert zoo.metrics("test")["looks"] == 2


@pytest.mark.slow
def test_a_study_of_given_predictions_needs_no_features_or_training_rows(tmp_path):
    later = patients(30, seed=1, prefix="x")
    other = MODELS["other"] | {"external": {"later": "other_later.csv"}}
    study = Study.create(
        tmp_path,
        patients().query("part != 'train'")[["id", "outcome", "part"]],
        data={"features": None, "external": {"later": "later.csv"}},
        split={"method": "column", "column": "part"},
        models={"line": None, "other": other},
        seeds=[3, 4],
    )
    study.write("later.csv", later[["id", "outcome"]])
    study.write("other_later.csv", pd.DataFrame({"key": later["id"], "risk": 0.5}))
    study.write("other_test.csv", others_predictions("test"))
    study.write("other_validation.csv", others_predictions("validation")[1:])
    words = study.fail().words
    assert "other_validation.csv does not match the rows marked 'validation' in results/" in words

    study.write("other_validation.csv", others_predictions("validation"))
    assert not study.run("final").stages & {"prepare", "train"}
    assert study.metrics("test")["ensemble"]["metrics"]["roc_auc"] > 0.7
    assert study.json("external/later/metrics.json")["ensemble"]["metrics"]["roc_auc"] == 0.5
    study.set(seeds=[5]).run("final")
    assert study.metrics("test")["looks"] == 1
    assert "can't apply it" in study.command("predict", "table.csv", "--output", "o.csv").output


@pytest.mark.slow
def test_several_targets_with_blank_labels(tmp_path):
    table = patients()
    table["dear"] = (table["cost"] > 1100).astype(int).where(table.index % 3 > 0)
    table["ill"] = (table["outcome"] == "relapse").map({True: "yes", False: "no"})
    study = Study.create(
        tmp_path,
        table,
        data={"target": ["ill", "dear"], "positive": None},
        models={"trees": MODELS["trees"]},
        select={"threshold": "youden", "calibration": "platt"},
    )
    assert "mean over 2 targets" in study.run("final").words
    rows = study.predict("table.csv").join(table.set_index("id"))
    rows = rows.loc[study.table("split-0/test/ensemble.parquet")["sample_id"]]
    stored, dear = study.metrics("test"), rows.dropna(subset="dear")
    aucs = {
        "dear": roc_auc_score(dear["dear"], dear["probability_dear"]),
        "ill": roc_auc_score(rows["ill"] == "yes", rows["probability_ill"]),
    }
    targets = stored["ensemble"]["targets"]
    assert {name: score["metrics"]["roc_auc"] for name, score in targets.items()} == pytest.approx(
        aucs
    )
    assert stored["ensemble"]["metrics"]["roc_auc"] == pytest.approx(sum(aucs.values()) / 2)
    assert targets["dear"]["samples"] == len(dear) < len(rows)
    assert stored["threshold"]["dear"] != stored["threshold"]["ill"]
    confusion = targets["ill"]["confusion"]
    assert (rows["decision_ill"] == "yes").sum() == confusion["tp"] + confusion["fp"]
    assert study.command("verify").status == 0
