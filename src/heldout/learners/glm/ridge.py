"""Ridge fits. Weights have the shape (1 + inputs, outputs), with the intercept first."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression, Ridge

from heldout.arrays import Floats, Mask
from heldout.learners.glm.outcome import Outcome

_FEW_WEIGHTS = 600
"""Up to here, a matrix with a row and a column for each weight is cheap."""


def fit_ridge(inputs: Floats, outcome: Outcome, strength: float, tol: float = 1e-9) -> Floats:
    total = strength * len(inputs)
    if outcome.classes:
        is_small = inputs.shape[1] * len(outcome.values) <= _FEW_WEIGHTS
        solver = "newton-cholesky" if is_small else "newton-cg"
        model = LogisticRegression(C=1 / total, solver=solver, tol=tol, max_iter=1000)
    else:
        model = Ridge(alpha=total)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of line searches that end at the limit of precision.
        model.fit(inputs, outcome.labels if outcome.classes else outcome.values[0])
    return np.vstack([np.atleast_1d(model.intercept_), np.atleast_2d(model.coef_).T])


def ridge_strengths(inputs: Floats, outcome: Outcome) -> Floats:
    """Return half-decades, from a strength that leaves next to no slope to next to no penalty."""
    top = np.ceil(np.log10(max(inputs.shape[1], 10)))
    # Classes that a small table happens to separate would get certain predictions from less.
    least = (1e-2 if outcome.classes else 1e-3) / len(inputs)
    return np.asarray(10 ** np.arange(top, np.log10(least), -0.5))


def ridge_losses(
    inputs: Floats, outcome: Outcome, held_out: Mask, strengths: Floats
) -> Iterator[float]:
    """Yield each strength's cross-validated loss.

    All folds are one optimisation, which starts from the last strength's solution. That takes a
    small part of the time of a library call per fold and strength.
    """
    inputs = inputs - inputs.mean(axis=0)
    if is_narrow := inputs.shape[1] <= _FEW_WEIGHTS:
        # The penalty is the same on principal components, where few steps are needed.
        inputs = inputs @ np.linalg.eigh(inputs.T @ inputs)[1]
    variances = inputs.var(axis=0)
    spread = np.append(1, variances if is_narrow else np.full_like(variances, variances.mean()))
    spread *= outcome.values.var(axis=1).mean() if outcome.classes else 1
    # On a large table, reading the inputs is the cost, and single precision halves it.
    precision: Any = np.float32 if inputs.size > 10**6 else np.float64
    design: Floats = np.column_stack([np.ones(len(inputs)), inputs]).astype(precision)
    row_weights = ~held_out / (~held_out).sum(axis=1, keepdims=True)
    weights = np.zeros((len(outcome.values), len(held_out), len(spread)))
    weights[:, :, 0] = outcome.intercepts(row_weights)

    def times(left: Floats, right: Floats) -> Floats:
        product = left.reshape(-1, len(right)).astype(right.dtype, copy=False) @ right
        return np.asarray(product, np.float64).reshape(*weights.shape[:2], -1)

    def objective(flat: Floats, penalties: Floats, units: Floats) -> tuple[float, Floats]:
        trial = flat.reshape(weights.shape) * units
        linear = times(trial, design.T)
        loss = (outcome.losses(linear) * row_weights).sum() + (penalties * trial**2).sum() / 2
        errors = (outcome.means(linear) - outcome.values[:, None]) * row_weights
        return loss, ((times(errors, design) + penalties * trial) * units).ravel()

    for strength in strengths:
        penalties = np.append(0, np.full(len(variances), strength))
        units = (spread + penalties) ** -0.5
        found = minimize(
            objective,
            (weights / units).ravel(),
            (penalties, units),
            "L-BFGS-B",
            jac=True,
            options={"ftol": 1e-6, "gtol": 1e-4, "maxiter": 200, "maxcor": 6},
        )
        weights = found.x.reshape(weights.shape) * units
        yield float(outcome.losses(times(weights, design.T))[held_out].sum())
