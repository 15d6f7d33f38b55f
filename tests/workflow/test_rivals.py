"""Searches, ablations and an existing score, through Snakemake."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.support.studies import Study, patients

LOGISTIC = {"kind": "sklearn", "estimator": "sklearn.linear_model.LogisticRegression"}
NEIGHBOURS = {"kind": "sklearn", "estimator": "sklearn.neighbors.KNeighborsClassifier"}
SPACE = {"params.n_neighbors": {"log_integer": [3, 40]}, "features": {"choice": [["a"], ["b"]]}}
SEARCHED = NEIGHBOURS | {"search": {"trials": 3, "space": SPACE}}


def with_points(table):
    return table.assign(points=(3 * table["a"]).round())


@pytest.fixture(scope="session")
def rivals_once(made_once):
    def build(folder):
        study = Study.create(
            folder,
            with_points(patients()),
            data={"external": {"later": "later.csv"}},
            models={
                "line": None,
                "near": SEARCHED,
                "some": LOGISTIC | {"exclude": ["a"]},
                "ablation": LOGISTIC | {"ensemble": False},
                "score": {"kind": "column", "column": "points"},
            },
            select={"weights": "greedy", "metric": "log_loss"},
            evaluate={"reference": "score"},
        )
        study.write("later.csv", with_points(patients(40, seed=3, prefix="x")))
        (study / "output.txt").write_text(study.run("final").output)

    return made_once("rivals", build)


def probabilities(study, model, rows="split-0/test"):
    return study.table(f"{rows}/predictions/{model}/seed-0.parquet")["probability"]


def test_a_model_outside_the_ensemble_is_scored_but_in_no_average(rivals_once):
    chosen, metrics = rivals_once.json("split-0/selection.json"), rivals_once.metrics("test")
    assert min(chosen["scores"], key=chosen["scores"].get) == "ablation"
    assert chosen["best_model"] in ("near", "some")
    assert chosen["weights"]["ablation"] == chosen["weights"]["score"] == 0
    assert metrics["models"].keys() == {"ablation", "near", "score", "some"}
    rows = rivals_once.table("split-0/test/ensemble.parquet")
    labels = patients().set_index("id").loc[rows["sample_id"], "outcome"] == "relapse"
    equal = (probabilities(rivals_once, "near") + probabilities(rivals_once, "some")) / 2
    expected = np.mean((equal - labels.to_numpy()) ** 2)
    assert metrics["equal_weight"]["metrics"]["brier_score"] == pytest.approx(expected)


def test_an_existing_score_is_ranked_as_it_is_and_is_the_reference(rivals_once):
    later, metrics = (
        pd.read_csv(rivals_once / "later.csv"),
        rivals_once.json("external/later/metrics.json"),
    )
    expected = roc_auc_score(later["outcome"] == "relapse", later["points"])
    assert metrics["models"]["score"]["ensemble"]["metrics"]["roc_auc"] == pytest.approx(expected)
    against = {each["a"] for each in metrics["comparisons"] if each["b"] == "models.score"}
    assert against == {"ensemble", "models.ablation", "models.near", "models.some"}
    assert "The reference model (score) has" in " ".join(
        (rivals_once / "output.txt").read_text().split()
    )


def test_a_searchs_trials_are_averaged_by_their_shares(rivals_once):
    shares, rows = rivals_once.json("split-0/runs/near/grid.json")["shares"], "split-0/validation"
    assert len(shares) > 1
    assert rivals_once.json("split-0/runs/near/grid.json")["winner"] == max(shares, key=shares.get)
    expected = sum(share * probabilities(rivals_once, name, rows) for name, share in shares.items())
    np.testing.assert_allclose(probabilities(rivals_once, "near", rows), expected)


def test_new_rows_are_predicted_with_each_trials_own_columns(rivals_once, tmp_path):
    study = rivals_once.copy(tmp_path / "study")
    study.write("new.csv", patients(40, seed=3, prefix="x"))  # It has no score.
    external = study.table("external/later/ensemble.parquet")["probability"]
    np.testing.assert_allclose(study.predict("new.csv")["probability"], external)
    assert study.command("verify").status == 0


@pytest.mark.slow
def test_only_new_trials_train_and_another_score_is_another_look(rivals_once, tmp_path):
    study = rivals_once.copy(tmp_path / "study")
    table = pd.read_csv(study / "table.csv")
    study.write("table.csv", table.assign(points=-table["points"]))
    assert "train" not in study.run("results/test/summary.csv").stages
    assert "points the wrong way" in (study / "results/test/report.html").read_text()
    assert study.metrics("test")["looks"] == 2
    longer = SEARCHED | {"search": {"trials": 4, "space": SPACE}}
    run = study.set(models={"near": longer, "ablation": LOGISTIC}).run()
    assert {job for job in run.jobs if "train" in job} == {"train/split-0/near/trial-3/seed-0"}


def test_a_misspelt_feature_of_one_model_is_refused_before_training(tmp_path):
    run = Study.create(tmp_path, models={"line": {"kind": "linear", "exclude": ["color"]}}).fail()
    assert "models.line.exclude: the study's list of features has no column 'color'" in run.words
    assert "train" not in run.stages
