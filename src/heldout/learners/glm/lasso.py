"""Lasso and elastic net fits, by reweighted least squares around scikit-learn's coordinate descent.

Its own solver for the logistic loss, SAGA, needs minutes for a path on a large table.
"""

import logging
import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import enet_path

from heldout.arrays import Floats, Mask
from heldout.learners.glm.outcome import Outcome

log = logging.getLogger(__name__)
_MAX_STEPS = 500


class Lasso:
    """A fit on some of the rows, which each new strength starts from."""

    def __init__(self, inputs: Floats, outcome: Outcome, share: float, rows: Mask) -> None:
        self._inputs, self._outcome, self._share = inputs, outcome, share
        self._row_weights = rows / rows.sum()
        self.weights = np.zeros((1 + inputs.shape[1], len(outcome.values)))
        self.weights[0] = outcome.intercepts(self._row_weights)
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
        errors = self._outcome.means(self.linear)[output] - self._outcome.values[output]
        return np.asarray((errors * self._row_weights) @ self._inputs)

    def _objective(self, strength: float) -> float:
        slopes, share = self.weights[1:], self._share
        penalty = share * np.abs(slopes).sum() + (1 - share) * (slopes**2).sum() / 2
        return float(self._outcome.losses(self.linear) @ self._row_weights + strength * penalty)

    def _step(self, output: int, strength: float, tol: float) -> None:
        """Take a Newton step for one output, in the slopes that aren't content with zero."""
        weights, linear = self.weights[:, output], self.linear[output]
        is_pulled = np.abs(self._gradient(output)) > strength * self._share
        active = np.flatnonzero((weights[1:] != 0) | is_pulled)
        means = self._outcome.means(self.linear)[output]
        variances = np.maximum(means * (1 - means), 1e-6) if self._outcome.classes else 1.0
        working = linear + (self._outcome.values[output] - means) / variances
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


def fit_lasso(inputs: Floats, outcome: Outcome, share: float, strength: float) -> Floats:
    lasso = Lasso(inputs, outcome, share, np.ones(len(inputs), bool))
    for stronger in lasso.strengths()[::2]:
        if stronger > strength:
            lasso.fit(stronger, 1e-2)
    if not lasso.fit(strength, 1e-7):
        log.warning("A glm's fit did not fully converge. Give it a larger `strength`, or ridge.")
    return lasso.weights


def lasso_losses(
    inputs: Floats, outcome: Outcome, share: float, held_out: Mask, strengths: Floats
) -> Iterator[float]:
    """Yield each strength's cross-validated loss."""
    folds = [(Lasso(inputs, outcome, share, ~rows), rows) for rows in held_out]
    for strength in strengths:
        for lasso, _ in folds:
            lasso.fit(strength, 3e-3)
        yield float(sum(outcome.losses(lasso.linear)[rows].sum() for lasso, rows in folds))
