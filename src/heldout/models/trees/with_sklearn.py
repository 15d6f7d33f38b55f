"""Growing a forest with scikit-learn."""

from typing import Any

import numpy as np
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.utils.class_weight import compute_sample_weight

from heldout.core.arrays import Floats, Integers
from heldout.errors import HeldoutError
from heldout.models.trees.nodes import Nodes
from heldout.models.trees.problem import Problem


def grow_forest(
    problem: Problem, given: dict[str, Any], seed: int, threads: int, *, is_extra: bool
) -> Nodes:
    inputs, labels = problem.train.inputs, problem.train.outcome.values
    weights = problem.train.outcome.fit_weights
    params: dict[str, Any] = {"random_state": seed, "n_jobs": threads}
    if problem.objective == "log":
        params["criterion"] = "poisson"
    if problem.objective == "hazard":
        observed = np.column_stack([problem.train.outcome.had_event, labels])
        labels = observed[:, 0] - observed[:, 1]
    if problem.n_classes:
        make = ExtraTreesClassifier if is_extra else RandomForestClassifier
    else:
        make = ExtraTreesRegressor if is_extra else RandomForestRegressor
    try:
        forest = make(**params | given).fit(inputs, labels, weights)
    except (TypeError, ValueError) as error:
        raise HeldoutError(
            f"The forest can't be fitted: {error} Check the model's params."
        ) from None
    trees = [tree.tree_ for tree in forest.estimators_]
    outputs = slice(1 if problem.objective == "binary" else 0, None)
    if problem.objective == "hazard" or weights is not None:
        # A leaf's own rate can be wild, so events and expected events are averaged apart. So are
        # weighted labels and weights, which would cancel out in a leaf whose rows are alike.
        if problem.objective != "hazard":
            own = labels[:, None] == np.arange(problem.n_classes) if problem.n_classes else labels
            observed = np.column_stack([own, np.ones(len(labels))])[:, outputs]
        if weights is not None:
            observed = observed * _with_classes(weights, labels, given.get("class_weight"))[:, None]
        reached = forest.apply(inputs).T
        means = [_means(*pair, observed) for pair in zip(trees, reached, strict=True)]
        has_prior = problem.n_classes or problem.objective == "hazard"
        return Nodes.of(
            trees, means, observed.mean(axis=0).clip(min=1e-9) if has_prior else np.empty(0)
        )
    # One more vote, for the classes' frequencies, keeps every probability away from 0 and 1.
    prior = np.bincount(labels.astype(np.intp)) / len(labels) if problem.n_classes else np.empty(0)
    return Nodes.of(trees, [tree.value[:, 0, outputs] for tree in trees], prior[outputs])


def _with_classes(weights: Floats, labels: Floats, rule: Any) -> Floats:
    """Multiply the rows' weights by those of their classes."""
    if not rule:
        return weights
    classes = labels.astype(np.intp)
    if isinstance(rule, str):  # Balanced.
        return weights * len(weights) / np.bincount(classes, weights)[classes]
    return np.asarray(weights * compute_sample_weight(rule, classes))


def _means(tree: Any, leaves: Integers, columns: Floats) -> Floats:
    sums = np.column_stack([np.bincount(leaves, its, tree.node_count) for its in columns.T])
    return np.asarray(sums / np.bincount(leaves, minlength=tree.node_count).clip(min=1)[:, None])
