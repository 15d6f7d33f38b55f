"""A study of a table as people keep it, and its export, on that table's rows in other forms."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import heldout
from heldout.cli import main
from heldout.errors import HeldoutError
from tests.support.properties import seeded
from tests.support.studies import Study

pytestmark = pytest.mark.filterwarnings("ignore:In '.*well outside")
RANDOM, ROWS = np.random.default_rng(0), 160
MOMENTS = pd.Timestamp("2022-01-01") + pd.to_timedelta(RANDOM.integers(8760, size=ROWS), "h")
VALUES = pd.DataFrame(
    {
        "weight": RANDOM.uniform(1, 9, ROWS).round(3),
        "seen": MOMENTS.normalize(),
        "at": MOMENTS,
        "clock": MOMENTS.time,
        "member": RANDOM.random(ROWS) < 0.5,
        "smokes": RANDOM.integers(2, size=ROWS),
        "dose": RANDOM.choice([0.1, 0.25, 2], ROWS),
        "cost": RANDOM.integers(500, 30_000, ROWS),
        "signs": [
            list(RANDOM.choice(["ache", "fever", "rash"], n, False))
            for n in RANDOM.integers(4, size=ROWS)
        ],
        "town": RANDOM.choice(["Bern", "Lyon", "Zug"], ROWS),
    }
)
LABELS = np.array(["1", "2", "10"])[np.digitize(VALUES["weight"] + 3 * VALUES["member"], [5, 8])]
SPELLINGS = {
    "seen": [
        lambda day: day.strftime("%d/%m/%Y"),
        lambda day: day.strftime("%Y-%m-%d"),
        lambda day: day.strftime("%d %b %Y"),
    ],
    "at": [
        lambda at: f"{at.isoformat()}+09:00",
        str,
        lambda at: at.strftime("%Y/%m/%d %I:%M:%S %p GMT+9"),
    ],
    "clock": [lambda time: time.strftime("%I:%M %p"), str],
    "member": [bool, int, lambda flag: "yes" if flag else "no"],
    "smokes": [int, bool, float],
    "cost": [lambda cost: f"${cost:,}", int],
    "signs": [";".join, json.dumps, ", ".join],
}
"""The study's own table has the first of each."""
FORMS = {
    "rows.csv": lambda rows, path: rows.to_csv(path, index=False),
    "commas.csv": lambda rows, path: rows.to_csv(path, index=False, sep=";", decimal=","),
    "rows.tsv": lambda rows, path: rows.to_csv(path, index=False, sep="\t"),
    "rows.parquet": lambda rows, path: rows.to_parquet(path, index=False),
    "rows.xlsx": lambda rows, path: rows.to_excel(path, index=False),
    "rows.dta": lambda rows, path: rows.to_stata(path, write_index=False, version=118),
}


def spelled(rows, choose=lambda spellings: spellings[0]):
    return rows.assign(**{name: rows[name].map(choose(its)) for name, its in SPELLINGS.items()})


@pytest.fixture(scope="module")
def study(made_once):
    def build(folder):
        made = Study.create(folder, models={"line": None, "glm": {"kind": "glm"}})
        spelled(VALUES).assign(y=LABELS).to_parquet(made / "table.parquet")
        data = {
            "path": "table.parquet",
            "target": "y",
            "task": "multiclass",
            "categorical": ["dose"],
        }
        made.save_config(made.config | {"data": data})
        made.run()
        heldout.open(folder).export(folder / "model")

    return made_once("as people keep it", build)


@pytest.fixture(scope="module")
def model(study):
    return heldout.load_model(study / "model")


@pytest.fixture(scope="module")
def expected(model):
    return model.predict_table(spelled(VALUES)).filter(like="probability")


def test_the_whole_table_gets_the_studys_own_predictions(study, expected):
    stored = study.table("split-0/validation/ensemble.parquet")
    rows = stored["sample_id"].astype(int) - 1
    np.testing.assert_allclose(expected.loc[rows], stored[expected.columns], atol=1e-9)


@settings(seeded, max_examples=30)
@given(st.data())
def test_any_rows_in_any_form_get_the_same_predictions(study, model, expected, tmp_path, data):
    size = data.draw(st.sampled_from([1, 1, 2, 20]))
    rows = data.draw(st.lists(st.integers(0, ROWS - 1), min_size=size, max_size=size, unique=True))
    table = spelled(VALUES.loc[rows], lambda spellings: data.draw(st.sampled_from(spellings)))
    name, output = data.draw(st.sampled_from(list(FORMS))), tmp_path / "out.parquet"
    FORMS[name](table, tmp_path / name)
    found = [model.predict_table(table)]
    for folder in (study.folder, study / "model"):
        assert (
            main(["predict", str(tmp_path / name), "--output", str(output), "-d", str(folder)]) == 0
        )
        found.append(pd.read_parquet(output))
    for each in found:
        np.testing.assert_allclose(each[expected.columns], expected.loc[rows], atol=1e-9)


def test_a_code_among_new_rows_is_refused_even_in_one_row(model):
    with pytest.raises(HeldoutError, match="'weight' has -999, far from any value in training"):
        model.predict(spelled(VALUES[:1]).assign(weight=-999))


def test_labels_come_back_as_the_table_had_them_and_score_takes_either_type(model):
    rows = spelled(VALUES)
    assert model.classes_.tolist() == ["1", "10", "2"]
    accuracy = np.mean(model.predict(rows) == LABELS)
    assert model.score(rows, LABELS) == model.score(rows, LABELS.astype(int)) == accuracy > 0.7


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:::shap")
def test_shap_explains_a_table_with_categories(model):
    import shap  # It takes seconds to load.

    rows = spelled(VALUES[:6])
    explainer = shap.KernelExplainer(model.predict_proba, rows[1:])
    values = explainer.shap_values(rows[:1], silent=True)[0]
    np.testing.assert_allclose(
        explainer.expected_value + values.sum(axis=0), model.predict_proba(rows[:1])[0], atol=1e-6
    )
    assert rows.columns[np.abs(values).sum(axis=1).argmax()] in ("weight", "member")
