"""Maximum likelihood, with its covariance and the directions that the rows leave open."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from heldout.arrays import Floats, Integers
from heldout.learners.glm.outcome import Outcome
from heldout.learners.glm.ridge import fit_ridge
from heldout.learners.glm.separation import log_probabilities, shrunk, unbounded_directions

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
    margins: Floats | None = None
    """A square root of the covariance, times the quantile of a 95% interval."""
    drift: tuple[Floats, Floats] | None = None
    """Of a Cox model: how far the weights change with time, and a root of their covariance."""


def whitened(inputs: Floats) -> tuple[Floats, Floats]:
    """Return the map from uncorrelated components to the weights, and the collinear directions.

    On those components, collinear inputs and odd units can't disturb a solver.
    """
    rows, means = len(inputs), inputs.mean(axis=0)
    _, sizes, axes = np.linalg.svd(np.linalg.qr(inputs - means, "r") / np.sqrt(rows))
    rank = int((sizes > _COLLINEAR * max(sizes[0], 1)).sum())
    axes = np.vstack([-means @ axes.T, axes.T])
    back = np.column_stack([np.eye(len(axes), 1), axes[:, :rank] / sizes[:rank]])
    return back, axes[:, None, rank:]


def fit_unpenalised(inputs: Floats, outcome: Outcome, groups: Integers | None) -> Solution:
    rows, (back, collinear) = len(inputs), whitened(inputs)
    design = back[0] + inputs @ back[1:]

    if outcome.classes:
        weights, unbounded, errors, root = _logistic(design, outcome)
    else:
        weights = np.linalg.lstsq(design, outcome.values.T)[0]
        unbounded, errors = np.zeros((len(weights), 0)), outcome.values.T - design @ weights
        root = np.eye(len(weights)) / np.sqrt(rows)

    spare = rows - root.shape[1]
    if groups is not None:
        root = _cluster_robust(root, design, errors, groups)
    elif outcome.classes:
        root = root * ndtri(0.975)
    else:
        root = root * np.sqrt((errors**2).sum() / spare) * stdtrit(spare, 0.975)

    def of_inputs(flat: Floats) -> Floats:
        found = np.tensordot(back, flat.reshape(*weights.shape, flat.shape[1]), 1)
        return np.pad(found, ((0, 0), (len(outcome.values) - weights.shape[1], 0), (0, 0)))

    return Solution(
        of_inputs(weights.reshape(-1, 1))[:, :, 0],
        collinear,
        of_inputs(unbounded),
        of_inputs(root),
    )


def _logistic(design: Floats, outcome: Outcome) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the weights, their unbounded directions, the residuals and a covariance root."""
    rows, width = design.shape
    if width > 1:
        weights = fit_ridge(design[:, 1:], outcome, _VANISHING / rows, tol=1e-9 / rows)
    else:
        weights = outcome.intercepts(np.full(rows, 1 / rows))[None]
    if weights.shape[1] > 1:
        weights = weights[:, 1:] - weights[:, :1]
    unbounded = unbounded_directions(design, outcome.labels, weights)

    shares = np.exp(log_probabilities(design, weights))[:, 1:]
    errors = np.eye(len(outcome.classes))[outcome.labels, 1:] - shares
    scaled = (design[:, :, None] * shares[:, None]).reshape(rows, -1)
    information = -scaled.T @ scaled
    for at in range(step := shares.shape[1]):
        information[at::step, at::step] += design.T @ scaled[:, at::step]
    bounded = np.linalg.qr(unbounded, "complete")[0][:, unbounded.shape[1] :]
    sizes, axes = np.linalg.eigh(bounded.T @ information @ bounded)
    if unbounded.size:
        weights = shrunk(design, outcome.labels, weights, unbounded)
    return weights, unbounded, errors, bounded @ axes / np.sqrt(np.maximum(sizes, 1e-12))


def _cluster_robust(root: Floats, design: Floats, errors: Floats, groups: Integers) -> Floats:
    """Return the sandwich estimate, with the usual correction and t quantile for few groups."""
    codes, rows = np.unique(groups, return_inverse=True)[1], len(design)
    count = int(codes.max()) + 1
    if count < 2:
        return root * np.nan
    scores = np.zeros((count, len(root)))
    np.add.at(scores, codes, (design[:, :, None] * errors[:, None]).reshape(rows, -1))
    correction = count / (count - 1) * (rows - 1) / (rows - design.shape[1])
    sandwich = root @ (root.T @ np.asarray(np.linalg.qr(scores, "r")).T)
    return np.asarray(sandwich * np.sqrt(correction) * stdtrit(count - 1, 0.975))
