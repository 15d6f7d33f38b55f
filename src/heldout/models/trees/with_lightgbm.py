"""Boosting with LightGBM. Its trees are stored in its own text format."""

from dataclasses import dataclass
from typing import Any, Self

import lightgbm
import numpy as np

from heldout.core.arrays import Floats
from heldout.errors import HeldoutError
from heldout.features.preprocessing import Inputs
from heldout.models.trees.problem import TWEEDIE_POWER, Problem

_OBJECTIVES = {
    "binary": "binary",
    "multiclass": "multiclass",
    "linear": "l2",
    "log": "tweedie",
    "hazard": "poisson",
}
# Its own defaults hardly split a category in a table of a few hundred rows.
_DEFAULTS = {"max_cat_to_onehot": 8, "min_data_per_group": 20, "bagging_freq": 1}


@dataclass(frozen=True)
class LightGbmTrees:
    booster: lightgbm.Booster

    @classmethod
    def restore(cls, stored: bytes) -> Self:
        return cls(lightgbm.Booster(model_str=stored.decode()))

    @property
    def rounds(self) -> int:
        return self.booster.current_iteration()

    def predict(self, inputs: Inputs, threads: int) -> Floats:
        values = self.booster.predict(inputs, num_threads=threads, verbosity=-1)
        return np.asarray(values, np.float64).reshape(len(inputs), -1)

    def to_bytes(self) -> bytes:
        return self.booster.model_to_string().encode()


def grow_lightgbm(
    problem: Problem, given: dict[str, Any], rounds: int, seed: int, threads: int
) -> LightGbmTrees:
    params: dict[str, Any] = {
        **_DEFAULTS,
        **given,
        "objective": _OBJECTIVES[problem.objective],  # Its default metric is the same loss.
        "num_class": problem.n_classes if problem.objective == "multiclass" else 1,
        "tweedie_variance_power": TWEEDIE_POWER,
        "seed": seed - 2**32 * (seed >= 2**31),  # It takes a signed number.
        "num_threads": threads,
        "deterministic": True,
        "force_col_wise": True,  # Otherwise it times both ways, and takes the faster.
        "verbosity": -1,
    }
    labels, weights = problem.train.weighted(problem.objective)
    if weights is not None and params.get("is_unbalance") and "scale_pos_weight" not in params:
        # LightGBM would balance the numbers of rows, whatever they stand for.
        odds = float(weights @ (1 - labels) / (weights @ labels))
        params |= {"is_unbalance": False, "scale_pos_weight": odds}
    train = lightgbm.Dataset(
        problem.train.inputs, labels, weight=weights, categorical_feature=problem.categories
    )
    watched = []
    if problem.validation:
        labels, weights = problem.validation.weighted(problem.objective)
        if problem.objective == "binary":
            by_class = _class_weights(params, problem.train.outcome.values)[labels.astype(np.intp)]
            weights = by_class * (1 if weights is None else weights)
        watched.append(train.create_valid(problem.validation.inputs, labels, weights))
    try:
        # It returns the rounds up to the best one, read back from their text.
        return LightGbmTrees(lightgbm.train(params, train, rounds, watched))
    except (lightgbm.basic.LightGBMError, TypeError) as error:
        raise HeldoutError(
            f"LightGBM can't be fitted: {str(error).strip()} Check the model's params."
        ) from None


def _class_weights(params: dict[str, Any], labels: Floats) -> Floats:
    """Return how much each class counts in training. LightGBM's own validation loss ignores it.

    An unweighted loss rises as the trees fit the weighted one, so boosting would stop at once.
    """
    weights = np.array(
        [params.get(f"{name}_bagging_fraction", 1) for name in ("neg", "pos")], float
    )
    weights[1] *= params.get("scale_pos_weight", 1)
    if params.get("is_unbalance"):
        weights[1] *= (1 - labels.mean()) / labels.mean()
    return weights
