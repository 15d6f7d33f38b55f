"""Separation, collinear columns, too many terms, and keys that name the wrong thing."""

import logging

import numpy as np
import pytest
import statsmodels.formula.api as smf
from pydantic import ValidationError
from scipy.optimize import linprog

from heldout.core.task import task_for
from heldout.errors import HeldoutError
from heldout.models.glm.checks import check_glms
from heldout.models.glm.kind import Glm
from heldout.models.glm.response import Outcome, Response
from heldout.models.glm.unpenalised import fit_unpenalised
from tests.support.glms import Fit, made_up


def test_a_separating_level_has_no_estimate_and_the_others_are_those_without_its_rows():
    table = made_up()
    table.loc[table.query("y == 1").index[:5], "ward"] = "rare"
    fit, is_rare = Fit(table, penalty="none"), table["ward"] == "rare"
    assert fit.blank == {"ward=rare"}
    assert fit.table.loc["ward=rare", "low":"ratio_high"].isna().all()
    assert "'ward' separates the classes" in fit.problems
    result = smf.logit("y ~ ward + x + dose", table[~is_rare]).fit()
    found = fit.table.loc[["x", "dose"], ["low", "high"]]
    np.testing.assert_allclose(found, result.conf_int().loc[["x", "dose"]], rtol=1e-5)
    np.testing.assert_allclose(fit.values[~is_rare, 0], result.predict(), rtol=1e-5)
    assert ((fit.values[is_rare] > 0.5) & (fit.values[is_rare] < 0.9999)).all()


@pytest.mark.parametrize("rows", [40, 3000])
@pytest.mark.parametrize("has_ties", [False, True])
def test_a_number_that_separates_is_named(rows, has_ties):
    table = made_up(0, rows)
    table["y"] = (table["x"] > 50).astype(int)
    if has_ties:
        table.loc[:19, "x"] = 50
    fit = Fit(table, penalty="none")
    assert "x" in fit.blank
    assert "'x' separates" in fit.problems


def test_columns_that_separate_only_together_are_named():
    table = made_up().drop(columns="ward")
    fit = Fit(table.assign(y=(table["x"] + 100 * table["dose"] > 55) * 1), penalty="none")
    assert fit.table["estimate"].isna().all()
    assert "'dose', 'x' together separate" in fit.problems


def test_a_level_that_lacks_one_class_keeps_its_estimate_for_the_other():
    table = made_up().query("not (ward == 'a' and kind == 'k2')")
    rows = Fit(table, "multiclass", penalty="none", reference={"kind": "k0"}).table
    assert list(rows["class"][rows["estimate"].isna()].items()) == [("ward=a", "k2")]


def test_a_far_value_is_not_taken_for_separation():
    table = made_up()
    table.loc[table.query("y == 1").index[0], "x"] = 1e5
    fit = Fit(table, penalty="none")
    result = smf.logit("y ~ ward + x + dose", table[table["x"] < 1e5]).fit()
    assert fit.table.loc["x", "estimate"] == pytest.approx(result.params["x"], rel=1e-4)
    assert not fit.problems


@pytest.mark.parametrize("seed", range(120))
def test_a_weight_is_unbounded_exactly_if_a_linear_programme_can_move_it(seed):
    random, classes = np.random.default_rng(seed), 2 + seed % 2
    rows = random.integers(10, 50)
    inputs = np.column_stack([random.normal(size=rows).round(seed % 3), random.random((rows, 2))])
    inputs[:, 1:] = inputs[:, 1:] < 0.2
    inputs[:3, 1:] = [[0, 0], [0, 1], [1, 0]]
    scores = inputs @ random.normal(0, 2, (3, classes)) + random.gumbel(size=(rows, classes))
    labels = np.append(scores.argmax(axis=1)[classes:], range(classes))
    unbounded = fit_unpenalised(
        inputs, Response.of(Outcome(labels), task_for("binary")), None
    ).unbounded
    found = np.abs(unbounded[:, 1 - classes :]).max(axis=2, initial=0).ravel() > 1e-6

    one = np.eye(classes)[:, 1:]
    pairs = zip(inputs, labels, strict=True)
    losses = [np.kron([1, *x], one[k] - one[own]) for x, own in pairs for k in range(classes)]

    def can_move(goal):
        return linprog(goal, losses, np.zeros(len(losses)), bounds=(-1, 1)).fun < -1e-7

    assert found.tolist() == [can_move(goal) or can_move(-goal) for goal in np.eye(len(found))]


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_collinear_columns_are_named_and_change_no_other_term(task):
    table = made_up()
    usual = Fit(table, task, penalty="none")
    fit = Fit(table.assign(months=table["x"] * 12), task, penalty="none")
    assert fit.blank == {"x", "months"}
    assert "the terms of 'months', 'x' are collinear" in fit.problems
    np.testing.assert_allclose(fit.values, usual.values, rtol=1e-6)
    assert fit.table.loc["dose", "high"] == pytest.approx(usual.table.loc["dose", "high"])


def test_values_that_are_missing_together_leave_the_numbers_their_estimates():
    table = made_up()
    table.loc[:30, ["x", "dose"]] = np.nan
    fit = Fit(table, penalty="none", missing_indicators=["x", "dose"])
    assert fit.blank == {"x=(missing)", "dose=(missing)"}
    assert "'dose=(missing)', 'x=(missing)' are collinear" in fit.problems


def test_more_terms_than_rows_are_refused():
    table = made_up(0, 8).drop(columns="ward")
    with pytest.raises(HeldoutError, match=r"8 terms and 8 training rows.*'x' \(6\)"):
        Fit(table, penalty="none", splines="x", knots=7)


def test_only_a_fit_that_is_kept_warns(caplog, tmp_path):
    table = made_up()
    with caplog.at_level(logging.WARNING):
        fit = Fit(table.assign(y=(table["x"] > 50) * 1), penalty="none")
        assert not caplog.messages
        fit.fitted.save(tmp_path, {})
    assert "'x' separates" in caplog.text


def test_a_fold_without_the_reference_level_or_enough_values_still_fits():
    table = made_up().assign(x=np.arange(300) % 3)
    fit = Fit(table, splines=["x"], reference={"ward": "z"})
    assert "'x' has too few values" in fit.problems
    assert "reference level of 'ward' is absent" in fit.problems
    assert fit.table.loc["ward=a", "reference"] == "b"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"splines": ["ward"]}, "splines: 'ward' is a categorical column"),
        ({"splines": ["stage"]}, "splines: 'stage' has 3 distinct values, too few for 4 knots"),
        ({"splines": ["x"], "exclude": ["x"]}, "splines: the model's list .* no column 'x'"),
        ({"grid": {"splines": [[], ["stage"]]}}, "splines: 'stage' has 3"),
        ({"reference": {"ward": "z"}}, "reference: 'ward' has no level 'z'. Choose from 'a'"),
        ({"missing_indicators": ["xx"]}, "missing_indicators: the model's list .* no column 'xx'"),
        ({"reference": {"x": 1}}, "reference: 'x' is a numeric column"),
    ],
)
def test_keys_are_checked_against_the_whole_table(keys, message, tmp_path):
    Fit(made_up().assign(stage=np.arange(300) % 3)).samples.save(tmp_path / "samples", {})
    with pytest.raises(HeldoutError, match=f"models.m.{message}"):
        check_glms({"m": {"kind": "glm", **keys}}, tmp_path / "samples")


def test_a_strength_without_a_penalty_is_refused():
    with pytest.raises(ValidationError, match="strength has no effect"):
        Glm(kind="glm", penalty="None", strength=1)
