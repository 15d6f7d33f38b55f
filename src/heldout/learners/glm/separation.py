"""Separation: directions in which a logistic likelihood rises for ever.

Weights here have the shape (inputs, classes - 1), and are measured against the first class. A
*margin* is a row's score for its own class minus that for one other class.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog, minimize
from scipy.special import log_softmax

from heldout.arrays import Floats, Integers, Mask
from heldout.errors import HeldoutError

_UNLIKELY = 1e-3
_HUGE = 100


def log_probabilities(design: Floats, weights: Floats) -> Floats:
    return np.asarray(log_softmax(np.pad(design @ weights, ((0, 0), (1, 0))), axis=1))


def unbounded_directions(design: Floats, labels: Integers, weights: Floats) -> Floats:
    """Return an orthonormal basis of the flattened weights that have no finite estimate.

    `design` has orthogonal columns of size 1, and `weights` is its fit with a vanishing penalty.
    """
    log_p, classes = log_probabilities(design, weights), np.eye(weights.shape[1] + 1)
    rows, others = np.nonzero(classes[labels] == 0)
    if (log_p[rows, labels[rows]] > log_p[rows, others] + 1e-6).all():
        return np.eye(weights.size)
    # A margin that can grow for ever has made its class unlikely, unless the gap is so narrow
    # that the weights are huge. The others are known to be bounded, which keeps the search small.
    may_grow = (log_p[rows, others] < np.log(_UNLIKELY)) | (np.abs(weights).max() > _HUGE)
    if not may_grow.any():
        return np.zeros((weights.size, 0))
    signs = (classes[labels[rows]] - classes[others])[:, 1:]
    margins = (design[rows, :, None] * signs[:, None]).reshape(len(rows), -1)
    free = _null_space(margins[~may_grow])
    if not free.shape[1]:
        return free
    candidates = margins[may_grow] @ free
    candidates[np.abs(candidates) < 1e-9] = 0
    may_grow[may_grow] = _can_be_positive(candidates)
    return _null_space(margins[~may_grow])


def shrunk(design: Floats, labels: Integers, weights: Floats, directions: Floats) -> Floats:
    """Refit the unbounded directions with a standard normal prior, and keep the others.

    Otherwise one row of a rare level would make a prediction certain.
    """
    fixed = weights.ravel() - directions @ (directions.T @ weights.ravel())
    truth = np.eye(weights.shape[1] + 1)[labels]

    def at(steps: Floats) -> Floats:
        return np.asarray(fixed + directions @ steps).reshape(weights.shape)

    def objective(steps: Floats) -> tuple[float, Floats]:
        log_p = log_probabilities(design, at(steps))
        gradient = (design.T @ (np.exp(log_p) - truth)[:, 1:]).ravel()
        return steps @ steps / 2 - (truth * log_p).sum(), steps + gradient @ directions

    return at(minimize(objective, np.zeros(directions.shape[1]), jac=True, method="L-BFGS-B").x)


def separates_alone(values: Floats, labels: Integers) -> bool:
    """Say whether some class lies wholly on one side of the rest."""
    pairs = ((values[labels == label], values[labels != label]) for label in np.unique(labels))
    return any(own.max() <= rest.min() or rest.max() <= own.min() for own, rest in pairs)


def _can_be_positive(margins: Floats) -> Mask:
    """Find the most margins that one direction makes positive, while it makes none negative."""
    count, width = margins.shape
    # SciPy's type stubs lack the sparse matrices that it takes.
    constraints: Any = sparse.hstack([sparse.csr_array(-margins), sparse.eye_array(count)])
    found = linprog(
        np.append(np.zeros(width), -np.ones(count)),
        constraints,
        np.zeros(count),
        bounds=[(None, None)] * width + [(0, 1)] * count,
    )
    if found.x is None:
        raise HeldoutError(
            "A glm without a penalty is too close to separating the classes to be fitted. "
            "Use `penalty: ridge`."
        )
    return np.asarray(found.x[width:] > 0.5)


def _null_space(matrix: Floats) -> Floats:
    if not len(matrix):
        return np.eye(matrix.shape[1])
    _, sizes, directions = np.linalg.svd(np.linalg.qr(matrix, "r"))
    return np.asarray(directions[(sizes > 1e-8 * sizes[0]).sum() :].T)
