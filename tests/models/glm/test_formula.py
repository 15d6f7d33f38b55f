"""A glm's formula, against the same formula in statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pydantic import ValidationError

from heldout.errors import HeldoutError
from heldout.models.glm.checks import check_glms
from heldout.models.glm.design import nonlinear_terms
from heldout.models.glm.fitted import FittedGlm, StoredGlm
from heldout.models.glm.kind import Glm
from tests.support.glms import Fit, made_up

FORMULA = "I(X / 10) + ward * log(dose)"
THEIRS = "I(x / 10) + C(ward, Treatment('b')) * np.log(dose)"
ORDER = ["(intercept)", "ward=a", "ward=c", "x, per 10", "log(dose)"]
ORDER += ["ward=a × log(dose)", "ward=c × log(dose)"]
NUMBERS = ["estimate", "low", "high"]


def expected(result):
    return np.column_stack([result.params, result.conf_int()])


@pytest.mark.parametrize("is_grouped", [False, True])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_estimates_and_intervals_are_those_of_statsmodels(task, is_grouped):
    table = made_up()
    groups = table["patient"] if is_grouped else None
    fit = Fit(table, task, groups, penalty="none", formula=FORMULA)
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": groups}, "use_t": True}
    model = smf.logit(f"y ~ {THEIRS}", table) if task == "binary" else None
    result = (model or smf.ols(f"amount ~ {THEIRS}", table)).fit(**robust if is_grouped else {})
    np.testing.assert_allclose(fit.table.loc[ORDER, NUMBERS], expected(result), rtol=1e-6)
    np.testing.assert_allclose(fit.values[:, 0], result.predict(), rtol=1e-6)
    assert fit.table.loc["log(dose)", "note"].startswith("where ward is b")
    assert not fit.problems


def test_a_cox_model_is_that_of_statsmodels():
    table = made_up()
    table["years"] = np.random.default_rng(0).exponential(np.exp((100 - table["amount"]) / 60))
    data = {"task": "survival", "target": "years", "event": "y", "horizon": 1}
    fit = Fit(
        table, data=data | {"features": ["x", "dose", "ward"]}, penalty="none", formula=FORMULA
    )
    result = smf.phreg(f"years ~ {THEIRS}", table, status=table["y"], ties="efron").fit()
    np.testing.assert_allclose(fit.table.loc[ORDER[1:], NUMBERS], expected(result), rtol=1e-5)


def test_each_class_has_the_formulas_terms():
    table = made_up()
    result = smf.mnlogit(f"code ~ {THEIRS}", table.assign(code=table["kind"].str[1].astype(int)))
    found = Fit(
        table, "multiclass", penalty="none", formula=FORMULA, reference={"kind": "k0"}
    ).table
    estimates = [found[found["class"] == its].loc[ORDER, "estimate"] for its in ("k1", "k2")]
    np.testing.assert_allclose(np.transpose(estimates), result.fit().params, rtol=1e-6)


def test_three_factors_and_a_spline_multiply_as_in_statsmodels():
    table = made_up(rows=600).assign(sex=["f", "f", "m"] * 200)
    fit = Fit(table, "regression", penalty="none", formula="rcs(log(dose), 3) * ward * sex")
    logs = np.log(table["dose"]).to_numpy()
    table["line"], table["bend"] = logs, nonlinear_terms(logs, np.quantile(logs, [0.1, 0.5, 0.9]))
    result = smf.ols("amount ~ (line + bend) * C(ward, Treatment('b')) * sex", table).fit()
    ours = fit.table.sort_values("estimate")[NUMBERS]
    np.testing.assert_allclose(ours, expected(result)[np.argsort(result.params)], rtol=1e-6)


@pytest.mark.parametrize("penalty", ["none", "ridge", "lasso", "elastic_net"])
def test_the_table_gives_the_stored_models_predictions_under_any_reference(penalty, tmp_path):
    table = made_up()
    table.loc[::9, "x"] = np.nan
    keys = {"penalty": penalty, "formula": "ward * x + I(x^2)", "missing_indicators": "x"}
    fit = Fit(table, "regression", reference={"ward": "c"}, **keys)
    assert np.array_equal(fit.values, Fit(table, "regression", **keys).values)
    x, square = (its.fillna(its.mean()) for its in (table["x"], table["x"] ** 2))
    terms = {"(intercept)": 1, "x": x, "x=(missing)": table["x"].isna(), "(x^2)": square}
    for level in "ab":
        terms[f"ward={level}"] = table["ward"] == level
        terms[f"ward={level} × x"] = x * (table["ward"] == level)
    fit.fitted.save(tmp_path, {})
    loaded = FittedGlm(StoredGlm.load(tmp_path / "glm.json"), fit.fitted.preprocessing)
    by_hand = pd.DataFrame(terms).astype(float) @ fit.table["estimate"]
    np.testing.assert_allclose(loaded.predict(fit.samples.table).values[:, 0], by_hand)


def test_a_formula_of_plain_columns_is_the_glm_without_one():
    plain = Fit(made_up(), splines="x", knots=3)
    written = Fit(made_up(), formula="dose + ward + rcs(x, 3)")
    pd.testing.assert_frame_equal(written.table.sort_index(), plain.table.sort_index())


def test_imputation_keeps_an_interaction():
    random = np.random.default_rng(0)
    x, is_male = random.normal(size=1500), random.random(1500) < 0.5
    amount = np.where(is_male, x, -x) + random.normal(size=1500)
    psa = np.where(random.random(1500) < 0.4, np.nan, np.exp(x))
    table = {"psa": psa, "sex": np.where(is_male, "m", "f"), "amount": amount}
    fit = Fit(table, "regression", penalty="none", formula="sex * log(psa)", reference={"sex": "f"})
    # Without it in the imputation model, the blank rows would have no slope, and this would be 1.2.
    assert fit.table.loc["sex=m × log(psa)", "estimate"] == pytest.approx(2, abs=0.15)
    assert fit.stored.incomplete == ["log(psa)"]
    rule, slopes = fit.stored.if_missing["log(psa)"], fit.table["estimate"]
    logs = np.where(np.isnan(psa), rule["(intercept)"] + rule["sex=m"] * is_male, x)
    by_hand = np.column_stack([np.ones(1500), is_male, logs, is_male * logs]) @ slopes
    np.testing.assert_allclose(fit.values[:, 0], by_hand)


def test_a_cell_without_rows_has_no_estimate_and_one_of_one_group_no_interval():
    table = made_up().assign(sex=["f", "f", "m"] * 100)
    table = table[(table["sex"] == "f") | (table["ward"] != "a")]
    groups = table["patient"].mask((table["sex"] == "m") & (table["ward"] == "c"), -1)
    fit = Fit(table, "regression", groups, penalty="none", formula="ward * sex")
    assert fit.blank == {"ward=a × sex=m"}
    assert "one group" in fit.table.loc["ward=c × sex=m", "note"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x + log(doze)", "formula: .* no column 'doze'. Did you mean 'dose'"),
        ("log(ward)", "formula: 'ward' is a categorical column"),
        ("rcs(ward)", "formula: 'ward' is a categorical column"),
        ("I(ward == 'z')", "formula: no row has 'z' in 'ward'"),
        ("log(x - 30)", r"'log\(x - 30\)' takes the logarithm of 0 or less in \d+ rows \('r0"),
        ("x + x:ward", "needs 'ward' too"),
        ("rcs(x, 3) + ward + x:ward", "alike each time"),
        ("x + I(X)", "two ways"),
    ],
)
def test_a_formula_is_checked_against_the_whole_table(formula, message, tmp_path):
    Fit(made_up(), strength=1).samples.save(tmp_path / "samples", {})
    with pytest.raises(HeldoutError, match=message):
        check_glms({"m": {"kind": "glm", "formula": formula}}, tmp_path / "samples")


def test_a_formula_takes_the_place_of_features():
    with pytest.raises(ValidationError, match="Remove `features`"):
        Glm(kind="glm", formula="x", features="x")


def test_a_line_beside_its_own_spline_is_refused():
    with pytest.raises(HeldoutError, match="includes its straight line"):
        Fit(made_up(), penalty="none", formula="I((x - 50) / 10) + rcs(x, 3)")
