"""Nested cross-validation and the refit, through Snakemake."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import heldout
from heldout.core.task import metric_name
from heldout.ensemble.predictor import Ensemble, Loader, Member
from heldout.splits.assignment import load_partition
from tests.support.studies import Study, patients

LOGISTIC = {"kind": "sklearn", "estimator": "sklearn.linear_model.LogisticRegression"}
TUNED = LOGISTIC | {"grid": {"params.C": [1e-4, 1.0]}, "exclude": ["colour"]}
TABLE = patients(120)


@pytest.fixture(scope="session")
def nested_once(made_once):
    def build(folder):
        study = Study.create(
            folder,
            TABLE,
            data={"external": {"later": "later.csv"}},
            split={"folds": 2, "repeats": 2, "inner_folds": 2, "refit": True},
            models={"tuned": TUNED},
            train={"max_epochs": 4},
            select={"threshold": "youden"},
            evaluate={"slices": ["a"]},
        )
        study.write("later.csv", patients(40, seed=3, prefix="x"))
        (study / "output.txt").write_text(study.run("final").output)

    return made_once("nested", build)


def with_labels(study, name):
    return study.table(name).merge(TABLE, left_on="sample_id", right_on="id")


def auc(rows):
    return roc_auc_score(rows["outcome"] == "relapse", rows["probability"])


def mean_rows(study, rows="test"):
    return pd.read_csv(study / f"results/{rows}/summary.csv").query("split == 'mean'")


def test_the_one_score_is_the_mean_over_the_folds_and_has_an_interval(nested_once):
    rows = with_labels(nested_once, "test/out_of_fold.parquet")
    assert rows.groupby("repeat")["sample_id"].apply(sorted).tolist() == [list(TABLE["id"])] * 2
    means = mean_rows(nested_once).query("predictor not in ('mean', 'sd')")
    ensemble = means.iloc[0]
    assert ensemble["roc_auc"] == pytest.approx(np.mean([auc(r) for _, r in rows.groupby("split")]))
    assert ensemble["roc_auc_high"] - ensemble["roc_auc_low"] > 0.05
    for name in ("roc_auc", "brier_score", "accuracy", "recall"):
        ends = means[[f"{name}_low", name, f"{name}_high"]].assign(top=1).to_numpy()
        assert (np.diff(ends, prepend=0) >= -1e-12).all()


def test_each_members_test_predictions_are_those_of_its_stored_fits(nested_once):
    results = nested_once / "results"
    for split in range(4):
        folder = results / f"split-{split}"
        rows = load_partition(results / "samples.parquet", folder / "assignment.parquet", "test")
        for member in Ensemble.load(folder / "model.json").predictor.each(Member):
            stored = pd.read_parquet(folder / f"test/predictions/{member.model}/seed-0.parquet")
            assert stored["sample_id"].tolist() == rows.ids.to_pylist()
            predicted = member.predict(rows.table, Loader(results))
            assert stored["probability"].tolist() == predicted.values[:, 0].tolist()


@pytest.mark.slow
def test_a_file_can_pass_from_one_job_to_another_and_back(tmp_path):
    """A model's test predictions are gathered if it is in the ensemble, and else predicted."""
    models = {"line": {"kind": "glm"}, "small": {"kind": "glm", "features": ["a"]}}
    study = Study.create(tmp_path, TABLE, split={"folds": 2}, models=models)
    for is_inside in (False, True, False):
        run = study.set(models={"small": models["small"] | {"ensemble": is_inside}}).run("final")
        assert ("predict" in run.stages) != is_inside
        assert "Verified" in study.command("verify").output
        assert study.run("final").jobs == set()
    run = study.set(select={"threshold": 0.3}).run()
    assert run.stages.isdisjoint({"train", "predict_folds", "gather_predictions"})


def test_the_terminal_and_the_page_open_with_the_score_and_the_design(nested_once):
    score = mean_rows(nested_once).iloc[0]
    answer = (
        "The ROC AUC of the ensemble is {roc_auc:.3f} (95% interval {roc_auc_low:.3f} to "
        "{roc_auc_high:.3f}) on 120 test rows, from 2-fold nested cross-validation, repeated "
        "twice, stratified by outcome, with 2 inner folds for tuning."
    ).format(**score)
    for name in ("results/test/summary.txt", "results/test/report.html", "output.txt"):
        words = " ".join((nested_once / name).read_text().split())
        assert words[words.index("The ROC AUC of") :].startswith(answer)
        assert "The cross-validated score is an estimate for this model." in words


def test_every_choice_is_made_on_out_of_fold_predictions(nested_once):
    assignment = nested_once.table("split-1/assignment.parquet").query("partition == 'train'")
    grid, chosen = (nested_once.json(f"split-1/{n}.json") for n in ("runs/tuned/grid", "selection"))
    for name, candidate in grid["candidates"].items():
        rows = with_labels(nested_once, f"split-1/runs/{name}/seed-0/out_of_fold.parquet")
        assert rows["sample_id"].tolist() == assignment["sample_id"].tolist()
        assert candidate["mean"] == pytest.approx(auc(rows))
    assert chosen["scores"]["tuned"] == pytest.approx(grid["candidates"][grid["winner"]]["mean"])
    assert chosen["evidence"]["samples"] == len(assignment)


def test_subgroups_have_one_set_of_bands(nested_once):
    bands = nested_once.json("test/metrics.json")["slices"]["a"]
    assert [band["samples"] for band in bands.values()] == [30] * 4
    for split in range(4):
        assert nested_once.metrics("test", split)["slices"]["a"].keys() == bands.keys()
    rows = with_labels(nested_once, "test/out_of_fold.parquet")
    lowest = rows[rows["a"] <= TABLE["a"].quantile(0.25)]
    errors = (lowest["probability"] - (lowest["outcome"] == "relapse")) ** 2
    assert next(iter(bands.values()))["metrics"]["brier_score"] == pytest.approx(errors.mean())


def test_the_refit_learns_from_all_rows_and_predicts_new_ones(nested_once, tmp_path):
    study = nested_once.copy(tmp_path / "study")
    assert set(study.table("refit/assignment.parquet")["partition"]) == {"train"}
    assert study.json("refit/validation/metrics.json")["samples"] == len(TABLE)
    predicted = study / "results/external/later/predictions"
    assert [path.name for path in predicted.iterdir()] == ["refit"]
    new, external = study.predict("later.csv"), study.table("external/later/ensemble.parquet")
    np.testing.assert_allclose(new["probability"], external["probability"])
    threshold = study.json("refit/selection.json")["threshold"]
    assert study.json("external/later/metrics.json")["threshold"] == threshold
    assert (new["decision"] == "relapse").tolist() == (new["probability"] >= threshold).tolist()


def test_all_folds_are_one_look_and_verify_recomputes_their_score(nested_once, tmp_path):
    study = nested_once.copy(tmp_path / "study")
    assert sorted(look["rows"] for look in study.looks()) == [40, 120]
    assert "recomputed 12 metrics files" in study.command("verify").output
    (study / "results/split-0/runs/line/seed-0/fold-1/best.pt").write_bytes(b"")
    assert "fold-1/best.pt has changed" in study.command("verify").output


@pytest.mark.slow
def test_too_many_inner_folds_are_refused_before_anything_trains(tmp_path):
    study = Study.create(tmp_path, patients(40), split={"folds": 2, "inner_folds": 15})
    run = study.fail()
    (working,) = re.findall(r"The most that works is `inner_folds: (\d+)`", run.words)
    assert not run.stages & {"prepare", "train"}
    study.set(split={"inner_folds": int(working)}).run("split")


def test_a_refit_waits_until_a_sealed_test_set_is_opened(tmp_path):
    models = {"line": None, "logistic": LOGISTIC}
    study = Study.create(tmp_path, split={"refit": True}, models=models)
    study.run()
    assert not (study / "results/refit").exists()
    refused = study.command("predict", "table.csv", "--output", "new.csv")
    assert "Run snakemake with the target `final`" in refused.words
    study.run("results/refit/selection.json")
    assert len(study.looks()) == 1
    assert len(study.predict("table.csv")) == 240


def test_other_test_labels_change_nothing_in_their_fold(tmp_path):
    """A regression's folds don't depend on the labels, so the assignment stays as it is."""
    ridge = {"kind": "sklearn", "estimator": "sklearn.linear_model.Ridge"}
    keys = {
        "data": {"target": "cost", "task": "regression", "positive": None},
        "split": {"folds": 2, "inner_folds": 2},
        "models": {"ridge": ridge | {"grid": {"params.alpha": [1, 30]}}},
        "select": {"weights": "greedy"},
    }
    target = "results/split-0/selection.json"
    one = Study.create(tmp_path / "one", TABLE, **keys)
    one.run(target)
    is_test = one.table("split-0/assignment.parquet")["partition"] == "test"
    other = TABLE.assign(cost=TABLE["cost"].mask(is_test, 5000 - 3 * TABLE["cost"]))
    two = Study.create(tmp_path / "two", other, **keys)
    two.run(target)

    def learned(study):
        runs = study / "results/split-0/runs"
        files = [*runs.rglob("best.pt"), *runs.rglob("preprocessing.json"), *runs.rglob("out_*")]
        return {path.relative_to(runs): path.read_bytes() for path in files}

    assert len(learned(one)) == 9
    assert learned(one) == learned(two)
    first, second = (s.json("split-0/selection.json") | {"provenance": None} for s in (one, two))
    assert first == second


@pytest.mark.slow
def test_a_seed_a_repeat_or_a_refit_trains_only_what_is_new(nested_once, tmp_path):
    study = nested_once.copy(tmp_path / "study").set(models={"tuned": None})

    def trained(**changes):
        return {job for job in study.set(**changes).run().jobs if job.startswith("train/")}

    splits = ["split-0", "split-1", "split-2", "split-3", "refit"]
    assert trained(seeds=[0, 1]) == {f"train/{split}/line/seed-1" for split in splits}
    assert trained(seeds=[0], split={"repeats": 3}) == {
        f"train/split-{n}/line/seed-0" for n in (4, 5)
    }
    without_refit = study.set(split={"refit": False}).run()
    assert without_refit.stages == {"record_study", "pool_selections", "report"}


@pytest.mark.slow
def test_other_inner_folds_are_another_look_and_a_refit_is_not(tmp_path):
    study = Study.create(tmp_path, split={"inner_folds": 2})
    study.run("final")
    study.set(split={"refit": True}).run("final")
    assert len(study.looks()) == 1
    assert study.command("verify").status == 0
    study.set(split={"inner_folds": 3}).run()
    stale = study.command("predict", "table.csv", "--output", "new.csv")
    assert "The final model is stale" in stale.words
    study.run("final")
    assert study.metrics("test")["looks"] == 2
    assert len({look["rows_sha256"] for look in study.looks()}) == 1
    study.set(split={"inner_folds": None}).run("final")
    left = {path.name for path in (study / "results/split-0/runs/line/seed-0").iterdir()}
    assert left == {
        "best.pt",
        "history.parquet",
        "run.json",
        "preprocessing.json",
        "out_of_fold.parquet",
    }
    assert study.command("verify").status == 0


@pytest.mark.slow
def test_with_labels_of_pure_noise_a_large_grid_scores_at_chance(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(200, 20))).add_prefix("x")
    table = table.assign(id=range(200), outcome=random.choice(["relapse", "well"], 200))
    grid = {"params.max_depth": [1, 2, 3, 5, 8, 13], "params.max_features": [1, 2, 3, 5, 8, 13]}
    tree = {"kind": "sklearn", "estimator": "sklearn.tree.DecisionTreeClassifier", "grid": grid}
    study = Study.create(
        tmp_path,
        table,
        data={"features": None},
        split={"folds": 4, "inner_folds": 3},
        models={"line": None, "tree": tree},
    )
    study.run("final")
    tuning, test = (mean_rows(study, rows).iloc[0] for rows in ("validation", "test"))
    assert tuning["roc_auc"] > 0.56
    assert test["roc_auc_low"] < 0.5 < test["roc_auc_high"]
    assert test["roc_auc"] == pytest.approx(0.5, abs=0.06)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "split", "words"),
    [
        (
            {"target": "grade", "task": "multiclass"},
            {"method": "leave_out", "column": "site"},
            "For a new value of “site”, the 95% prediction interval is",
        ),
        (
            {"target": ["cost", "b"], "task": "regression", "features": ["a", "colour"]},
            {"method": "time", "column": "day", "folds": 2},
            "2 periods of “day”, each predicted from the rows before it",
        ),
        (
            {"target": "cost", "task": "regression"},
            {"method": "column", "column": "part"},
            "a predefined split, with 2 inner folds for tuning",
        ),
    ],
    ids=["sites", "periods", "supplied"],
)
def test_every_task_and_method_can_be_nested(tmp_path, data, split, words):
    study = Study.create(
        tmp_path,
        patients().assign(day=range(240)),
        data=data | {"positive": None},
        split=split | {"inner_folds": 2, "refit": True},
        train={"max_epochs": 3},
    )
    assert words in study.run("final").words
    assert study.command("verify").status == 0
    assert len(study.predict("table.csv")) == 240


@pytest.mark.slow
def test_another_tools_out_of_fold_predictions_take_part(tmp_path):
    theirs = {"kind": "predictions", "validation": "v{split}.csv", "test": "t{split}.csv"}
    split = {"folds": 2, "inner_folds": 2, "refit": True}
    study = Study.create(tmp_path, TABLE, split=split, models={"theirs": theirs})
    guesses = pd.DataFrame({"sample_id": TABLE["id"], "probability": 1 / (1 + np.exp(-TABLE["a"]))})
    study.run("split")
    for number in range(2):
        is_test = study.table(f"split-{number}/assignment.parquet")["partition"] == "test"
        study.write(f"v{number}.csv", guesses[~is_test])
        study.write(f"t{number}.csv", guesses[is_test])
    study.write("vrefit.csv", guesses[1:])
    assert "the rows that have an inner_fold" in study.fail().words
    study.write("vrefit.csv", guesses)
    study.run("final")
    assert study.json("refit/selection.json")["scores"]["theirs"] == pytest.approx(
        auc(TABLE.assign(probability=guesses["probability"]))
    )


def test_the_card_and_python_give_the_calibration_that_the_report_shows(nested_once, tmp_path):
    stored = json.loads((nested_once / "results/test/metrics.json").read_text())
    pooled, of_folds = (stored[key]["metrics"]["ece"] for key in ("calibration", "ensemble"))
    assert abs(pooled - of_folds) > 0.002
    study = heldout.open(nested_once.folder)
    scores = study.scores("test").query("predictor == 'pooled' and metric == 'ece'")
    assert scores["value"].tolist() == [pooled]
    card = (study.export(tmp_path / "model") / "model-card.md").read_text()
    shown = card.partition("### Test")[2].partition(f"| {metric_name('ece')} | ")[2].split()[0]
    assert float(shown) == pytest.approx(pooled, abs=5e-4)
