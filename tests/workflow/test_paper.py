"""What a paper needs, from one study: a regression, its equation, Table 1 and another cohort."""

import html
import re

import docx
import pytest
from scipy.special import expit

from tests.support.studies import Study, patients

pytestmark = pytest.mark.slow
LATER = patients(90, seed=5, prefix="x").assign(a=lambda rows: rows["a"] + 2)


@pytest.fixture(scope="module")
def study(made_once):
    def build(folder):
        study = Study.create(
            folder,
            data={"external": {"later": "later.csv"}},
            models={"line": {"kind": "glm", "penalty": "none"}},
            select={"threshold": 0.1},
            evaluate={"slices": ["site"]},
        )
        study.write("later.csv", LATER)
        study.run("results/external/later/summary.csv")
        assert len(study.looks()) == 1
        assert not (study / "results/test").exists()
        study.run("final")

    return made_once("paper", build)


def text_of(study, rows):
    return html.unescape((study / f"results/{rows}/report.html").read_text())


def test_the_printed_equation_gives_the_models_predictions(study):
    page = text_of(study, "test")
    equation = re.search(r"log-odds for relapse = ([^<]+)", page)[1]
    rows = study.table("external/later/ensemble.parquet").merge(
        LATER, left_on="sample_id", right_on="id"
    )
    values = {"": 1, "a": rows["a"]}
    values |= {f"[colour={name}]": rows["colour"] == name for name in ("red", "green", "blue")}

    def value_of(text):
        terms = re.findall(r"(−?) ?([\d.e-]+)(?: × (\S+))?", text)
        return sum((-1 if sign else 1) * float(size) * values[name] for sign, size, name in terms)

    assert rows["b"].isna().any()
    values["b"] = rows["b"].fillna(value_of(re.search(r">b = ([^<]+)", page)[1]))
    log_odds = value_of(equation)
    assert expit(log_odds).tolist() == pytest.approx(rows["probability"].tolist(), abs=1e-4)
    assert (study / "results/test/figures/ratios-line.svg").exists()


def test_table_1_has_all_rows_by_outcome_but_no_test_row_while_tuning(study):
    tested = study.table("split-0/test/ensemble.parquet")["sample_id"]
    for name, rows in (
        ("test", patients()),
        ("validation", patients()[~patients()["id"].isin(tested)]),
    ):
        table = study.json(f"{name}/characteristics.json")["by_outcome"]
        groups = {"All": rows, **dict(list(rows.groupby("outcome"))[::-1])}
        assert table["groups"] == [[title, len(its)] for title, its in groups.items()]
        (found,) = (its["groups"] for its in table["characteristics"] if its["column"] == "b")
        for stored, its in zip(found, groups.values(), strict=True):
            assert stored["missing"] == its["b"].isna().sum()
            assert stored["numbers"]["mean"] == pytest.approx(its["b"].mean())


def test_the_external_page_has_both_scores_and_says_how_the_rows_differ(study):
    page = text_of(study, "external/later")
    internal, external = (
        its["ensemble"]["metrics"]["roc_auc"]
        for its in (study.metrics("test"), study.json("external/later/metrics.json"))
    )
    assert f"from {internal:.3f} on the study's own test rows to {external:.3f}" in page
    assert re.search(r"differ most from the development rows in “a” \((1\.9|2\.[012])", page)
    assert "No external ID is in the study" in page
    assert study.command("verify").status == 0


def test_the_baseline_guesses_the_commoner_class_and_only_mistakes_are_errors(study):
    metrics = study.metrics("test")
    rows = study.table("split-0/test/ensemble.parquet").merge(
        patients(), left_on="sample_id", right_on="id"
    )
    is_positive = rows["outcome"] == "relapse"
    guess = study.json("split-0/selection.json")["baseline"][0] >= 0.5
    assert metrics["baseline"]["metrics"]["accuracy"] == pytest.approx(
        (is_positive == guess).mean()
    )
    wrong = rows["id"][(rows["probability"] >= 0.1) != is_positive]
    assert {case["sample_id"] for case in metrics["worst_errors"]} == set(wrong)


def test_the_word_file_has_the_methods_tables_and_figures_but_no_id(study):
    word = docx.Document(study / "results/test/report.docx")
    text = "\n".join(paragraph.text for paragraph in word.paragraphs)
    cells = [cell.text for table in word.tables for row in table.rows for cell in row.cells]
    score = study.metrics("test")["ensemble"]
    low, high = score["intervals"]["roc_auc"]
    assert f"{score['metrics']['roc_auc']:.3f} ({low:.3f} to {high:.3f})" in cells
    assert "a logistic regression without a penalty" in text
    assert "Table 1. Characteristics of the rows, by outcome" in text
    assert len(word.inline_shapes) == len(re.findall(r"^Figure \d+", text, re.MULTILINE)) > 5
    assert not re.search(r"p\d{4}", " ".join(cells))
