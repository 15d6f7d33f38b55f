"""Sample weights, against repeated rows, statsmodels, scikit-learn and R's coxph."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

from heldout.config.split import Split
from heldout.core.outcome import Outcome
from heldout.core.task import task_for
from heldout.models.glm import fitting
from heldout.models.glm.cox import cox_losses
from heldout.models.glm.nested import nested_tests
from heldout.models.glm.penalised import held_out_rows, lasso_losses, ridge_losses
from heldout.models.glm.response import Response
from heldout.report.sections import added_value, equations
from tests.models.glm.test_cox import inputs_of, table_of
from tests.support.glms import TARGETS, Fit

TASKS = [*TARGETS, "survival"]
PENALTIES = ["none", "ridge", "lasso", "elastic_net"]
INTERCEPT = "(intercept)"


def survey(digits=0, seed=0):
    """The weights are uneven, and higher in censored rows."""
    table = table_of(digits, seed=seed)
    uneven = np.random.default_rng(2).lognormal(0, 0.7, len(table))
    return table.assign(w=uneven * (3 - 2 * table["died"]))


def fit(table, task, features=("dose", "ward", "x"), groups=None, **keys):
    data = {"features": list(features)} | ({"weight": "w"} if "w" in table else {})
    if task in ("survival", "competing"):
        data |= {"task": "survival", "target": "years", "event": "died", "horizon": 2}
        data |= {"positive": 1, "competing": [2]} if task == "competing" else {}
    split = None if groups is None else Split(group="patient")
    task = task if task in TARGETS else "binary"
    return Fit(table, task, groups, data, split, **{"penalty": "none"} | keys)


def repeated(table):
    return table.loc[table.index.repeat(table["w"])].drop(columns="w")


def errors_of(found, freedom):
    return (found["high"] - found["estimate"]) / stats.t.ppf(0.975, freedom)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("task", TASKS)
def test_whole_weights_give_the_coefficients_of_repeated_rows(task, penalty, seed):
    table, random = survey(seed=seed), np.random.default_rng(seed)
    table["w"] = random.integers(1, 4, 300) * (1 + 4 * (table["ward"] == "c") + (table["x"] > 55))
    if task == "survival":  # Copies of an event would be ties.
        table.loc[table["died"] == 1, "w"] = 1
    keys = {"formula": "x * ward + log(dose)", "penalty": penalty}
    if penalty != "none":
        keys["strength"] = 10 ** random.uniform(-2.5, -1.5)
        table.loc[:40, "dose"] = np.nan
    found, expected = (fit(its, task, **keys) for its in (table, repeated(table)))
    pd.testing.assert_series_equal(
        found.table["estimate"], expected.table["estimate"], rtol=1e-4, atol=1e-5
    )
    np.testing.assert_allclose(found.values.repeat(table["w"], 0), expected.values, 1e-4)


def test_knots_and_the_median_are_quantiles_of_the_population():
    table = survey().assign(w=lambda t: 1 + 6 * (t["x"] > 55))
    found, population = fit(table, "binary", splines=["x"]), repeated(table)["x"]
    *knots, median = np.quantile(population, [0.05, 0.35, 0.65, 0.95, 0.5], method="inverted_cdf")
    assert found.stored.blocks["x"].knots == pytest.approx(knots)
    assert found.fitted.run.inferences[0].splines[0].median == pytest.approx(median)


@pytest.mark.parametrize("factor", [10, 1e-7 / 3])
@pytest.mark.parametrize("penalty", ["none", "ridge", "lasso"])
@pytest.mark.parametrize("task", [*TASKS, "competing"])
def test_the_unit_of_the_weights_changes_nothing(task, penalty, factor, monkeypatch):
    monkeypatch.setattr(fitting, "IMPUTATIONS", 3)
    table = survey().assign(w=lambda t: 1 + 2 * (t.index % 2))
    table.loc[:40, "dose"] = np.nan
    table.loc[::4, "died"] *= 2 if task == "competing" else 1
    one, other = (
        fit(table.assign(w=table["w"] * by), task, penalty=penalty, splines=["x"])
        for by in (1, factor)
    )
    assert one.stored.strengths == pytest.approx(other.stored.strengths)
    pd.testing.assert_frame_equal(one.table, other.table, rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose(one.values, other.values, 1e-4)


@pytest.mark.parametrize("task", TASKS)
def test_equal_weights_are_no_weights(task):
    found, expected = fit(survey().assign(w=7.3), task), fit(survey().drop(columns="w"), task)
    pd.testing.assert_frame_equal(found.table, expected.table, rtol=1e-12, atol=0)


def of_statsmodels(table, task, groups):
    """Its glm takes the weights, and makes the same small-sample correction for clusters."""
    inputs = sm.add_constant(inputs_of(table).astype(float))
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": groups}}
    if task == "regression":
        return sm.WLS(table["amount"], inputs, table["w"]).fit(**robust)
    with pytest.warns(match="cov_type not fully supported"):
        return sm.GLM(table["y"], inputs, sm.families.Binomial(), var_weights=table["w"]).fit(
            **robust
        )


@pytest.mark.parametrize("has_groups", [False, True])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_intervals_and_nested_tests_are_the_robust_ones_of_statsmodels(task, has_groups):
    table = survey()
    groups, units = (table["patient"],) * 2 if has_groups else (None, table.index)
    large, small = (fit(table, task, its, groups) for its in (["dose", "ward", "x"], ["dose", "x"]))
    expected, freedom = of_statsmodels(table, task, np.asarray(units)), max(units)
    np.testing.assert_allclose(large.table["estimate"], expected.params, 1e-6)
    np.testing.assert_allclose(errors_of(large.table, freedom), expected.bse, 1e-6)
    interval = "cluster-robust interval from 60 groups" if has_groups else "robust interval"
    assert set(large.table["note"]) == {f"fitted with the weights; {interval}"}

    (found,) = nested_tests({"l": large.fitted.run.inferences, "s": small.fitted.run.inferences})
    wald = expected.wald_test(np.eye(5)[2:4], use_f=False, scalar=True).statistic
    assert (found.test.method, found.test.df_error) == ("weighted robust Wald", freedom - 1)
    assert found.test.statistic == pytest.approx(wald * (freedom - 1) / freedom / 2, 1e-5)


def test_multinomial_intervals_are_those_of_repeated_rows_in_clusters():
    table = survey().assign(w=lambda t: np.ceil(t["w"]).astype(int))
    found, rows = fit(table, "multiclass", reference={"kind": "k0"}).table, repeated(table)
    model = sm.MNLogit(
        pd.Categorical(rows["kind"]).codes, sm.add_constant(inputs_of(rows).astype(float))
    )
    options = {"groups": np.asarray(rows.index), "use_correction": False}
    expected = model.fit(disp=0, cov_type="cluster", cov_kwds=options).bse * np.sqrt(300 / 295)
    np.testing.assert_allclose(errors_of(found, 299), expected.ravel("F"), 1e-5)


COXPH = {
    "estimates": [-0.2340972856, 0.1399418230, -0.0367761361, 0.0478314361],
    300: [1.3853958346, 0.3129435843, 0.2946140371, 0.0113369717],
    60: [1.4253543359, 0.3340501760, 0.3160448462, 0.0122655355],
    "risks": [0.311026516, 0.284591134, 0.427838274],
}
"""From R's survival 3.8.12, with `weights = w`, and `robust = TRUE` or `cluster = patient`."""


@pytest.mark.parametrize("units", [300, 60])
def test_a_cox_model_with_ties_equals_that_of_r(units):
    table = survey()
    found = fit(table, "survival", groups=table["patient"] if units == 60 else None)
    errors = errors_of(found.table[1:], units - 1) * np.sqrt((units - 1) / units)
    np.testing.assert_allclose(found.table["estimate"][1:], COXPH["estimates"], 1e-6)
    np.testing.assert_allclose(errors, COXPH[units], 1e-6)
    np.testing.assert_allclose(found.values[:3, 0], COXPH["risks"], 1e-6)


def test_each_cause_is_a_weighted_cox_model_in_which_the_other_censors():
    table = survey()
    table.loc[table.index[table["died"] == 0][::2], "died"] = 2
    found = fit(table, "competing", reference={"ward": "b"}).table.query("target == 'event'")
    np.testing.assert_allclose(found["estimate"][1:], COXPH["estimates"], 1e-6)


def test_the_check_of_proportional_hazards_is_a_robust_score_test():
    table = survey(9)
    found = fit(table, "survival").table[1:]
    x, w, times = inputs_of(table).astype(float), table["w"].to_numpy(), table["years"].to_numpy()
    hazards, events = w * np.exp(x @ found["estimate"].to_numpy()), np.flatnonzero(table["died"])
    ranks = [w[events] @ np.sign(times[at] - times[events]) for at in events]
    # Each row's score, and the information, of the terms and of their products with the rank.
    scores, information = np.zeros((300, 8)), np.zeros((8, 8))
    for at, rank in zip(events, ranks, strict=True):
        shares, both = hazards * (times >= times[at]), np.hstack([x, rank * x])
        shares /= shares.sum()
        both -= shares @ both
        scores[at] += w[at] * both[at]
        scores -= w[at] * shares[:, None] * both
        information += w[at] * (both.T * shares) @ both
    inverse = np.linalg.inv(information[:4, :4])
    drifts = (scores[:, 4:] - scores[:, :4] @ inverse @ information[:4, 4:]) @ inverse
    expected = stats.chi2.sf(drifts.sum(axis=0) ** 2 / (drifts**2).sum(axis=0), 1)
    np.testing.assert_allclose(found["proportional_p"], expected, 1e-5)


@pytest.mark.parametrize(("task", "tolerance"), [("regression", 1e-6), ("survival", 0.1)])
def test_few_groups_get_the_weighted_jackknife(task, tolerance):
    table = survey(9)
    groups = table["patient"] // 3
    found = fit(table, task, ["x", "ward"], groups).table[1:]
    without = [fit(table[groups != g], task, ["x", "ward"]).table[1:] for g in range(20)]
    variance = 0.95 * sum((its["estimate"] - found["estimate"]) ** 2 for its in without)
    np.testing.assert_allclose(errors_of(found, 19), np.sqrt(variance), tolerance)


def test_a_term_that_rests_on_one_row_has_no_robust_interval():
    found = fit(survey().assign(rare=np.eye(300)[0]), "regression", ["x", "rare"]).table
    assert found["low"].isna().to_dict() == {INTERCEPT: False, "x": False, "rare": True}
    assert found.loc["rare", "note"].endswith("it rests on one row")


@pytest.mark.parametrize("weight", [1e-4, 1e3])
@pytest.mark.parametrize("task", ["binary", "survival"])
def test_separation_is_found_in_light_and_in_heavy_rows(task, weight):
    table = survey()
    table.loc[table["ward"] == "c", ["y", "died", "w"]] = 0, 0, weight
    found = fit(table, task, reference={"ward": "b"})
    assert found.blank == {"ward=c"}
    others = fit(table.query("ward != 'c'"), task, reference={"ward": "b"}).table["estimate"]
    np.testing.assert_allclose(found.table["estimate"].dropna()[1:], others[1:], 1e-3)


@pytest.mark.parametrize("share", [0, 1])
@pytest.mark.parametrize("task", TARGETS)
def test_the_losses_that_choose_a_penalty_are_those_of_repeated_rows(task, share):
    table, strengths = survey(), np.array([0.1, 0.03, 0.01])
    inputs, counts = stats.zscore(inputs_of(table).astype(float)), 1 + 5 * (table["x"] > 55)
    labels = pd.factorize(table["kind"])[0] if task == "multiclass" else table[TARGETS[task]]
    folds = held_out_rows(Response.of(Outcome(labels), task_for(task)), None, 3)

    def path(rows, weights):
        response = Response.of(Outcome(np.asarray(labels)[rows], None, weights), task_for(task))
        found = ridge_losses(inputs[rows], response, folds[:, rows], strengths)
        if share:
            found = lasso_losses(inputs[rows], response, share, folds[:, rows], strengths)
        return np.array(list(found)) / len(rows)

    rows = np.arange(300)
    np.testing.assert_allclose(path(rows, counts), path(rows.repeat(counts), None), 1e-3)


def test_the_losses_that_choose_a_cox_models_penalty_are_weighted():
    table, strengths = survey(9), np.array([1, 0.1, 0.01])
    x, w = stats.zscore(inputs_of(table).astype(float)), (table["w"] / table["w"].mean()).to_numpy()
    times, died = table["years"].to_numpy(), table["died"].to_numpy()
    folds = np.array([w > 1, w <= 1])  # The mean weight differs between them.

    def loss(slopes, rows):
        at_risk = (times >= times[rows][:, None]) * rows @ (w * np.exp(x @ slopes))
        return (w * died)[rows] @ (np.log(at_risk) - x[rows] @ slopes)

    def added(rows, strength):
        slopes = optimize.minimize(
            lambda its: loss(its, rows) / w[rows].sum() + strength * its @ its / 2, np.zeros(4)
        ).x
        return loss(slopes, np.ones(300, bool)) - loss(slopes, rows)

    expected = [sum(added(~rows, strength) for rows in folds) for strength in strengths]
    found = list(cox_losses(x, Outcome(times, died, 10 * w), 0, folds, strengths))
    np.testing.assert_allclose(np.diff(found), np.diff(expected), 0.02)


def test_imputations_follow_the_population():
    """Dose rises with x in the heavy rows, and falls with it in the light ones."""
    random = np.random.default_rng(0)
    x, is_heavy = random.normal(size=2000), np.arange(2000) % 2
    dose = np.where(is_heavy, x, -x) + random.normal(size=2000)
    amount = dose - x + random.normal(size=2000)
    table = pd.DataFrame({"x": x, "dose": dose, "amount": amount, "w": 1 + 99 * is_heavy})
    table.loc[:999, "dose"] = np.nan
    found = fit(table, "regression", ["dose", "x"])
    # Both tolerances are about four standard errors.
    assert found.table["estimate"][1:].tolist() == pytest.approx([1, -1], abs=0.2)
    assert found.stored.if_missing["dose"]["x"] == pytest.approx(0.98, abs=0.2)


def test_the_report_names_the_tests_that_ran():
    large, small = (fit(survey(), "survival", its) for its in (["dose", "x"], ["x"]))
    inferences = {"large": large.fitted.run.inferences, "small": small.fitted.run.inferences}
    evidence = SimpleNamespace(inferences=inferences, terms=SimpleNamespace(ratio="hazard ratio"))
    evidence.label, evidence.level = str, lambda column, level: level
    (sentence,) = added_value.methods_of_tests(evidence)
    assert "by robust Wald tests. A likelihood-ratio test is not valid" in sentence
    assert "not valid for weighted rows" in added_value.nested(evidence).note
    note = equations.coefficients("large", large.stored, evidence).note
    assert "fitted with the weights" in note
    assert "Therneau's test, with a robust variance" in note
