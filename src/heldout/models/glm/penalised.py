"""Ridge, lasso and elastic net fits, and their strength by cross-validation.

Weights have the shape (1 + inputs, outputs), with the intercept first.

The lasso is reweighted least squares around scikit-learn's coordinate descent. That library's own
solver for the logistic loss, SAGA, needs minutes for a path on a large table.
"""

import logging
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression, Ridge, enet_path

from heldout.core.arrays import Floats, Integers, Mask
from heldout.models.glm.response import Response

log = logging.getLogger(__name__)

_FEW_WEIGHTS = 600
"""Up to here, a matrix with a row and a column for each weight is cheap."""
_MAX_STEPS = 500
_WORSE, _FAR_WORSE = 1.01, 1.05


def fit_ridge(inputs: Floats, response: Response, strength: float, tol: float = 1e-9) -> Floats:
    total = strength * len(inputs)
    if response.classes:
        is_small = inputs.shape[1] * len(response.values) <= _FEW_WEIGHTS
        solver = "newton-cholesky" if is_small else "newton-cg"
        model = LogisticRegression(C=1 / total, solver=solver, tol=tol, max_iter=1000)
    else:
        model = Ridge(alpha=total)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of line searches that end at the limit of precision.
        labels = response.labels if response.classes else response.values[0]
        model.fit(inputs, labels, response.row_weights if response.is_weighted else None)
    return np.vstack([np.atleast_1d(model.intercept_), np.atleast_2d(model.coef_).T])


def ridge_strengths(inputs: Floats, response: Response) -> Floats:
    """Return half-decades, from a strength that leaves next to no slope to next to no penalty."""
    top = np.ceil(np.log10(max(inputs.shape[1], 10)))
    # Classes that a small table happens to separate would get certain predictions from less.
    least = (1e-2 if response.classes else 1e-3) / len(inputs)
    return np.asarray(10 ** np.arange(top, np.log10(least), -0.5))


def ridge_losses(
    inputs: Floats, response: Response, held_out: Mask, strengths: Floats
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
    if response.classes:
        errors = response.values - np.average(response.values, 1, response.row_weights)[:, None]
        spread *= np.average(errors**2, 1, response.row_weights).mean()
    # On a large table, reading the inputs is the cost, and single precision halves it.
    precision: Any = np.float32 if inputs.size > 10**6 else np.float64
    design: Floats = np.column_stack([np.ones(len(inputs)), inputs]).astype(precision)
    row_weights = response.shares(~held_out)
    weights = np.zeros((len(response.values), len(held_out), len(spread)))
    weights[:, :, 0] = response.intercepts(row_weights)

    def times(left: Floats, right: Floats) -> Floats:
        product = left.reshape(-1, len(right)).astype(right.dtype, copy=False) @ right
        return np.asarray(product, np.float64).reshape(*weights.shape[:2], -1)

    def objective(flat: Floats, penalties: Floats, units: Floats) -> tuple[float, Floats]:
        trial = flat.reshape(weights.shape) * units
        linear = times(trial, design.T)
        loss = (response.losses(linear) * row_weights).sum() + (penalties * trial**2).sum() / 2
        errors = (response.means(linear) - response.values[:, None]) * row_weights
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
        losses = response.losses(times(weights, design.T)) * response.row_weights
        yield float(losses[held_out].sum())


class Lasso:
    """A fit on some of the rows, which each new strength starts from."""

    def __init__(self, inputs: Floats, response: Response, share: float, rows: Mask) -> None:
        self._inputs, self._response, self._share = inputs, response, share
        self._row_weights = response.shares(rows)
        self.weights = np.zeros((1 + inputs.shape[1], len(response.values)))
        self.weights[0] = response.intercepts(self._row_weights)
        self.linear = np.repeat(self.weights[0][:, None], len(inputs), axis=1)

    def strengths(self) -> Floats:
        """Return a path from the weakest strength that leaves no slope."""
        top = max(np.abs(self._gradient(0)).max(), 1e-6)
        for output in range(1, len(self.linear)):
            top = max(top, np.abs(self._gradient(output)).max())
        return np.asarray(top / self._share * 10 ** np.arange(0, -4, -0.2))

    def fit(self, strength: float, tol: float) -> bool:
        """Say whether it converged."""
        for _ in range(_MAX_STEPS):
            before = self._objective(strength)
            for output in range(len(self.linear)):
                self._step(output, strength, tol)
            if before - self._objective(strength) <= tol**2:
                return True
        return False

    def _gradient(self, output: int) -> Floats:
        errors = self._response.means(self.linear)[output] - self._response.values[output]
        return np.asarray((errors * self._row_weights) @ self._inputs)

    def _objective(self, strength: float) -> float:
        slopes, share = self.weights[1:], self._share
        penalty = share * np.abs(slopes).sum() + (1 - share) * (slopes**2).sum() / 2
        return float(self._response.losses(self.linear) @ self._row_weights + strength * penalty)

    def _step(self, output: int, strength: float, tol: float) -> None:
        """Take a Newton step for one output, in the slopes that aren't content with zero."""
        weights, linear = self.weights[:, output], self.linear[output]
        is_pulled = np.abs(self._gradient(output)) > strength * self._share
        active = np.flatnonzero((weights[1:] != 0) | is_pulled)
        means = self._response.means(self.linear)[output]
        variances = np.maximum(means * (1 - means), 1e-6) if self._response.classes else 1.0
        working = linear + (self._response.values[output] - means) / variances
        shares, inputs = self._row_weights * variances, self._inputs[:, active]
        center, level = shares @ inputs / shares.sum(), shares @ working / shares.sum()
        goal, roots = np.zeros_like(weights), np.sqrt(shares * len(shares))
        if len(active):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # The next step goes on from where it stops.
                goal[1 + active] = enet_path(
                    np.asfortranarray((inputs - center) * roots[:, None]),
                    (working - level) * roots,
                    l1_ratio=self._share,
                    alphas=[strength],
                    coef_init=weights[1 + active],
                    copy_X=False,
                    check_input=False,
                    tol=tol,
                )[1][:, 0]
        goal[0] = level - center @ goal[1 + active]
        before, were = self._objective(strength), (weights.copy(), linear.copy())
        weights[:], linear[:] = goal, goal[0] + inputs @ goal[1 + active]
        for _ in range(30):
            if self._objective(strength) <= before + 1e-15:
                break
            weights[:], linear[:] = (weights + were[0]) / 2, (linear + were[1]) / 2


def fit_lasso(inputs: Floats, response: Response, share: float, strength: float) -> Floats:
    lasso = Lasso(inputs, response, share, np.ones(len(inputs), bool))
    for stronger in lasso.strengths()[::2]:
        if stronger > strength:
            lasso.fit(stronger, 1e-2)
    if not lasso.fit(strength, 1e-7):
        log.warning("A glm's fit did not fully converge. Give it a larger `strength`, or ridge.")
    return lasso.weights


def lasso_losses(
    inputs: Floats, response: Response, share: float, held_out: Mask, strengths: Floats
) -> Iterator[float]:
    """Yield each strength's cross-validated loss."""
    folds = [(Lasso(inputs, response, share, ~rows), rows) for rows in held_out]
    for strength in strengths:
        for lasso, _ in folds:
            lasso.fit(strength, 3e-3)
        each = ((response.losses(its.linear) * response.row_weights)[rows] for its, rows in folds)
        yield float(sum(losses.sum() for losses in each))


def held_out_rows(response: Response, groups: Integers | None, count: int) -> Mask:
    """Return the rows of each fold, as (folds, rows). Groups stay together, and nothing is random.

    Groups go to the folds in turn, in the order of their mean label, which balances the folds.
    """
    labels = response.labels if response.classes else response.values[0]
    if groups is None or not np.ptp(groups):
        groups = np.arange(len(labels))
    codes = np.unique(groups, return_inverse=True)[1]
    means = np.bincount(codes, labels) / np.bincount(codes)
    # The unit of the weights moves a standardised label's last digit, which must break no tie.
    order = np.argsort(means.round(9) if response.is_weighted else means, kind="stable")
    folds = np.argsort(order)[codes] % count
    for label in range(len(response.classes) or 1):
        its = response.labels == label
        if its.any() and not np.ptp(folds[its]):  # Every fit needs every class.
            folds[np.isin(codes, codes[its])] = -1
    return np.asarray(folds == np.unique(folds[folds >= 0])[:, None])


def best_strength(strengths: Floats, losses: Iterable[float]) -> float:
    """Follow the losses from the strongest penalty down, until they have clearly turned up."""
    seen: list[float] = []
    for loss in losses:
        seen.append(loss)
        is_second_miss = min(seen[-2:]) > min(seen)
        if loss > min(seen) * (_WORSE if is_second_miss else _FAR_WORSE):
            break
    return float(strengths[np.argmin(seen)])
