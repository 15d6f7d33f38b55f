"""Maximum likelihood, with its covariance and the directions that the rows leave open.

Weights here have the shape (inputs, classes - 1), and are measured against the first class. A
*margin* is a row's score for its own class minus that for one other class.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.optimize import linprog, minimize
from scipy.special import log_softmax

from heldout.core.arrays import Floats, Integers, Mask
from heldout.errors import HeldoutError
from heldout.models.glm.penalised import fit_ridge
from heldout.models.glm.response import Response
from heldout.models.glm.weighting import robust_units

_UNLIKELY = 1e-3
_HUGE = 100
_FEW_GROUPS = 50
"""With fewer, the sandwich estimate is too small."""
_COLLINEAR = 1e-7
_VANISHING = 1e-8
"""A penalty that keeps the solver's steps defined under separation, and moves no estimate."""


@dataclass(frozen=True)
class Solution:
    weights: Floats
    """Of shape (1 + inputs, outputs). The other arrays add a last axis to that."""
    collinear: Floats | None = None
    """Directions that change no prediction."""
    unbounded: Floats | None = None
    """Directions that separation leaves without a finite estimate."""
    root: Floats | None = None
    """A square root of the covariance. With imputations, it is that within them."""
    freedom: float = np.inf
    """The degrees of freedom of that covariance."""
    between: Floats | None = None
    """A root of the covariance that imputations add, with a column for each."""
    drift: tuple[Floats, Floats] | None = None
    """Of a Cox model: how far the weights change with time, and a root of their covariance."""
    plain: Floats | None = None
    """What `root` would be if all rows were independent."""
    log_likelihood: float | None = None
    """At its maximum, up to a constant. Imputations have none in common. It tests nothing
    if the rows are weighted or in groups."""

    @classmethod
    def pooled(cls, each: Sequence[Self]) -> Self:
        """Apply Rubin's rules. What one imputation leaves open has no estimate."""
        count = len(each)

        def joined(parts: Sequence[Floats | None]) -> Floats:
            return np.concatenate([part for part in parts if part is not None], axis=-1)

        def between(values: Floats) -> Floats:
            deviations = values - values.mean(axis=-1, keepdims=True)
            return np.asarray(deviations * np.sqrt((1 + 1 / count) / (count - 1)))

        weights, drift = np.stack([its.weights for its in each], axis=-1), None
        if pairs := [its.drift for its in each if its.drift]:
            drifts, roots = map(joined, zip(*pairs, strict=True))
            drift = drifts.mean(-1, keepdims=True), joined([roots / count**0.5, between(drifts)])
        return cls(
            weights.mean(axis=-1),
            joined([its.collinear for its in each]),
            joined([its.unbounded for its in each]),
            joined([its.root for its in each]) / count**0.5,
            each[0].freedom,
            between(weights),
            drift,
            joined([its.plain for its in each]) / count**0.5,
        )


def whitened(inputs: Floats, row_weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Return the map from uncorrelated components to the weights, and the collinear directions.

    On those components, collinear inputs and odd units can't disturb a solver. Any `row_weights`
    have a mean of 1.
    """
    row_weights = row_weights if row_weights is not None and np.ptp(row_weights) else None
    centred = inputs - (means := np.average(inputs, 0, row_weights))
    if row_weights is not None:
        centred *= np.sqrt(row_weights)[:, None]
    _, sizes, axes = np.linalg.svd(np.linalg.qr(centred, "r") / np.sqrt(len(inputs)))
    rank = int((sizes > _COLLINEAR * max(sizes[0], 1)).sum())
    axes = np.vstack([-means @ axes.T, axes.T])
    back = np.column_stack([np.eye(len(axes), 1), axes[:, :rank] / sizes[:rank]])
    return back, axes[:, None, rank:]


def fit_unpenalised(inputs: Floats, response: Response, groups: Integers | None) -> Solution:
    rows, (back, collinear) = len(inputs), whitened(inputs, response.row_weights)
    design, roots = back[0] + inputs @ back[1:], np.sqrt(response.row_weights)[:, None]
    # With the root of its weight in a row's inputs and in its error, their products are weighted.
    rooted = design * roots if response.is_weighted else design

    if response.classes:
        weights, unbounded, log_p, root = _logistic(design, rooted, response)
        shares = np.exp(log_p)[:, 1:]
        errors = (np.eye(len(response.classes))[response.labels, 1:] - shares) * roots
        log_likelihood = float(log_p[np.arange(rows), response.labels].sum())
    else:
        weights = np.linalg.lstsq(rooted, values := response.values.T * roots)[0]
        unbounded, errors = np.zeros((len(weights), 0)), values - rooted @ weights
        root = np.eye(len(weights)) / np.sqrt(rows)
        log_likelihood = -rows / 2 * float(np.log(max(np.mean(errors**2), 1e-20)))

    def scores() -> Floats:
        each = (rooted[:, :, None] * errors[:, None]).reshape(rows, -1)
        return np.asarray(each * np.sqrt((rows - 1) / (rows - design.shape[1])))

    def derivatives(kept: Mask) -> tuple[Floats, Floats]:
        own = rooted[kept]
        information = _information(own, shares[kept]) if response.classes else own.T @ own
        return (own.T @ errors[kept]).ravel(), information

    plain, freedom = root, np.inf
    if not response.classes:
        freedom = rows - root.shape[1]
        plain = root * np.sqrt((errors**2).sum() / freedom)
    if (units := robust_units(groups, response.row_weights)) is None:
        root = plain
    else:
        bread, (root, freedom) = root, cluster_robust(root, units, scores, derivatives)
        if response.is_weighted:
            plain = root if groups is None else sandwich(bread, np.arange(rows), scores())

    def of_inputs(flat: Floats) -> Floats:
        found = np.tensordot(back, flat.reshape(*weights.shape, flat.shape[1]), 1)
        return np.pad(found, ((0, 0), (len(response.values) - weights.shape[1], 0), (0, 0)))

    return Solution(
        of_inputs(weights.reshape(-1, 1))[:, :, 0],
        collinear,
        of_inputs(unbounded),
        of_inputs(root),
        freedom,
        plain=of_inputs(plain),
        log_likelihood=log_likelihood,
    )


def _logistic(
    design: Floats, rooted: Floats, response: Response
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the weights, their unbounded directions, log probabilities and a covariance root."""
    rows, width = design.shape
    if width > 1:
        weights = fit_ridge(design[:, 1:], response, _VANISHING / rows, tol=1e-9 / rows)
    else:
        weights = response.intercepts(response.row_weights / rows)[None]
    if weights.shape[1] > 1:
        weights = weights[:, 1:] - weights[:, :1]
    unbounded = unbounded_directions(design, response.labels, weights)

    shares = np.exp(log_p := log_probabilities(design, weights))[:, 1:]
    bounded = np.linalg.qr(unbounded, "complete")[0][:, unbounded.shape[1] :]
    sizes, axes = np.linalg.eigh(bounded.T @ _information(rooted, shares) @ bounded)
    if unbounded.size:
        weights = shrunk(design, response, weights, unbounded)
    return weights, unbounded, log_p, bounded @ axes / np.sqrt(np.maximum(sizes, 1e-12))


def _information(design: Floats, shares: Floats) -> Floats:
    scaled = (design[:, :, None] * shares[:, None]).reshape(len(design), -1)
    information = -scaled.T @ scaled
    for at in range(step := shares.shape[1]):
        information[at::step, at::step] += design.T @ scaled[:, at::step]
    return information


def cluster_robust(
    root: Floats,
    groups: Integers,
    scores: Callable[[], Floats],
    derivatives: Callable[[Mask], tuple[Floats, Floats]],
) -> tuple[Floats, float]:
    """Return a root of the covariance between groups, and its degrees of freedom.

    It is the sandwich of the rows' `scores` or, with few groups, the jackknife (CR3): one Newton
    step without each group, from the gradient and information that `derivatives` gives.
    """
    codes = np.unique(groups, return_inverse=True)[1]
    if (count := int(codes.max()) + 1) < 2:
        return root * np.nan, np.inf
    if count >= _FEW_GROUPS:
        return sandwich(root, codes, scores()) * np.sqrt(count / (count - 1)), count - 1
    steps = np.zeros((count, root.shape[1]))
    for code, step in enumerate(steps):
        gradient, information = derivatives(codes != code)
        shares, axes = np.linalg.eigh(root.T @ information @ root)
        is_left = shares > 1e-6  # The rest is known from that group alone.
        step[:] = axes[:, is_left] @ (gradient @ root @ axes[:, is_left] / shares[is_left])
    return root @ steps.T * np.sqrt((count - 1) / count), count - 1


def sandwich(root: Floats, groups: Integers, scores: Floats) -> Floats:
    """Return a root of the sandwich covariance, given one of the inverse information."""
    distinct, codes = np.unique(groups, return_inverse=True)
    np.add.at(by_group := np.zeros((len(distinct), len(root))), codes, scores)
    return np.asarray(root @ (np.asarray(np.linalg.qr(by_group, "r")) @ root).T)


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


def shrunk(design: Floats, response: Response, weights: Floats, directions: Floats) -> Floats:
    """Refit the unbounded directions with a standard normal prior, and keep the others.

    Otherwise one row of a rare level would make a prediction certain.
    """
    fixed = weights.ravel() - directions @ (directions.T @ weights.ravel())
    truth, counts = np.eye(weights.shape[1] + 1)[response.labels], response.row_weights[:, None]

    def at(steps: Floats) -> Floats:
        return np.asarray(fixed + directions @ steps).reshape(weights.shape)

    def objective(steps: Floats) -> tuple[float, Floats]:
        log_p = log_probabilities(design, at(steps))
        gradient = (design.T @ (counts * (np.exp(log_p) - truth))[:, 1:]).ravel()
        return steps @ steps / 2 - (counts * truth * log_p).sum(), steps + gradient @ directions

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
