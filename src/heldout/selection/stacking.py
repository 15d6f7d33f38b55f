"""Stacked weights: the mix with the least squared error, shrunk towards equal weights.

For classes that error is the Brier score, which is a proper loss.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from heldout.arrays import Floats
from heldout.predictions.values import Predictions

PENALTY = 16.0
"""Leaving equal weights by a distance of d must save this many rows' error, times d squared."""


def stacked_weights(
    models: Mapping[str, Predictions], labels: Floats, penalty: float = PENALTY
) -> dict[str, float]:
    """Return the weights, from 0 and with a sum of 1. The penalty makes them unique."""
    from scipy.optimize import nnls  # Slow to import, and planning never comes here.

    names = sorted(models)  # So the order of the config changes no digit.
    errors = list(_errors([models[name] for name in names], labels))
    distances = np.sqrt(penalty) * (np.eye(len(names)) - 1 / len(names))
    terms = np.vstack([*errors, distances]) / np.sqrt(len(labels))
    # The objective is |terms @ w|². It is homogeneous in w, so asking for a sum near 1 and then
    # rescaling gives its exact minimum among the weights that sum to 1.
    system = np.vstack([terms, np.ones(len(names))])
    weights, _ = nnls(system, np.append(np.zeros(len(terms)), 1), maxiter=100 * len(names))
    return dict(zip(names, (weights / weights.sum()).tolist(), strict=True))


def _errors(models: list[Predictions], labels: Floats) -> Iterator[Floats]:
    """Yield each target's errors, a column per model, scaled by those of its best model."""
    targets = [[(labels, model)] for model in models]
    if models[0].task.targets:
        targets = [[(y, its) for _, _, y, its in model.of_targets(labels)] for model in models]
    for target in zip(*targets, strict=True):
        errors = np.column_stack([its.task.errors(y, its.values).ravel() for y, its in target])
        if errors.any():
            means = np.square(errors).sum(axis=0) / len(target[0][0])
            # A model without any error would leave no unit.
            yield errors / np.sqrt(max(means.min(), 1e-12 * means.max()))
