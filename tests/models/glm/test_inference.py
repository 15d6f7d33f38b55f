"""Tests of nested models and of splines, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from heldout.config.split import Split
from heldout.models.glm import fitting
from heldout.models.glm.design import nonlinear_terms
from heldout.models.glm.nested import nested_tests
from tests.support.glms import TARGETS, Fit, made_up

TASKS = [*TARGETS, "survival"]


def timed(rows=300):
    table, random = made_up(rows=rows), np.random.default_rng(1)
    until = random.exponential(size=rows) * np.exp((100 - table["amount"]) / 60)
    return table.assign(years=np.minimum(until, 2).round(1) + 0.1, died=(until < 2).astype(int))


def fit(table, features, task="binary", groups=None, **keys):
    data, split = {"features": features}, None if groups is None else Split(group="patient")
    if task == "survival":
        data |= {"task": task, "target": "years", "event": "died", "horizon": 1}
    task = "binary" if task == "survival" else task
    return Fit(table, task, groups, data, split, **{"penalty": "none"} | keys)


def compared(large, small):
    models = {"large": large.fitted.run.inferences, "small": small.fitted.run.inferences}
    return list(nested_tests(models))


def reference(table, inputs, task, **options):
    if task == "survival":
        return sm.PHReg(table["years"], inputs, table["died"], ties="efron").fit()
    model = {"binary": sm.Logit, "multiclass": sm.MNLogit, "regression": sm.OLS}[task]
    labels = table[TARGETS[task]]
    labels = pd.Categorical(labels).codes if task == "multiclass" else labels.to_numpy()
    return model(labels, sm.add_constant(np.asarray(inputs))).fit(disp=0, **options)


def coded(table, columns):
    return pd.get_dummies(table[columns], drop_first=True, dtype=float)


@pytest.mark.parametrize("task", TASKS)
def test_the_likelihood_ratio_is_that_of_statsmodels(task):
    table, columns = timed(), [["x", "dose", "ward"], ["x"]]
    (found,) = compared(*(fit(table, its, task) for its in columns))
    large, small = (reference(table, coded(table, its), task) for its in columns)
    ratio, df = 2 * (large.llf - small.llf), large.params.size - small.params.size
    expected = ratio, stats.chi2.sf(ratio, df), df
    expected = large.compare_f_test(small) if task == "regression" else expected
    assert (found.test.statistic, found.test.p_value, found.test.df) == pytest.approx(
        expected, 1e-5
    )
    assert (found.model, found.terms) == ("large", ["dose", "ward=a", "ward=c"])


def test_nesting_goes_by_the_values_of_the_terms():
    table = made_up().assign(decades=lambda its: its["x"] / 10)
    large = fit(table, ["x", "ward"], splines=["x"], reference={"ward": "a"})
    assert compared(large, fit(table, ["decades", "ward"]))[0].terms == ["x'", "x''"]
    assert not compared(large, fit(table, ["x", "ward"], splines=["x"], knots=3))
    assert not compared(large, fit(table, ["dose"]))
    assert not compared(large, fit(table, ["x"], penalty="ridge"))
    assert not compared(large, fit(table[1:], ["x"]))
    table.loc[:30, "x"] = np.nan
    assert not compared(fit(table, ["x", "dose"], missing_indicators=["x"]), fit(table, ["x"]))


def test_with_groups_it_is_the_robust_wald_test():
    table = made_up()
    (found,) = compared(
        *(fit(table, its, groups=table["patient"]) for its in (["x", "ward"], ["x"]))
    )
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": table["patient"]}}
    large = reference(table, coded(table, ["x", "ward"]), "binary", **robust)
    wald = large.wald_test(np.eye(4)[2:], scalar=True).statistic
    assert (found.test.method, found.test.df, found.test.df_error) == ("robust Wald", 2, 58)
    assert found.test.statistic == pytest.approx(wald * 58 / 59 / 2, 1e-5)


def test_under_imputation_it_is_d1_of_the_completed_tables(monkeypatch):
    table, drawn, completions = made_up(), [], fitting.completions
    table.loc[:80, "dose"] = np.nan
    monkeypatch.setattr(
        fitting, "completions", lambda *its: drawn.extend(completions(*its)) or drawn
    )
    (found,) = compared(fit(table, ["dose", "patient", "x"]), fit(table, ["x"]))
    fits = [reference(table, inputs[:, np.ptp(inputs, axis=0) > 0], "binary") for inputs in drawn]
    values = np.array([its.params[1:3] for its in fits])
    within = np.linalg.inv(np.mean([its.cov_params()[1:3, 1:3] for its in fits], axis=0))
    r, t = (1 + 1 / 20) * np.trace(np.cov(values.T) @ within) / 2, 2 * 19
    d1 = values.mean(axis=0) @ within @ values.mean(axis=0) / (2 * (1 + r))
    p_value = stats.f.sf(d1, 2, 4 + (t - 4) * (1 + (1 - 2 / t) / r) ** 2)
    assert found.test.method == "pooled Wald"
    assert (found.test.statistic, found.test.p_value) == pytest.approx((d1, p_value), 1e-4)


@pytest.mark.parametrize("task", TASKS)
def test_a_splines_band_and_test_are_those_of_statsmodels(task):
    table = timed()
    found = fit(
        table,
        ["dose", "x"],
        task,
        splines=["x"],
        **{"reference": {"kind": "k0"}} if task == "multiclass" else {},
    )
    (spline,), knots = found.fitted.run.inferences[0].splines, found.stored.blocks["x"].knots

    def basis(values):
        return np.column_stack([values, nonlinear_terms(np.array(values), knots)])

    own = reference(table, np.column_stack([table["dose"], basis(table["x"])]), task)
    values, covariance = np.ravel(own.params, "F"), np.asarray(own.cov_params())
    contrast = basis(spline.grid) - basis([table["x"].median()])
    critical = stats.t.ppf(0.975, own.df_resid) if task == "regression" else stats.norm.ppf(0.975)
    terms = np.arange(len(values)).reshape(len(spline.effects), -1)[:, -3:]
    for effect, its in zip(spline.effects, terms, strict=True):
        errors = np.sqrt(((contrast @ covariance[np.ix_(its, its)]) * contrast).sum(axis=1))
        np.testing.assert_allclose(effect.values, contrast @ values[its], atol=1e-4)
        np.testing.assert_allclose(
            effect.high, contrast @ values[its] + critical * errors, atol=1e-4
        )
    bends = terms[:, 1:].ravel()
    wald = values[bends] @ np.linalg.solve(covariance[np.ix_(bends, bends)], values[bends])
    p_value = stats.chi2.sf(wald, len(bends))
    p_value = stats.f.sf(wald / 2, 2, own.df_resid) if task == "regression" else p_value
    assert spline.nonlinearity.p_value == pytest.approx(p_value, 1e-4)


def test_a_penalised_spline_has_a_curve_and_no_band_or_test():
    (spline,) = (
        fit(made_up(), ["x"], splines=["x"], penalty="ridge").fitted.run.inferences[0].splines
    )
    (effect,) = spline.effects
    assert (effect.low, spline.nonlinearity) == (None, None)
    assert effect.values[0] < 0 < effect.values[-1]


def test_formulas_are_nested_and_a_splines_interaction_is_tested_with_it():
    table = made_up()
    large = fit(table, ["x", "ward"], formula="rcs(x, 3) * ward", reference={"ward": "a"})
    (found,) = compared(large, fit(table, ["x", "ward"], formula="I(x / 10) * ward"))
    (spline,) = large.fitted.run.inferences[0].splines
    bend = nonlinear_terms(table["x"].to_numpy(), large.stored.blocks["x"].knots)
    levels = np.column_stack([np.ones(len(table)), coded(table, ["ward"])])
    lines = np.column_stack([levels[:, 1:], levels * table[["x"]].to_numpy()])
    curves, lines = (
        reference(table, its, "binary") for its in (np.hstack([lines, levels * bend]), lines)
    )
    assert (found.test.statistic, found.test.df) == pytest.approx((2 * (curves.llf - lines.llf), 3))
    wald = curves.wald_test(np.eye(9)[6:], scalar=True).statistic
    assert (spline.nonlinearity.statistic, spline.where) == (pytest.approx(wald, 1e-5), "ward is a")
