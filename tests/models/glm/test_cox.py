import numpy as np
import pandas as pd
import pytest
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.util import Surv

from heldout.core.outcome import Outcome
from heldout.models.glm.cox import fit_cox
from tests.support.glms import Fit, made_up

DATA = {"task": "survival", "target": "years", "event": "died", "horizon": 2}


def table_of(digits=0, shape=1, seed=0):
    table, random = made_up(seed), np.random.default_rng(seed)
    until = 3 * random.exponential(size=300) * np.exp((100 - table["amount"]) / 60)
    until = np.where(table["ward"] == "a", until**shape, until)
    lost = random.uniform(0, 9, 300)
    return table.assign(
        years=np.minimum(until, lost).round(digits), died=(until <= lost).astype(int)
    )


def fit(table, features=("dose", "ward", "x"), **keys):
    return Fit(table, data=DATA | {"features": list(features)}, **keys)


def inputs_of(table):
    return np.column_stack([table["dose"], table["ward"] == "a", table["ward"] == "c", table["x"]])


@pytest.mark.parametrize("digits", [0, 9], ids=["tied", "distinct"])
def test_coefficients_and_risks_equal_scikit_survivals(digits):
    table = table_of(digits)
    found, y = fit(table, penalty="none"), Surv.from_dataframe("died", "years", table)
    cox = CoxPHSurvivalAnalysis(ties="efron", tol=1e-13).fit(inputs_of(table), y)
    assert found.table["estimate"][1:].tolist() == pytest.approx(cox.coef_, abs=1e-7)
    # Its baseline is Breslow's, which is too low under ties. This is Efron's.
    relative, hazard = np.exp(cox.predict(inputs_of(table))), 0
    for time in set(y["years"][y["died"] & (y["years"] <= 2)]):
        at_risk, tied = relative[y["years"] >= time], relative[y["died"] & (y["years"] == time)]
        hazard += sum(1 / (at_risk.sum() - gone * tied.mean()) for gone in range(len(tied)))
    assert found.values[:, 0] == pytest.approx(1 - np.exp(-hazard * relative), abs=1e-7)


LIFELINES = {
    "errors 0": [0.945945, 0.194341, 0.1792551, 0.006963567],
    "errors 9": [0.9476288, 0.1943373, 0.1802919, 0.006919985],
    "p": [0.1317838, 0.01776178, 0.05932705, 0.813912],
    "robust": [0.8302896, 0.2195588, 0.1667492, 0.006706682],
}
"""From lifelines 0.30.3, which can't be installed beside pandas 3."""


@pytest.mark.parametrize("digits", [0, 9], ids=["tied", "distinct"])
def test_the_intervals_equal_those_of_lifelines(digits):
    found = fit(table_of(digits), penalty="none").table[1:]
    errors = (found["high"] - found["low"]) / 2 / 1.959963985
    assert errors.tolist() == pytest.approx(LIFELINES[f"errors {digits}"], rel=1e-5)
    assert found["ratio"].tolist() == pytest.approx(np.exp(found["estimate"]).tolist())


def test_groups_get_the_robust_intervals_of_lifelines():
    table = table_of(9)
    found = fit(table, penalty="none", groups=table["patient"]).table[1:]
    errors = (found["high"] - found["low"]) / 2 / 2.000995378 / np.sqrt(60 / 59)
    assert errors.tolist() == pytest.approx(LIFELINES["robust"], rel=1e-5)


def test_the_check_of_proportional_hazards_equals_that_of_lifelines_and_warns():
    found = fit(table_of(9), penalty="none")
    assert found.table["proportional_p"][1:].tolist() == pytest.approx(LIFELINES["p"], rel=1e-4)
    assert not found.problems
    assert (
        "not proportional, most clearly for 'ward'" in fit(table_of(9, 4), penalty="none").problems
    )


@pytest.mark.parametrize("penalty", ["ridge", "lasso", "elastic_net"])
def test_a_penalty_gives_scikit_survivals_coefficients(penalty):
    table = table_of(9).assign(noise=np.random.default_rng(1).normal(size=300))
    numbers, y = table[["dose", "noise", "x"]], Surv.from_dataframe("died", "years", table)
    model = CoxPHSurvivalAnalysis(alpha=0.08 * 300, tol=1e-13)
    if penalty != "ridge":
        model = CoxnetSurvivalAnalysis(
            alphas=[0.08], l1_ratio=1 if penalty == "lasso" else 0.5, tol=1e-14
        )
    expected = model.fit((numbers - numbers.mean()) / numbers.std(ddof=0), y).coef_.ravel()
    found = fit(table, numbers, penalty=penalty, strength=0.08).table["estimate"][1:]
    assert (found * numbers.std(ddof=0)).tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_cross_validation_shrinks_noise_more_than_signal(penalty):
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(300, 8))).add_prefix("n")
    table = table_of(1).join(noise)
    on_noise, on_signal = (fit(table, its, penalty=penalty) for its in (noise, ["amount", "n0"]))
    free_noise, free_signal = (fit(table, its, penalty="none") for its in (noise, ["amount", "n0"]))
    assert on_noise.values.std() < 0.6 * free_noise.values.std()
    assert on_signal.values.std() > 0.8 * free_signal.values.std()


def test_a_level_without_an_event_has_no_ratio_but_the_other_terms_do():
    table = table_of(1)
    table.loc[table["ward"] == "c", "died"] = 0
    found = fit(table, penalty="none")
    assert found.blank == {"ward=c"}
    assert "'ward' have no finite estimate" in found.problems
    others = fit(table.query("ward != 'c'"), penalty="none").table["estimate"]
    assert found.table["estimate"].dropna()[1:].tolist() == pytest.approx(
        others[1:].tolist(), abs=1e-5
    )
    assert 0 < found.values.min() < 0.05


def test_collinear_columns_are_named():
    found = fit(
        table_of().assign(twice=lambda t: 2 * t["x"]), ["dose", "twice", "x"], penalty="none"
    )
    assert found.blank == {"twice", "x"}


def test_one_early_death_leaves_only_its_own_term_without_an_estimate():
    table = table_of(digits=1).assign(years=lambda t: t["years"] + 1, rare=0)
    table.loc[0, ["years", "died", "rare"]] = 0.5, 1, 1
    labels, inputs = Outcome(table["years"], table["died"]), table[["amount", "rare"]].to_numpy()
    inputs = (inputs - inputs.mean(axis=0)) / inputs.std(axis=0)
    found, without = fit_cox(inputs, labels, 2, None), fit_cox(inputs[1:, :1], labels[1:], 2, None)
    amount, rare = np.abs(found.unbounded[1:, 0, 0])
    assert amount < 1e-8 * rare
    assert found.weights[1] == pytest.approx(without.weights[1], abs=1e-8)
