"""importance.csv and explanation.json, through Snakemake, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from heldout.config.split import Split
from heldout.explain.explanation import Explanation
from heldout.explain.rows import HeldOutRows
from tests.support.studies import Study, patients

FEATURES = ["strong", "weak", "noise", "colour", "twin", "other_twin"]
PLAIN = {"kind": "glm", "penalty": "none"}
EXPLAINING = {"permute_columns", "rank_columns", "vary_columns", "explain"}


def planted(rows=1200):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(-2, 2, (rows, 6)).round(3), columns=FEATURES)
    table["colour"] = random.choice(["red", "green", "blue"], rows)
    table["other_twin"] = (table["twin"] + 0.2 * table["other_twin"]).round(3)
    signal = table.eval("2 * strong + 0.4 * weak + twin / 2 + other_twin / 2")
    table["cost"] = signal + 2 * (table["colour"] == "red") + random.normal(size=rows)
    parts = np.resize(["train", "train", "validation", "test"], rows)
    return table.assign(id=[f"p{row:04}" for row in range(rows)], part=parts)


def explanation_of(study, rows="test"):
    return Explanation.load(study / f"results/{rows}/explanation.json")


def table_of(study, rows="test"):
    return pd.read_csv(study / f"results/{rows}/importance.csv", index_col=["model", "column"])


@pytest.fixture(scope="module")
def explained(made_once):
    def build(folder):
        study = Study.create(
            folder,
            planted(),
            data={"target": "cost", "task": "regression", "positive": None, "features": FEATURES},
            split={"method": "column", "column": "part"},
            models={"line": PLAIN, "ensemble": PLAIN | {"exclude": "strong"}},
            select={"weights": "best", "metric": "rmse"},
            evaluate={"importance": True},
        )
        study.run()
        assert not (study / "results/test").exists()
        assert not (study / "test-ledger.jsonl").exists()

    return made_once("explained", build)


@pytest.fixture(scope="module")
def reference():
    """Return scikit-learn's fit of the same model, with the validation rows and their labels."""
    train, held_out = (planted().query(f"part == '{part}'") for part in ("train", "validation"))
    encoder = make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough")
    model = make_pipeline(encoder, LinearRegression()).fit(train[FEATURES], train["cost"])
    return model, held_out[FEATURES], held_out["cost"]


def test_planted_effects_are_found(explained):
    table = table_of(explained, "validation")
    assert list(table) == ["importance", "low", "high"]
    found = table.loc["ensemble"]
    assert list(found.index[[0, 1, -1]]) == ["strong", "colour", "noise"]
    assert (found.drop("noise")["low"] > 0).all()
    assert found.loc["noise"].abs().max() < 0.02
    # One column with the twins' joint effect would beat the colour.
    assert found["importance"][["twin", "other_twin"]].sum() < 1.2 * found["importance"]["colour"]
    pd.testing.assert_frame_equal(found, table.loc["line"])


def test_a_models_unused_column_is_0_and_its_name_is_never_the_ensembles(explained):
    assert not table_of(explained, "validation").loc["ensemble (model)", "strong"].any()
    assert "“ensemble (model)”" in " ".join(explanation_of(explained, "validation").notes)


def test_importance_is_scikit_learns_within_the_noise_of_permuting(explained, reference):
    theirs = permutation_importance(
        *reference, scoring="neg_root_mean_squared_error", n_repeats=30, random_state=0
    )
    ours = table_of(explained, "validation").loc["line"].loc[FEATURES, "importance"]
    noise = theirs.importances_std * np.sqrt(1 / 30 + 1 / 10)
    assert (np.abs(ours - theirs.importances_mean) < 3.5 * noise).all()


def test_partial_dependence_is_scikit_learns(explained, reference):
    model, rows, _ = reference
    dependence = explanation_of(explained, "validation").dependence
    assert [its.kind for its in dependence[:2]] == ["numeric", "categorical"]
    for its in dependence:
        values = {its.column: np.array(its.values, rows[its.column].to_numpy().dtype)}
        theirs = partial_dependence(model, rows, [its.column], custom_values=values)
        np.testing.assert_allclose(its.means[""], theirs["average"][0], atol=1e-5)


def test_a_very_wide_table_is_refused_before_training(tmp_path):
    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 501))).add_prefix("gene")
    table = patients(60)[["id", "outcome"]].join(genes)
    study = Study.create(tmp_path, table, data={"features": None}, evaluate={"importance": True})
    run = study.fail()
    assert "at most 500 columns, and the study has 501" in run.words
    assert "train" not in run.stages


@pytest.mark.slow
def test_turning_it_on_trains_nothing_and_adds_no_look(zoo):
    looks = zoo.looks()
    run = zoo.set(evaluate={"importance": True}).run("final")
    assert run.stages == {*EXPLAINING, "record_study", "report"}
    assert zoo.looks() == looks
    table = table_of(zoo)
    assert set(table.index.levels[0]) == {"ensemble", "line", "tabm", "mine", "trees"}
    assert (table["importance"].unstack().idxmax(axis=1) == "a").all()
    assert "leaves out the model named other" in " ".join(explanation_of(zoo).notes)
    assert "Verified" in zoo.command("verify").output

    zoo.set(select={"weights": "equal"}).run()
    without = explanation_of(zoo, "validation")
    assert "ensemble" not in {its.model for its in without.importance}
    assert not without.dependence
    assert "gives weight to another tool's predictions: other" in " ".join(without.notes)
    left = zoo.set(evaluate={"importance": False}).run().words.partition("no longer used")[2]
    assert "results/validation/altered" in left
    assert not (zoo / "results/test/importance.csv").exists()


@pytest.mark.slow
def test_an_external_sets_importance_is_that_of_heldout_predict(tmp_path):
    data = {"target": "grade", "task": "multiclass", "positive": None}
    study = Study.create(
        tmp_path,
        data=data | {"external": {"later": "later.csv"}},
        split={"folds": 2, "inner_folds": 2},
        models={
            "line": {"kind": "glm", "exclude": "b"},
            "trees": {"kind": "lightgbm", "search": 2},
        },
        select={"weights": "stacked", "calibration": "temperature", "metric": "log_loss"},
        evaluate={"importance": True},
    )
    study.write("later.csv", later := patients(60, seed=3, prefix="x"))
    study.run("final")
    assert not (study / "results/validation/importance.csv").exists()
    assert table_of(study).loc[("ensemble", "a"), "low"] > 0

    files = {
        "samples": "external/later/samples.parquet",
        "external_assignment": "external/later/assignment.parquet",
        "assignments": "split-0/assignment.parquet",
    }
    paths = {role: [study / "results" / name] for role, name in files.items()}
    rows = HeldOutRows.load(lambda role: paths.get(role, []), Split(), "test")
    curve = explanation_of(study, "external/later").dependence[0]
    permuted = [later.assign(a=later["a"].to_numpy()[order]) for order in rows.orders_of(0)]
    copies = pd.concat([later, *permuted, later.assign(**{curve.column: curve.values[0]})])
    study.write("copies.csv", copies.assign(id=[f"c{at:04}" for at in range(len(copies))]))
    classes = sorted(curve.means)
    predicted = study.predict("copies.csv").sort_index()[[f"probability_{c}" for c in classes]]
    *scored, varied = predicted.to_numpy().reshape(-1, len(later), 3)
    before, *after = (log_loss(later["grade"], its) for its in scored)
    found = table_of(study, "external/later").loc[("ensemble", "a"), "importance"]
    assert found == pytest.approx(np.mean(after) - before)
    assert [curve.means[name][0] for name in classes] == pytest.approx(varied.mean(axis=0))


@pytest.mark.slow
@pytest.mark.parametrize(
    "split",
    [{"method": "leave_out", "column": "site"}, {"method": "time", "column": "day", "folds": 2}],
    ids=["sites", "periods"],
)
def test_several_targets_at_sites_or_in_time(tmp_path, split):
    table = patients().assign(day=pd.date_range("2020-01-01", periods=240))
    table["day_of_visit"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(table["a"] * 20, "D")
    table["day_of_visit"] = table["day_of_visit"].dt.date
    table["tenth"] = (table["cost"] / 10).where(table.index % 4 > 0)
    data = {"target": ["cost", "tenth"], "task": "regression", "positive": None}
    study = Study.create(
        tmp_path,
        table,
        data=data | {"features": ["day_of_visit", "b"], "external": {"later": "later.csv"}},
        split=split | {"refit": True},
        models={"line": {"kind": "glm"}},
        select={"metric": "rmse"},
        evaluate={"importance": True},
    )
    study.write("later.csv", table.assign(id="x" + table["id"], b=table["b"] + 0.01))
    study.run("final")
    for rows in ("validation", "test", "external/later"):
        assert table_of(study, rows).loc[("ensemble", "day_of_visit"), "importance"] > 30
        curve = explanation_of(study, rows).dependence[0]
        assert (curve.kind, list(curve.means)) == ("date", ["cost", "tenth"])
        assert curve.means["cost"] == sorted(curve.means["cost"])
