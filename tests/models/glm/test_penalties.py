"""Penalised fits and the choice of their strength, against scikit-learn's own estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

from heldout.core.outcome import Outcome
from heldout.core.task import task_for
from heldout.models.glm.penalised import held_out_rows, lasso_losses, ridge_losses
from heldout.models.glm.response import Response
from tests.support.glms import TARGETS, Fit, made_up

SHARES = {"ridge": 0.0, "lasso": 1.0, "elastic_net": 0.5}


def arrays(table, task):
    inputs = np.hstack([scale(table[["x", "dose"]]), pd.get_dummies(table["ward"])])
    labels = table[TARGETS[task]]
    return inputs, scale(labels) if task == "regression" else pd.factorize(labels, sort=True)[0]


def predictor(task, inputs, labels, strength, share):
    total = strength * len(labels)
    if task == "regression":
        model = ElasticNet(strength, l1_ratio=share, tol=1e-12) if share else Ridge(total)
        return model.fit(inputs, labels).predict
    keys = {"solver": "saga", "random_state": 0, "l1_ratio": share} if share else {}
    model = LogisticRegression(C=1 / total, tol=1e-10, max_iter=10_000, **keys)
    return model.fit(inputs, labels).predict_proba


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("penalty", SHARES)
@pytest.mark.parametrize("task", TARGETS)
def test_a_given_strength_gives_the_exact_solution(task, penalty, seed):
    table, strength = made_up(seed, 150), [0.03, 0.004][seed]
    inputs, labels = arrays(table, task)
    wanted = predictor(task, inputs, labels, strength, SHARES[penalty])(inputs)
    if task == "regression":
        wanted = (wanted * table["amount"].std(ddof=0) + table["amount"].mean())[:, None]
    fit = Fit(table, task, penalty=penalty, strength=strength)
    np.testing.assert_allclose(fit.values, wanted[:, -fit.values.shape[1] :], rtol=1e-4)


@pytest.mark.parametrize(("share", "noise"), [(0, 0), (0, 700), (1, 0)])
@pytest.mark.parametrize("task", TARGETS)
def test_the_path_has_the_losses_of_a_separate_fit_per_fold(task, share, noise):
    table, strengths = made_up(0, 100), np.array([3, 1, 0.3]) * (1 if noise else 0.05)
    inputs, labels = arrays(table, task)
    inputs = np.hstack([inputs, np.random.default_rng(0).normal(size=(100, noise))])
    response = Response.of(Outcome(labels), task_for(task))
    folds = held_out_rows(response, table["patient"].to_numpy(), 3)

    def loss(rows, strength):
        values = predictor(task, inputs[~rows], labels[~rows], strength, share)(inputs[rows])
        if task == "regression":
            return ((values - labels[rows]) ** 2).sum() / 2
        return log_loss(labels[rows], values, normalize=False)

    path = ridge_losses(inputs, response, folds, strengths)
    path = lasso_losses(inputs, response, share, folds, strengths) if share else path
    wanted = [sum(loss(rows, strength) for rows in folds) for strength in strengths]
    np.testing.assert_allclose(list(path), wanted, rtol=5e-3)


@pytest.mark.parametrize("seed", range(30))
def test_folds_keep_groups_together_and_leave_every_class_to_train_on(seed):
    random = np.random.default_rng(seed)
    rows = random.integers(4, 60)
    labels = np.append([0, 1], random.choice(3, rows - 2, p=[0.8, 0.15, 0.05]))
    groups = np.append([0, 1], random.integers(0, random.integers(2, 30), rows - 2))
    folds = held_out_rows(Response.of(Outcome(labels), task_for("binary")), groups, 5)
    assert (folds.sum(axis=0) <= 1).all()
    for fold in folds:
        assert not set(groups[fold]) & set(groups[~fold])
        assert set(labels[~fold]) == set(labels)


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_copies_of_a_row_do_not_talk_the_penalty_down(penalty):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(40, 30))).add_prefix("x")
    table = table.assign(amount=random.normal(size=40)).loc[np.repeat(range(40), 5)]
    apart, together = (Fit(table, "regression", g, penalty=penalty) for g in (None, table.index))
    assert together.stored.strengths[0] > 20 * apart.stored.strengths[0]


@pytest.mark.parametrize("penalty", SHARES)
def test_a_class_of_one_row_and_more_terms_than_rows_are_fitted(penalty):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 30))).add_prefix("x")
    fit = Fit(table.assign(kind=["p"] * 6 + ["q"] * 5 + ["r"]), "multiclass", penalty=penalty)
    assert (fit.values > 1e-8).all()


def test_molecules_are_learned_from_their_fingerprints():
    pytest.importorskip("rdkit")
    smiles = ["C" * length + end for length in range(1, 16) for end in ("O", "N")]
    fit = Fit({"s": smiles, "y": [0, 1] * 15}, data={"smiles": "s", "features": None})
    assert ((fit.values[:, 0] > 0.5) == fit.samples.outcome.values).all()
    assert "s (fingerprint 2047)" in fit.table.index
