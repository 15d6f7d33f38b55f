"""Which rows count as dependent, and the intervals from few groups."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from heldout.config.split import Split
from tests.support.glms import Fit, made_up

TERMS = "C(ward, Treatment('b')) + x + dose"
ORDER = ["(intercept)", "ward=a", "ward=c", "x", "dose"]


def intervals(table, columns=("x", "dose", "ward")):
    """Group the rows as a split does by default."""
    alike = table.groupby(list(columns)).ngroup()
    rows = Fit(table, groups=alike, data={"features": list(columns)}, penalty="none").table
    return rows[["low", "high"]]


def test_one_pair_of_identical_rows_changes_no_interval():
    table = made_up()
    table.loc[1] = table.loc[0]
    expected = smf.logit(f"y ~ {TERMS}", table).fit().conf_int()
    np.testing.assert_allclose(intervals(table).loc[ORDER], expected, rtol=1e-6)


def test_rows_that_coincide_in_coarse_columns_are_independent():
    table = made_up().assign(x=lambda t: (t["x"] / 10).round())
    expected = smf.logit("y ~ C(ward, Treatment('b')) + x", table).fit().conf_int()
    np.testing.assert_allclose(intervals(table, ["x", "ward"]).loc[ORDER[:4]], expected, 1e-6)


def test_copying_every_row_narrows_no_interval():
    table = made_up()
    result = smf.logit(f"y ~ {TERMS}", table).fit(cov_type="HC0")
    found = intervals(pd.concat([table] * 3, ignore_index=True)).loc[ORDER]
    np.testing.assert_allclose(found["high"] - found["low"], 3.92 * result.bse, rtol=0.02)


@pytest.mark.parametrize(
    ("task", "data", "tolerance"),
    [
        ("regression", {}, 1e-6),
        ("binary", {}, 0.1),
        ("multiclass", {}, 0.1),
        ("binary", {"task": "survival", "target": "dose", "event": "y", "horizon": 0.05}, 0.1),
    ],
)
def test_few_groups_get_the_jackknife(task, data, tolerance):
    table, keys = made_up(), {"data": data | {"features": ["x", "ward"]}, "penalty": "none"}
    groups = table["patient"] // 6
    keys["reference"] = {"kind": "k0"} if task == "multiclass" else {}
    found = Fit(table, task, groups, **keys).table.drop("(intercept)")
    without = [Fit(table[groups != g], task, **keys).table.drop("(intercept)") for g in range(10)]
    variance = 0.9 * sum((its["estimate"] - found["estimate"]) ** 2 for its in without)
    margins = stats.t.ppf(0.975, 9) * np.sqrt(variance)
    np.testing.assert_allclose(found["high"] - found["estimate"], margins, rtol=tolerance)


def test_a_cox_model_fits_if_one_group_has_every_event():
    table = made_up().assign(y=lambda t: t["y"] * (t["patient"] < 6))
    data = {"task": "survival", "target": "dose", "event": "y", "horizon": 0.05, "features": ["x"]}
    found = Fit(table, groups=table["patient"] // 6, data=data, penalty="none")
    assert found.values.tolist() == Fit(table, data=data, penalty="none").values.tolist()


def test_a_declared_group_counts_even_if_its_rows_have_identical_features():
    table = made_up()
    table["x"] = table.groupby("patient")["x"].transform("first")
    keys = {"data": {"features": ["x"]}, "split": Split(group="patient"), "penalty": "none"}
    found = Fit(table, "regression", table["patient"], **keys).table
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": table["patient"]}, "use_t": True}
    expected = smf.ols("amount ~ x", table).fit(**robust).conf_int()
    np.testing.assert_allclose(found[["low", "high"]], expected, rtol=1e-6)
