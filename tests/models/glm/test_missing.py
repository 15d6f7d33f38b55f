"""Missing values: unbiased coefficients, and predictions that rest on the row alone."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import Ridge

from heldout.errors import HeldoutError
from heldout.models.glm import fitting
from heldout.models.glm.kind import Glm
from tests.support.glms import Fit, made_up


@pytest.fixture(autouse=True)
def few_imputations(monkeypatch):
    monkeypatch.setattr(fitting, "IMPUTATIONS", 4)


SURVIVAL = {"task": "survival", "target": "years", "event": "died", "horizon": 1}


def confounded(rows=3000, effect=lambda x: x):
    """Every outcome depends on x alone, with which z correlates."""
    random = np.random.default_rng(0)
    z = random.normal(size=rows)
    x = 0.8 * z + 0.6 * random.normal(size=rows)
    linear = effect(x)
    until, lost = random.exponential(np.exp(-linear)), random.exponential(2, rows)
    scores = np.outer(linear, [0, 1, -1]) + random.gumbel(size=(rows, 3))
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "y": (random.random(rows) < expit(linear)) * 1,
            "amount": linear + random.normal(size=rows),
            "kind": np.array(["k0", "k1", "k2"])[scores.argmax(axis=1)],
            "years": np.minimum(until, lost),
            "died": (until <= lost) * 1,
        }
    )


def with_blanks(table, column="x", share=0.35):
    is_blank = np.random.default_rng(list(column.encode())).random(len(table)) < share
    return table.assign(**{column: table[column].mask(is_blank)})


def fit(table, task="binary", **keys):
    data = {"features": ["x", "z"]} | (SURVIVAL if task == "survival" else {})
    return Fit(table, task.replace("survival", "binary"), data=data, penalty="none", **keys)


def errors_of(rows):
    return (rows["high"] - rows["low"]) / 3.92


def predicted(found, **columns):
    table = found.samples.table
    for name, values in columns.items():
        column = pa.array(values, table[name].type, from_pandas=True)
        table = table.set_column(table.column_names.index(name), name, column)
    return found.fitted.predict(table).values[:, 0]


@pytest.mark.parametrize("task", ["binary", "regression", "multiclass", "survival"])
def test_a_column_gets_no_effect_from_a_missing_one_that_it_correlates_with(task):
    keys = {"reference": {"kind": "k0"}} if task == "multiclass" else {}
    rows = fit(with_blanks(confounded()), task, **keys).table.drop("(intercept)")
    assert set(rows.index) == {"x", "z"}
    assert (abs(rows["estimate"].abs() - (rows.index == "x")) < 3 * errors_of(rows)).all()


def test_a_missing_category_is_imputed_too():
    table = confounded(effect=lambda x: 1.0 * np.digitize(x, [-0.5, 0.5]))
    table["x"] = np.array(list("abc"))[np.digitize(table["x"], [-0.5, 0.5])]
    rows = fit(with_blanks(table), "regression", reference={"x": "a"}).table[1:]
    assert list(rows.index) == ["x=b", "x=c", "z"]
    assert (abs(rows["estimate"] - [1, 2, 0]) < 3 * errors_of(rows)).all()


def test_a_curved_effect_stays_curved():
    table = confounded(1500, lambda x: x**2 - 1)
    whole, found = (
        fit(its, splines="x", knots=3) for its in (table, with_blanks(table, share=0.5))
    )
    gap = found.table["estimate"] - whole.table["estimate"]
    assert (gap.abs() < 3 * errors_of(found.table)).all()


def test_the_intervals_follow_rubins_rules(monkeypatch):
    table, draws = confounded(60), np.random.default_rng(1).normal(size=(20, 60))

    def completions(inputs, *_):
        return (np.where(np.isnan(inputs), np.outer(draw, [1, 0, 0]), inputs) for draw in draws)

    monkeypatch.setattr(fitting, "completions", completions)
    table = with_blanks(table)
    x = table["x"]
    filled = [table.assign(x=x.fillna(pd.Series(x.mean() + x.std(ddof=0) * d))) for d in draws]
    results = [sm.OLS(its["amount"], sm.add_constant(its[["x", "z"]])).fit() for its in filled]
    estimates = np.array([its.params for its in results])
    between = (1 + 1 / 20) * estimates.var(axis=0, ddof=1)
    total = np.mean([its.bse**2 for its in results], axis=0) + between
    old, observed = 19 / (between / total) ** 2, 58 / 60 * 57 * (1 - between / total)
    expected = stats.t.interval(
        0.95, old * observed / (old + observed), estimates.mean(0), total**0.5
    )
    np.testing.assert_allclose(fit(table, "regression").table[["low", "high"]].T, expected)


def test_imputing_adds_no_information_to_that_of_the_known_values(monkeypatch):
    """A lone column's slope rests on the rows that have it, however many others there are."""
    monkeypatch.setattr(fitting, "IMPUTATIONS", 50)
    table = with_blanks(confounded(1000, lambda x: 0 * x), share=0.9)
    found = Fit(table, "regression", data={"features": ["x"]}, penalty="none").table
    known = table.dropna()
    expected = sm.OLS(known["amount"], sm.add_constant(known["x"])).fit().bse["x"]
    assert 0.7 < errors_of(found)["x"] / expected < 1.6


def test_the_imputer_for_predicting_never_sees_the_outcome():
    table = with_blanks(with_blanks(made_up()), "ward")
    first, again, other = (
        Fit(t, penalty="none").stored for t in (table, table, table.assign(y=made_up(1)["y"]))
    )
    assert first == again
    assert first.imputer == other.imputer
    assert first.weights != other.weights


def test_a_blank_in_a_column_that_had_none_is_its_regression_on_the_others():
    table = confounded(300)
    found, z = fit(table), table[["z"]] / table["z"].std(ddof=0)
    expected = Ridge(alpha=1).fit(z, table["x"]).predict(z)
    np.testing.assert_allclose(predicted(found, x=[None] * 300), predicted(found, x=expected))
    assert "regression on the other predictors" in Glm(kind="glm", penalty="none").missing_numbers


@pytest.mark.parametrize("keys", [{}, {"penalty": "none", "missing_indicators": ["x", "dose"]}])
def test_without_imputation_a_blank_is_the_mean_and_is_flagged_only_if_training_had_any(keys):
    table = with_blanks(made_up())
    found = Fit(table, "regression", **keys)
    assert [term for term in found.table.index if "missing" in term] == ["x=(missing)"]
    for name, step in ("dose", 0), ("x", found.table.loc["x=(missing)", "estimate"]):
        at_mean = predicted(found, **{name: [table[name].mean()] * 300})
        np.testing.assert_allclose(predicted(found, **{name: [None] * 300}), at_mean + step)
    assert "training mean, with an indicator if" in Glm(kind="glm", **keys).missing_numbers


def test_the_stated_equations_give_each_rows_prediction_whatever_the_other_rows():
    table = with_blanks(with_blanks(made_up().assign(dose=lambda t: t.dose + t.x / 99)), "ward")
    found = Fit(with_blanks(table, "dose"), "regression", penalty="none")
    rows, equations = found.samples.table.to_pandas(), found.stored.if_missing
    terms = rows[["x", "dose"]].assign(**{"(intercept)": 1.0})
    for level in "ac":
        terms[f"ward={level}"] = (rows["ward"] == level).mask(rows["ward"].isna()).astype(float)
    is_blank, terms = terms.isna(), terms.fillna(0)
    for _ in range(60):
        for name, equation in equations.items():
            terms[name] = terms[name].mask(
                is_blank[name], terms[list(equation)] @ pd.Series(equation)
            )
    np.testing.assert_allclose(found.values[:, 0], terms @ found.table["estimate"])
    alone = [found.fitted.predict(found.samples.table.slice(at, 1)).values[0] for at in range(30)]
    np.testing.assert_allclose(alone, found.values[:30])


def test_a_few_blanks_that_share_an_outcome_separate_nothing():
    table = made_up()
    table.loc[table.query("y == 1").index[:3], ["x", "ward"]] = None
    found = Fit(table, penalty="none")
    assert not found.blank
    assert found.values[table["x"].isna()].max() < 0.9


def test_columns_that_are_collinear_and_missing_together_have_no_estimates():
    table = with_blanks(made_up()).assign(months=lambda t: 12 * t["x"])
    assert Fit(table, penalty="none").blank == {"x", "months"}


def test_dates_times_constants_and_empty_columns_can_have_blanks():
    table = made_up().assign(same=1.0, alike="a", empty=np.nan)
    table["on"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(table.index * 3, "D")
    table["at"] = [f"{row % 24:02}:{row % 60:02}" for row in table.index]
    for name in ("on", "at", "same", "alike"):
        table = with_blanks(table, name, 0.1)
    found = Fit(table, data={"time_of_day": ["at"]}, penalty="none")
    assert found.blank == {"(intercept)", "same", "empty", "empty=(missing)"}
    assert np.isfinite(found.values).all()


def test_a_column_with_too_few_values_is_refused():
    table = made_up()
    table.loc[4:, "x"] = np.nan
    with pytest.raises(HeldoutError, match="can't impute 'x', which has a value in only 4"):
        Fit(table, penalty="none")


def test_the_imputer_holds_nothing_of_a_level_of_one_row():
    table = made_up()
    table.loc[0, ["ward", "x"]] = "alone", 110
    slopes = Fit(table, penalty="none").stored.if_missing["x"]
    assert {term for term in slopes if "ward" in term} == {"ward=a", "ward=c"}


@pytest.mark.parametrize("count", [1, 2])
def test_nothing_stored_gives_away_a_lone_date(count):
    table, days = made_up(), [12345, 12400][:count]
    table["born"] = pd.Series(pd.to_datetime(days, unit="D"))
    block = Fit(table).stored.blocks["born"]
    assert not {block.centers[0] + k * block.scales[0] for k in (-1, 0, 1)} & set(days)
    assert str(days[0]) not in json.dumps(Fit(table).table["reference"].tolist())
