"""Boosting with CatBoost. Its trees are stored in its own binary format."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import catboost
import numpy as np
import pandas as pd

from heldout.core.arrays import Floats
from heldout.errors import HeldoutError
from heldout.features.preprocessing import Inputs
from heldout.models.trees.columns import UNSEEN
from heldout.models.trees.problem import TWEEDIE_POWER, Problem

_LOSSES = {
    "binary": "Logloss",
    "multiclass": "MultiClass",
    "linear": "RMSE",
    "hazard": "Poisson",
    "log": f"Tweedie:variance_power={TWEEDIE_POWER}",
}
_LINKS = {
    "binary": "Probability",
    "multiclass": "Probability",
    "linear": "RawFormulaVal",
    "log": "Exponent",
    "hazard": "Exponent",
}
_LOSS_KEY = "heldout_loss"
# Each costs several times less than CatBoost's own default.
_DEFAULTS = {"boosting_type": "Plain", "leaf_estimation_iterations": 1, "max_ctr_complexity": 1}


@dataclass(frozen=True)
class CatBoostTrees:
    booster: catboost.CatBoost

    @classmethod
    def restore(cls, stored: bytes) -> Self:
        return cls(catboost.CatBoost().load_model(blob=stored))

    @property
    def rounds(self) -> int:
        return int(self.booster.tree_count_)

    def predict(self, inputs: Inputs, threads: int) -> Floats:
        loss = self.booster.get_metadata()[_LOSS_KEY]
        pool = _pool(inputs, (None, None), self.booster.get_cat_feature_indices(), threads)
        values = self.booster.predict(pool, _LINKS[loss], thread_count=threads)
        values = np.asarray(values, np.float64).reshape(len(inputs), -1)
        return values[:, 1:] if loss == "binary" else values

    def to_bytes(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "model.cbm"
            self.booster.save_model(str(path))
            return path.read_bytes()


def grow_catboost(
    problem: Problem, given: dict[str, Any], seed: int, threads: int
) -> CatBoostTrees:
    params: dict[str, Any] = {
        **_DEFAULTS,
        "loss_function": _LOSSES[problem.objective],
        "counter_calc_method": "SkipTest",  # Validation rows are not to be counted.
        "random_seed": seed,
        "thread_count": threads,
        "logging_level": "Silent",
        "allow_writing_files": False,
    }
    if problem.objective == "binary":
        params["boost_from_average"] = True
    watched = None
    if held_out := problem.validation:
        watched = _pool(
            held_out.inputs, held_out.weighted(problem.objective), problem.categories, threads
        )
    train = _pool(
        problem.train.inputs, problem.train.weighted(problem.objective), problem.categories, threads
    )
    try:
        booster = catboost.CatBoost(params | given).fit(train, eval_set=watched)
    except catboost.CatBoostError as error:
        raise HeldoutError(f"CatBoost can't be fitted: {error} Check the model's params.") from None
    metadata = booster.get_metadata()
    for key in ("model_guid", "train_finish_time", "training"):  # They differ for the same trees.
        if key in metadata:
            del metadata[key]
    metadata[_LOSS_KEY] = problem.objective
    return CatBoostTrees(booster)


def _pool(
    inputs: Inputs,
    weighted: tuple[Floats | None, Floats | None],
    categories: list[int],
    threads: int,
) -> Any:
    """The categories are the first inputs, and it takes their levels only as whole numbers."""
    table: Inputs | pd.DataFrame = inputs
    if count := len(categories):
        levels = np.nan_to_num(inputs[:, :count], nan=UNSEEN).astype(np.int32)
        parts = [pd.DataFrame(levels), pd.DataFrame(inputs[:, count:])]
        table = pd.concat(parts, axis=1, ignore_index=True)
    labels, weights = weighted
    return catboost.Pool(
        table, labels, weight=weights, cat_features=categories, thread_count=threads
    )
