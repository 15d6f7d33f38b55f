"""calculator.html, filled in as a user would, against `predict`."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import heldout
from heldout.config.file import load_config
from heldout.ensemble.calibration import Calibration
from heldout.ensemble.predictor import Average, Calibrated, Fit, Member
from heldout.models.learner import FitContext
from heldout.models.members import train_member
from heldout.models.training_rows import TrainingRows, save_training_rows
from heldout.serving.calculator import calculator_page
from heldout.serving.final import FinalModel
from heldout.serving.manifest import Manifest
from heldout.serving.training_rows import describe_inputs
from heldout.splits.methods import make_split
from heldout.storage.layout import MemberFolder
from tests.support.glms import made_up
from tests.support.samples import samples_of
from tests.support.studies import Study, patients

_FILL_IN = """rows => rows.map(row => {
  const controls = [...document.forms[0].elements];
  controls.forEach((control, at) => (control.value = row[model.fields[at].name] ?? ""));
  controls[0].dispatchEvent(new Event("input", { bubbles: true }));
  return [...document.querySelectorAll("output")].map(output => +output.dataset.value);
})"""
HTML = "</script><img src=x onerror=alert(1)>"


def messy():
    table, random = made_up(), np.random.default_rng(1)
    minutes = pd.to_timedelta(random.integers(0, 1440, 300), "min")
    table = table.assign(
        seen=(pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 900, 300), "D")).astype(
            str
        ),
        hour=(pd.Timestamp("2020") + minutes).strftime("%H:%M"),
        flag=random.integers(0, 2, 300),
        years=random.exponential(np.exp(-table["amount"] / 60) * 20).round(2),
        status=random.choice(3, 300, p=[0.2, 0.5, 0.3]),
        id=[f"r{row:03}" for row in range(300)],
    )
    table["died"], table["low"] = (
        (table["status"] > 0).astype(int),
        1 - table["y"].shift().fillna(0).astype(int),
    )
    table.loc[:5, "ward"] = list("ppqqrr")
    return table.assign(
        **{n: table[n].mask(random.random(300) < 0.15) for n in ("x", "ward", "hour")}
    )


def exported(table, data, model, calibration, **sections):
    """Train two splits' models in the working folder, and write the page of their mean."""
    data = {"id": "id", "features": ["x", "dose", "ward", "seen", "hour", "flag"]} | data
    config = load_config({"data": {"path": "t", **data}, "models": {"m": model}, **sections})
    samples, learner, parts = samples_of(table, **data), config.model("m"), {}
    samples.save(path := Path("samples.parquet"), {})
    for seed in (0, 1):
        member, split = MemberFolder(Path(str(seed))), Path(f"{seed}.parquet")
        make_split(samples, config.split.model_copy(update={"seed": seed})).save(split, {})
        save_training_rows(Path("rows.parquet"), path, split, None)
        rows, context = (
            TrainingRows(Path("rows.parquet")),
            FitContext(0, 1, Path("p"), "", math.inf),
        )
        train_member(learner, config.design("m", 0), rows, member, context, dict)
        files = {
            "weights": f"{seed}/{learner.stored['weights']}",
            "preprocessing": str(member.preprocessing),
        }
        fits = Average.equal("fits", {"": Fit(kind=learner.kind, columns=learner.columns, **files)})
        models = Average(
            over="models",
            weights={"m": 1},
            parts={"m": Member(split=seed, model="m", seed=0, fits=fits)},
        )
        parts[str(seed)] = Calibrated(calibration=calibration, predictor=models)
    tree = Average.equal("splits", parts)
    fits = [(fit, learner.kind != "glm") for fit in tree.each(Fit)]
    inputs = describe_inputs(Path(), path, [split], {}, fits, ["train"])
    places = {"files": {}, "own_files": [], "fits_folder": ".", "has_dataset": False}
    manifest = Manifest(predictor=tree, threshold=None, inputs=inputs, **places)
    (page := Path("calculator.html").resolve()).write_text(
        calculator_page(manifest, Path(), config), "utf-8"
    )
    return page, FinalModel(Path.cwd(), manifest, "cpu", 1)


def filled_in(page, table):
    cells = table.astype(object).where(table.notna(), None)
    if "ward" in cells:  # The page lists no rare level.
        cells["ward"] = cells["ward"].replace(list("pqr"), "\n")
    return np.array(page.evaluate(_FILL_IN, cells.to_dict("records")))


BINARY = {"task": "binary", "target": "y"}
SURVIVAL = {
    "task": "survival",
    "target": "years",
    "event": "died",
    "horizon": 3,
    "more_horizons": [1],
}
PLATT = Calibration(method="platt", slope=0.7, intercept=0.2)
GLM = {"kind": "glm", "strength": 0.02}
FORMULA = "rcs(x, 4) + ward * log(dose) + I(dose > 0.05) * flag"
TERMS = {"sqrt(dose)": 0.7, "flag=1": -0.4, "I((dose - 1)^2 / 10):flag": 0.3}


@pytest.mark.parametrize(
    ("data", "model", "calibration"),
    [
        (BINARY, GLM | {"splines": ["x"]}, PLATT),
        (BINARY, {"kind": "glm", "penalty": "none", "formula": FORMULA}, Calibration()),
        (
            {"task": "multiclass", "target": "kind"},
            GLM,
            Calibration(method="temperature", slope=0.8),
        ),
        (
            {"task": "regression", "target": "amount"},
            GLM | {"formula": "log(x) * ward + dose"},
            Calibration(),
        ),
        (
            {"task": "binary", "target": ["y", "low"]},
            GLM,
            Calibration(method="platt", targets={"low": Calibration(), "y": PLATT}),
        ),
        (SURVIVAL | {"event": "status", "competing": [2]}, GLM, PLATT),
        (
            SURVIVAL,
            {"kind": "equation", "terms": TERMS, "baseline_survival": {1: 0.9, 3: 0.7}},
            Calibration(),
        ),
        (
            BINARY,
            {"kind": "equation", "terms": TERMS, "intercept": -1, "update": "slope"},
            Calibration(),
        ),
    ],
)
def test_it_agrees_with_predict_on_100_rows(visit, tmp_path, monkeypatch, data, model, calibration):
    monkeypatch.chdir(tmp_path)
    table = messy()
    page, final = exported(table, data, model, calibration)
    expected = final.predict_frame(table[:100])[0].filter(regex=r"^(prob|prediction|risk(_\d)?$)")
    expected = expected.sort_index(axis=1, key=lambda names: names == "risk", kind="stable")
    np.testing.assert_allclose(filled_in(visit(page), table[:100]), expected, rtol=1e-5)


def test_labels_stay_text_and_the_page_says_what_it_cannot_vouch_for(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = made_up().replace({"ward": {"a": HTML}}).rename(columns={"x": "__proto__"})
    data = BINARY | {"id": None, "features": ["__proto__", "dose", "ward"]}
    model = GLM | {"formula": "`__proto__` + log(dose) + ward"}
    labels = {"DOSE": f"Dose {HTML}", "ward": {"b": "<b>Second</b>"}, "y": HTML}
    page = visit(exported(table, data, model, Calibration(), report={"labels": labels})[0])
    answer = page.locator("#answer")
    assert "For research only" in page.inner_text("main")
    assert page.locator("img, option b").count() == 0
    assert answer.inner_text() == f"Enter __proto__, Dose {HTML}, ward."

    page.get_by_label("__proto__").fill("50")
    page.get_by_label(f"Dose {HTML}").fill("0.05")
    page.get_by_label("ward").select_option(label="<b>Second</b>")
    assert answer.inner_text().startswith(f"Probability that {HTML} is 1:")
    assert "outside" not in answer.inner_text()
    page.get_by_label("__proto__").fill("500")
    assert "__proto__ is outside the training range" in answer.inner_text()
    page.get_by_label(f"Dose {HTML}").fill("0")
    assert answer.inner_text() == "The model takes log of 0, which is undefined."


@pytest.mark.slow
def test_one_model_of_a_study_is_exported_with_its_own_scores_and_columns(visit, tmp_path):
    models = {"simple": {"kind": "glm", "penalty": "none", "features": ["a", "colour"]}}
    study = Study.create(tmp_path / "study", models=models, select={"calibration": "platt"})
    study.run("final")
    assert (
        "no model 'simpel'" in study.command("export", "--output", "x", "--model", "simpel").words
    )
    assert "no calculator" in study.command("export", "--output", "all").words
    assert study.command("export", "--output", "../one", "--model", "simple").status == 0

    stored = study.table("split-0/test/predictions/simple/seed-0.parquet")
    rows = patients().set_index("id").loc[stored["sample_id"], ["a", "colour"]]
    found = heldout.load_model(tmp_path / "one").predict_table(rows)["probability"]
    np.testing.assert_allclose(found, stored["probability"])
    shown = filled_in(visit(tmp_path / "one/calculator.html"), rows)
    np.testing.assert_allclose(shown[:, 0], stored["probability"], rtol=1e-6)
    auc = study.metrics("test")["models"]["simple"]["ensemble"]["metrics"]["roc_auc"]
    assert f"| ROC AUC | {auc:.3f} |" in (tmp_path / "one/model-card.md").read_text()
