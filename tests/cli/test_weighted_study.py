"""What the report and the commands make of a case-control study with weights."""

import html
import json

import numpy as np
import pandas as pd
import pytest

from heldout import load_model
from tests.support.studies import Study, patients

TABLE = patients().assign(w=lambda rows: np.where(rows["outcome"] == "well", 9, 1))
CASES = TABLE["outcome"] == "relapse"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = Study.create(
        tmp_path_factory.mktemp("weighted"),
        TABLE,
        data={"weight": "w", "external": {"later": "later.csv"}},
        split={"method": "column", "column": "part"},
        models={"line": {"kind": "glm"}},
        select={"conformal": 0.9},
        evaluate={"importance": True},
    )
    study.write("later.csv", patients(80, 1, "q"))
    study.run("final")
    return study


def page(study, name):
    (path,) = (its for its in study.folder.rglob("report.html") if its.parent.name == name)
    return " ".join(html.unescape(path.read_text()).split())


def test_table_one_counts_rows_and_weights_the_rest(study):
    stored = json.loads((study / "results/test/characteristics.json").read_text())
    a = next(its for its in stored["by_outcome"]["characteristics"] if its["column"] == "a")
    assert a["groups"][0]["numbers"]["mean"] == pytest.approx(TABLE["a"].repeat(TABLE["w"]).mean())
    text = page(study, "test")
    assert f"{CASES.sum() / TABLE['w'].sum():.1%}" in text
    assert f"{(TABLE['colour'] == 'red').repeat(TABLE['w']).mean():.1%}" in text
    assert "quartiles are weighted by “w”." in text
    assert "The external rows have no weights" in page(study, "later")


def test_the_rows_needed_are_set_against_what_the_rows_are_worth(study):
    train = TABLE[TABLE["part"] == "train"]
    cases = CASES[train.index].sum()
    share = cases / train["w"].sum()
    worth = 1 / (share * (1 - share) * (1 / cases + 1 / (len(train) - cases)))
    assert f"such a sample of {round(worth)}." in page(study, "test")


def test_an_export_asks_for_no_weight_and_gives_the_weighted_partial_dependence(
    heldout, study, tmp_path
):
    heldout(f"export --output model -d {study.folder}")
    assert "rows were weighted by w" in (tmp_path / "model/model-card.md").read_text()
    assert '"name": "w"' not in (tmp_path / "model/calculator.html").read_text()
    model, rows = load_model("model"), TABLE[TABLE["part"] == "test"]
    assert list(model.feature_names_in_) == ["a", "b", "colour"]
    first = json.loads((study / "results/test/explanation.json").read_text())["dependence"][0]
    varied = rows.drop(columns="w").assign(**{first["column"]: first["values"][4]})
    risks = model.predict_table(varied)["probability"]
    assert first["means"][""][4] == pytest.approx(np.average(risks, weights=rows["w"]))


def test_new_rows_need_no_weight(heldout, study):
    heldout(f"predict {study / 'later.csv'} --output out.csv -d {study.folder}")
    assert len(pd.read_csv("out.csv")) == 80


def test_a_comparison_says_that_studies_are_weighted_differently(
    heldout, study, finished_once, tmp_path
):
    study.copy(tmp_path / "a", ".snakemake")
    study.copy(tmp_path / "b", ".snakemake")
    finished_once.copy(tmp_path / "c", ".snakemake")
    assert "differently" not in heldout("compare a b --output out")
    assert "differently: “a” by “w” and “c” not at all" in heldout("compare a c --output out")
    assert set(pd.read_csv("out/scores.csv").query("weight == 'w'")["study"]) == {"a"}


def test_a_validation_study_scales_its_own_intervals(tmp_path):
    study = Study.create(
        tmp_path,
        TABLE.assign(risk=1 / (1 + np.exp(2 - TABLE["a"]))),
        data={"weight": "w"},
        split={"method": "none"},
        models={"line": None, "published": {"kind": "column", "column": "risk"}},
    )
    config = study.config
    study.save_config({key: config[key] for key in ("data", "split", "models", "evaluate")})
    study.run("final")
    low, high = study.metrics("test")["ensemble"]["intervals"]["roc_auc"]
    text = page(study, "test")
    assert f"{np.ceil(240 * ((high - low) / 0.1) ** 2):,.0f} for the ROC AUC" in text
    assert "allow for its weights" in text
