"""Studies that validate a published model, through Snakemake."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import brier_score_loss, roc_auc_score

import heldout
from tests.support.studies import Study, patients
from tests.test_docs import blocks, shell

pytestmark = pytest.mark.slow
NONE = {"method": "none"}


def cohort(rows, **keys):
    table = patients(rows, **keys)
    risk = expit(1.5 * table["a"]).round(4)
    signed = [f"{its:.4%}" for its in risk / 100]  # All are below 1, as a share would be.
    return table.assign(risk=risk, bare=(100 * risk).round(2), signed=signed)


def text_of(page):
    """Return what a page says above the checklist, whose items speak of training."""
    html = page.read_text().partition("<main>")[2].partition('id="sources"')[0]
    return re.sub(r"<[^>]*>", " ", html)


def test_columns_and_files_are_scored_as_they_are(tmp_path):
    table, later = cohort(240), cohort(80, seed=1, prefix="x")
    models = {name: {"kind": "column", "column": name} for name in ("risk", "bare", "signed")}
    models["file"] = {"kind": "predictions", "test": "p.csv", "external": {"later": "q.csv"}}
    study = Study.create(
        tmp_path,
        table,
        data={"external": {"later": "later.csv"}},
        split=NONE,
        models={"line": None, **models},
        evaluate={"reference": "risk", "site": "site", "slices": ["colour"]},
    )
    study.write("later.csv", later)
    for name, rows in (("p.csv", table), ("q.csv", later)):
        study.write(name, pd.DataFrame({"sample_id": rows["id"], "probability": rows["risk"]}))
    assert "`percent: true`" in study.fail("final").words
    assert not (study / "test-ledger.jsonl").exists()

    first = study.set(models={"bare": models["bare"] | {"percent": True}}).run()
    assert "target `final`" in first.words
    assert not list((study / "results").rglob("metrics.json"))
    assert not (first.stages | study.run("final").stages) & {"prepare", "train", "keep_try"}

    had, scores = table["outcome"] == "relapse", study.metrics("test")
    assert scores["ensemble"]["metrics"]["roc_auc"] == pytest.approx(
        roc_auc_score(had, table["risk"])
    )
    for name, scale in {"risk": 1, "bare": 1, "file": 1, "signed": 0.01}.items():
        ratio = scores["models"][name]["ensemble"]["metrics"]["observed_expected"]
        assert ratio == pytest.approx(had.sum() / (scale * table["risk"].sum()))
    for rows, its in ((table, scores), (later, study.json("external/later/metrics.json"))):
        had = rows["outcome"] == "relapse"
        null = brier_score_loss(had, np.full(len(had), had.mean()))
        assert its["baseline"]["metrics"]["brier_score"] == pytest.approx(null)

    for rows in ("test", "external/later"):
        text = text_of(study / f"results/{rows}/report.html").replace("whose training", "")
        assert not re.findall(r"(?i)\b(?:train|tun[ei]|seeds|ensembl|internal|tries)\w*", text)
        assert text.index("calibration slope") < text.index("net benefit") < text.index("Methods")
    assert study.command("verify").status == 0
    assert len(heldout.open(tmp_path).predictions()) == len(table)
    assert not study.run("final").jobs


def test_the_manuals_commands_validate_a_column(tmp_path):
    table = cohort(240)
    table.assign(died=(table["outcome"] == "relapse").astype(int)).to_csv(
        tmp_path / "cohort.csv", index=False
    )
    output = shell(blocks("sh", "docs/published-models.md")[0], tmp_path)
    auc = roc_auc_score(table["outcome"] == "relapse", table["risk"])
    assert f"The ROC AUC of risk is {auc:.3f}" in output


@pytest.mark.skipif("HELDOUT_DATA" not in os.environ, reason="needs the real data")
def test_the_rotterdam_equation_gives_the_reference_figures_with_no_training(tmp_path):
    table = pd.read_csv(Path(os.environ["HELDOUT_DATA"], "gbsg.csv"))
    terms = {"nodes_capped": 0.30397, "nodes_spline": -0.81117, "grade3": 0.36171}
    sizes = {"20-50": 0.34184, ">50": 0.57355}
    outputs = table[list(terms)] @ pd.Series(terms) + table["size"].map(sizes).fillna(0)
    table["risk"] = 1 - 0.80385 ** np.exp(outputs)
    terms |= {f"size={level}": its for level, its in sizes.items()}
    equation = {"kind": "equation", "terms": terms, "baseline_survival": 0.80385}
    outcome = {"task": "survival", "target": "years5", "event": "event5", "horizon": 4.99}
    study = Study.create(
        tmp_path,
        table,
        data=outcome | {"positive": None, "features": None, "exclude": ["years", "event"]},
        split=NONE,
        models={"line": None, "typed": equation, "given": {"kind": "column", "column": "risk"}},
        evaluate={"reference": "typed"},
    )
    assert not study.run("final").stages & {"prepare", "train"}

    reference = {"harrell_c": 0.65240, "uno_c": 0.63534, "roc_auc": 0.67743, "brier_score": 0.22486}
    reference |= {"observed_expected": 1.01756, "calibration_slope": 1.05620}
    scores = study.metrics("test")
    for its in (scores["ensemble"], scores["models"]["given"]["ensemble"]):
        assert {name: its["metrics"][name] for name in reference} == pytest.approx(
            reference, abs=2e-4
        )
    assert not re.findall(r"(?i)\btrain\w*", text_of(study / "results/test/report.html"))

    assert study.command("export", "--output", "model").status == 0
    predicted = heldout.load_model(study / "model").predict_table(table)
    np.testing.assert_allclose(predicted["risk"], table["risk"], atol=1e-9)
