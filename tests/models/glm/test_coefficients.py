"""Estimates and intervals without a penalty, against statsmodels."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from scipy.interpolate import CubicSpline

from heldout.models.glm.design import knots_of, nonlinear_terms
from tests.support.glms import Fit, made_up

TERMS = "C(ward, Treatment('b')) + x + dose"
ORDER = ["(intercept)", "ward=a", "ward=c", "x", "dose"]
NUMBERS = ["estimate", "low", "high"]


def expected(result):
    return np.column_stack([result.params, result.conf_int()])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("is_grouped", [False, True])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_estimates_and_intervals_are_those_of_statsmodels(task, is_grouped, seed):
    table = made_up(seed)
    fit = Fit(table, task, table["patient"] if is_grouped else None, penalty="none")
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": table["patient"]}, "use_t": True}
    model = smf.logit(f"y ~ {TERMS}", table) if task == "binary" else None
    result = (model or smf.ols(f"amount ~ {TERMS}", table)).fit(**robust if is_grouped else {})
    found = fit.table.loc[ORDER]
    np.testing.assert_allclose(found[NUMBERS], expected(result), rtol=1e-6)
    np.testing.assert_allclose(fit.values[:, 0], result.predict(), rtol=1e-6)
    ratios = np.exp(expected(result)[1:]) if model else np.full((4, 3), np.nan)
    np.testing.assert_allclose(found[["ratio", "ratio_low", "ratio_high"]][1:], ratios, rtol=1e-5)
    assert found["reference"].dropna().tolist() == ["b", "b"]
    assert not fit.problems


@pytest.mark.parametrize("base", ["k0", "k2"])
def test_each_class_is_measured_against_the_reference_class(base):
    table = made_up()
    others = sorted({*table["kind"]} - {base})
    codes = table["kind"].map([base, *others].index)
    result = smf.mnlogit(f"code ~ {TERMS}", table.assign(code=codes)).fit()
    found = Fit(table, "multiclass", penalty="none", reference={"kind": base}).table
    assert set(found["reference_class"]) == {base}
    for at, name in enumerate(others):
        own = found[found["class"] == name].loc[ORDER]
        np.testing.assert_allclose(own["estimate"], result.params[at], rtol=1e-6)
        margins = 1.959964 * result.bse[at]
        np.testing.assert_allclose(own["high"] - own["estimate"], margins, rtol=1e-5)


@pytest.mark.parametrize("penalty", ["none", "ridge", "lasso"])
def test_a_reference_level_changes_the_terms_and_no_prediction(penalty):
    usual, other = (Fit(made_up(), penalty=penalty, reference=r) for r in ({}, {"Ward": "A"}))
    assert np.array_equal(usual.values, other.values)
    estimate = other.table.loc["ward=b", "estimate"]
    assert estimate == pytest.approx(-usual.table.loc["ward=a", "estimate"])


@pytest.mark.parametrize("penalty", ["none", "ridge", "lasso", "elastic_net"])
def test_the_table_alone_gives_the_predictions(penalty):
    table = made_up()
    table.loc[::9, "x"] = np.nan
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(table.index % 5, "D")
    fit = Fit(table, "regression", penalty=penalty, splines=["x"], knots=3, missing_indicators="x")
    rows = fit.table
    x = table["x"].fillna(float(rows.loc["x=(missing)", "reference"]))
    knots = rows.loc["x", "note"].partition(";")[0].partition(" at ")[2]
    low, middle, high = map(float, knots.split(", "))
    cubes = [np.maximum(x - knot, 0) ** 3 for knot in (low, middle, high)]
    bend = cubes[0] - (cubes[1] * (high - low) - cubes[2] * (middle - low)) / (high - middle)
    terms = {
        "(intercept)": 1,
        "x": x,
        "x'": bend / (high - low) ** 2,
        "x=(missing)": table["x"].isna(),
        "dose": table["dose"],
        "day": (table["day"] - pd.Timestamp("1970-01-01")).dt.days,
        "ward=a": table["ward"] == "a",
        "ward=c": table["ward"] == "c",
    }
    assert set(rows.index) == terms.keys()
    by_hand = sum(rows.loc[name, "estimate"] * values for name, values in terms.items())
    np.testing.assert_allclose(fit.values[:, 0], by_hand, rtol=1e-7)
    assert rows["low"].isna().all() == (penalty != "none")


@pytest.mark.parametrize("count", range(3, 8))
def test_a_spline_is_a_natural_cubic_spline_and_straight_outside_its_knots(count):
    knots = knots_of(np.random.default_rng(count).lognormal(size=200), np.ones(200), count)
    natural = CubicSpline(knots, nonlinear_terms(np.array(knots), knots), bc_type="natural")
    inside = np.linspace(knots[0], knots[-1], 50)
    np.testing.assert_allclose(nonlinear_terms(inside, knots), natural(inside), atol=1e-10)
    line = natural(knots[-1]) + 1e9 * natural(knots[-1], 1)
    np.testing.assert_allclose(nonlinear_terms(np.array([knots[-1] + 1e9]), knots)[0], line)


def test_knots_differ_even_if_most_values_are_zero():
    assert np.diff(knots_of(np.append(np.zeros(90), np.arange(10.0)), np.ones(100), 4)).all()


def test_a_splines_terms_have_no_odds_ratio():
    rows = Fit(made_up(), penalty="none", splines="x").table
    assert set(rows.index[rows["ratio"].isna()]) == {"(intercept)", "x", "x'", "x''"}


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_change_an_estimate_in_proportion(unit):
    table = made_up()
    usual, other = (Fit(table.assign(x=table["x"] * u), penalty="none") for u in (1, unit))
    np.testing.assert_allclose(other.table.loc["x", NUMBERS] * unit, usual.table.loc["x", NUMBERS])


def test_each_target_is_fitted_on_its_own_labelled_rows():
    table = made_up()
    table["amount"] = made_up(1)["y"].where((table.index % 3 > 0) & (table["ward"] != "a"))
    table["kind"] = np.where(table.index % 2, 0, np.nan)
    table.loc[0, "kind"] = 1
    found = Fit(table, data={"target": ["y", "amount", "kind"]}, penalty="none").table
    result = smf.logit(f"amount ~ {TERMS}", table.dropna(subset="amount")).fit()
    own = found[found["target"] == "amount"]
    np.testing.assert_allclose(own.loc[ORDER[:1] + ORDER[2:], NUMBERS], expected(result), 1e-6)
    assert own.loc["ward=a", "note"] == "no estimate: constant in the training rows"


def test_a_level_within_one_group_gets_no_robust_interval():
    table = made_up()
    table.loc[table["patient"] == 3, "ward"] = "d"
    rows = Fit(table, "regression", table["patient"], penalty="none").table
    assert rows.index[rows["low"].isna()].tolist() == ["ward=d"]


def test_an_unseen_level_is_the_average_level():
    fit = Fit(made_up(), "regression", penalty="none")
    rows = fit.samples.table
    rows = rows.set_column(rows.column_names.index("ward"), "ward", pa.array(["new"] * len(rows)))
    assert fit.fitted.predict(rows).values.mean() == pytest.approx(fit.values.mean())


@pytest.mark.parametrize("penalty", ["none", "ridge"])
def test_one_row_of_a_rare_level_does_not_decide_for_unseen_levels(penalty):
    table = made_up()
    table.loc[0, ["ward", "amount"]] = "odd", table["amount"].max() + 5 * table["amount"].std()
    fit = Fit(table, "regression", penalty=penalty)
    rows = fit.samples.table
    rows = rows.set_column(rows.column_names.index("ward"), "ward", pa.array(["new"] * len(rows)))
    assert fit.fitted.predict(rows).values.mean() == pytest.approx(fit.values.mean())


def test_times_of_day_and_dates_have_cycles():
    table = made_up()
    minutes = np.random.default_rng(0).integers(0, 1440, len(table))
    table["at"] = [f"{m // 60:02}:{m % 60:02}" if m % 11 else None for m in minutes]
    table["on"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(table.index * 3, "D")
    table["on"] = table["on"].where(table.index % 13 > 0)
    table["amount"] = 5 * np.sin(2 * np.pi * minutes / 1440) * table["at"].notna() + table["x"]
    keys = {"penalty": "none", "missing_indicators": ["at", "on"]}
    fit = Fit(table, "regression", data={"time_of_day": ["at"]}, **keys)
    assert fit.table.loc["at (day sine)", "estimate"] == pytest.approx(5)
    assert {"on", "on=(missing)", "on (year cosine)", "at=(missing)"} < set(fit.table.index)
    assert not fit.blank


def test_a_users_text_is_no_formula():
    table = made_up().rename(columns={"ward": "=ward"}).replace({"b": "@b"})
    assert Fit(table).table.loc["'=ward=a", "reference"] == "'@b"
