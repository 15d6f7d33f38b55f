"""A published equation, against the same sums by hand and against statsmodels."""

import math
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pydantic import ValidationError

from heldout.config.study import Config
from heldout.errors import HeldoutError
from heldout.features.preprocessing import Preprocessing
from heldout.models.equation.checks import check_equations, check_external
from heldout.models.learner import FitContext
from heldout.models.prepared import Prepared
from tests.support.glms import made_up
from tests.support.samples import external_of, samples_of

TERMS = {"I((X - 50)/10)": 0.5, "log(dose)": 0.2, "ward=C": 0.9, "x:ward=a": -0.01}
SURVIVAL = {"task": "survival", "target": "time", "event": "y", "positive": 1, "horizon": 2}
DATA = {
    "binary": {"task": "binary", "target": "y"},
    "regression": {"task": "regression", "target": "amount"},
    "survival": SURVIVAL,
}


def cohort():
    table = made_up().drop(columns=["kind", "patient"])
    times = np.random.default_rng(1).exponential(3 * np.exp((50 - table["x"]) / 15))
    return table.assign(time=times, id=[f"r{row:03}" for row in table.index])


def by_hand(table):
    x, ward = table["x"], table["ward"]
    total = 0.05 * (x - 50) + 0.2 * np.log(table["dose"]) + 0.9 * (ward == "c")
    return (total - 0.01 * x * (ward == "a")).to_numpy()


class Study:
    def __init__(self, task="binary", table=None, data=None, **keys):
        data = data or DATA[task] | {"features": ["x", "dose", "ward"]}
        level = {"baseline_survival": {1: 0.9, 2: 0.8}} if task == "survival" else {"intercept": -1}
        model = {"kind": "equation", "terms": TERMS} | level | keys
        self.config = Config(data={"path": "t", **data}, models={"m": model})
        self.model = self.config.model("m")
        self.samples = samples_of(cohort() if table is None else table, id="id", **data)

    def fit(self, rows=True):
        train = self.samples.where(np.full(len(self.samples), rows))
        own = Preprocessing.fit(train).for_model(self.model.columns)
        return self.model.fit(Prepared.of(train, own), None, FitContext(0, 1, Path(), "", math.inf))

    def check(self, folder):
        self.samples.save(folder / "samples.parquet", {})
        check_equations(self.config, folder / "samples.parquet")


@pytest.mark.parametrize("task", DATA)
def test_without_a_training_row_it_predicts_as_published_and_after_loading(task, tmp_path):
    study, linear = Study(task), by_hand(cohort())
    study.fit(rows=False).save(tmp_path, {})
    loaded = study.model.load_predictor(tmp_path / "equation.json", None, "cpu", 1)
    expected = {
        "binary": 1 / (1 + np.exp(1 - linear)),
        "regression": linear - 1,
        "survival": 1 - 0.8 ** np.exp(linear),
    }
    np.testing.assert_allclose(loaded.predict(study.samples.table).values[:, 0], expected[task])


@pytest.mark.parametrize("update", ["intercept", "slope"])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_an_update_is_a_regression_on_the_linear_predictor(task, update):
    study, table = Study(task, update=update), cohort()
    linear, family = by_hand(table) - 1, sm.families.Binomial() if task == "binary" else None
    inputs, offset = sm.add_constant(linear), None
    if update == "intercept":
        inputs, offset = inputs[:, :1], linear
    result = sm.GLM(table[DATA[task]["target"]], inputs, family, offset=offset).fit()
    fitted = study.fit()
    assert [fitted.stored.shift, fitted.stored.slope] == pytest.approx([*result.params, 1][:2])
    values = fitted.predict(study.samples.table).values[:, 0]
    np.testing.assert_allclose(values, result.fittedvalues, rtol=1e-6)


@pytest.mark.parametrize("update", ["intercept", "slope"])
def test_an_update_for_survival_is_a_cox_regression_up_to_the_horizon(update):
    study, table = Study("survival", update=update), cohort()
    linear, times = by_hand(table), table["time"].clip(upper=2)
    events = table["y"] * (table["time"] <= 2)
    slope = sm.PHReg(times, linear[:, None], events).fit().params[0] if update == "slope" else 1
    relative = np.exp(slope * linear)
    hazard = sum(1 / relative[times >= time].sum() for time in times[events == 1])
    values = study.fit().predict(study.samples.table).values[:, 0]
    np.testing.assert_allclose(values, 1 - np.exp(-hazard * relative), rtol=1e-6)


@pytest.mark.parametrize("unit", [1, 10])
@pytest.mark.parametrize("update", ["intercept", "slope"])
@pytest.mark.parametrize("task", DATA)
def test_a_weighted_update_is_that_of_repeated_rows(task, update, unit):
    table = cohort()
    counts = np.where(table["y"], 1, 2 + 3 * (table["x"] > 50))  # Copies of an event would be ties.
    data = DATA[task] | {"features": ["x", "dose", "ward"], "weight": "w"}
    found = Study(task, table.assign(w=unit * counts), data, update=update).fit().stored
    copies = table.loc[table.index.repeat(counts)].assign(id=range(counts.sum()))
    expected = Study(task, copies, update=update).fit().stored
    assert [found.shift, found.slope] == pytest.approx([expected.shift, expected.slope])


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("wart=a", "models.m.terms: .* no column 'wart'. Did you mean 'ward'"),
        ("ward=d", "no row has 'd' in 'ward'"),
        ("x=3", "no row has '3.0' in 'x'"),
        ("x=>50", r"holds numbers.*I\(x > 50\)"),
        ("ward", "is a categorical column"),
        ("log(x - 20)", r"logarithm of 0 or less in 1 row \('r238'\)"),
        ("I(log(x - 20) > 0)", "logarithm of 0 or less"),
        ("dose", r"'dose', which is blank in 2 rows \('r003', 'r004'\)"),
    ],
)
def test_a_term_that_the_table_cant_supply_stops_the_study(term, message, tmp_path):
    table = cohort()
    table["x"] = table["x"].clip(lower=21).mask(table.index == 238, 20)
    table.loc[3:4, "dose"] = np.nan
    with pytest.raises(HeldoutError, match=message):
        Study(table=table, terms={term: 1}).check(tmp_path)


def test_several_levels_without_a_term_get_a_warning(tmp_path, caplog):
    Study().check(tmp_path)
    assert not caplog.text
    Study(terms={"ward=a": 1}).check(tmp_path)
    assert "no term names 'b', 'c' in 'ward'" in caplog.text


@pytest.mark.parametrize(
    ("task", "keys", "message"),
    [
        ("binary", {"intercept": None}, "needs `intercept`"),
        ("survival", {"intercept": 1}, "needs `baseline_survival`, not `intercept`"),
        ("survival", {"baseline_survival": {5: 0.8}}, "no entry for the horizon 2"),
        ("binary", {"features": ["x"]}, "Remove `features`"),
        ("binary", {"terms": {"x:dose": 1, "dose : x": 2}}, "are one term"),
    ],
)
def test_keys_that_dont_fit_are_refused(task, keys, message):
    with pytest.raises(ValidationError, match=message):
        Study(task, **keys)


@pytest.mark.parametrize(
    ("keys", "others", "expected"),
    [
        ({}, {}, ["e"]),
        ({}, {"g": {"kind": "glm"}}, ["g"]),
        ({"ensemble": True}, {"g": {"kind": "glm"}}, ["e", "g"]),
        ({"update": "slope"}, {"g": {"kind": "glm"}}, ["e", "g"]),
    ],
)
def test_as_published_it_joins_no_ensemble_of_other_models(keys, others, expected):
    models = {"e": {"kind": "equation", "terms": TERMS, "intercept": 0} | keys} | others
    config = Config(data={"path": "t", **DATA["binary"]}, models=models)
    assert config.in_the_ensemble == Config(**config.resolved()).in_the_ensemble == expected


@pytest.mark.skipif("HELDOUT_DATA" not in os.environ, reason="needs real data")
def test_the_rotterdam_equation_gives_its_published_figures_in_the_german_cohort():
    terms = {"size=20-50": 0.34184, "size=>50": 0.57355, "grade3": 0.36171}
    terms |= {"nodes_capped": 0.30397, "nodes_spline": -0.81117}
    data = SURVIVAL | {"target": "years5", "event": "event5", "horizon": 4.99}
    data["features"] = ["size", "grade3", "nodes_capped", "nodes_spline"]
    table = pd.read_csv(Path(os.environ["HELDOUT_DATA"], "gbsg.csv"))
    study = Study("survival", table, data, terms=terms, baseline_survival=0.80385)
    predictions = study.fit(rows=False).predict(study.samples.table)
    scorer = study.samples.schema.task.scorer(study.samples.outcome, predictions, None)
    expected = {"harrell_c": 0.6524, "uno_c": 0.63534, "roc_auc": 0.67743, "brier_score": 0.22486}
    expected |= {"observed_expected": 1.01756, "calibration_slope": 1.0562}
    found = scorer.measure(np.ones((1, len(table))), expected).metrics
    assert {name: its[0] for name, its in found.items()} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("level", "message"), [("d", "has 'd' in 'ward'"), (None, "is blank in")])
def test_an_external_set_that_it_cannot_predict_is_refused(tmp_path, level, message):
    study, paths = Study("binary"), [tmp_path / "study.parquet", tmp_path / "other.parquet"]
    study.samples.save(paths[0], {})
    check_external({"m": study.model.settings()}, paths[0], paths[0])
    external_of(cohort().replace({"ward": {"b": level}}), study.samples).save(paths[1], {})
    with pytest.raises(HeldoutError, match=message):
        check_external({"m": study.model.settings()}, *paths)
