"""The kinds `lightgbm`, `catboost` and `forest`: their keys, and each library's name for them."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, field_validator

from heldout.config.base import Count, Nullable, Number, Whole
from heldout.core.task import Task
from heldout.models.learner import STOPPING_SHARE, Cost, FitContext, Fitted, Predictor
from heldout.models.trees.params import catboost_params, forest_params, lightgbm_params
from heldout.models.trees.settings import TreeSettings
from heldout.phrases import counted, keywords, only_if

if TYPE_CHECKING:
    from heldout.features.preprocessing import Preprocessing
    from heldout.models.prepared import Prepared
    from heldout.models.trees.problem import Grown, Problem

Fraction = Annotated[Number, Field(gt=0, le=1)]
Penalty = Annotated[Number, Field(ge=0)]
Levels = Annotated[Whole, Field(ge=0)]
Leaves = Annotated[Whole, Field(ge=2, le=131_072)]


class Trees(TreeSettings):
    def fit(self, train: "Prepared", validation: "Prepared | None", context: FitContext) -> Fitted:
        from heldout.models.trees.fitting import fit_trees

        return fit_trees(self, train, validation, context.seed, context.threads)

    def fit_again(self, stopped: Fitted, train: "Prepared", context: FitContext) -> Fitted:
        from heldout.models.trees.fitted import FittedTrees
        from heldout.models.trees.fitting import fit_trees

        assert isinstance(stopped, FittedTrees)
        # More rows bear more rounds.
        rounds = [round(kept / (1 - STOPPING_SHARE)) for kept in stopped.rounds]
        return fit_trees(self, train, None, context.seed, context.threads, rounds)

    @classmethod
    def load_predictor(
        cls, weights: Path, preprocessing: "Preprocessing", device: str, threads: int
    ) -> Predictor:
        from heldout.models.trees.fitted import FittedTrees

        return FittedTrees.load(weights, cls.restore, preprocessing, threads)

    @classmethod
    @abstractmethod
    def restore(cls, stored: bytes) -> "Grown": ...

    def _with_params(self, *settings: str) -> str:
        return ", ".join([*filter(None, settings), *keywords(self.params)])

    def _target_encoding(self) -> str:
        return only_if(
            self.most_plain_levels is not None,
            "cross-fitted target encoding for any category of more than "
            + counted(self.most_plain_levels or 0, "level"),
        )


class Boosted(Trees):
    learning_rate: Fraction = 0.05
    """How much of each tree's correction is applied."""
    rounds: Count = 2000
    """The most boosting rounds. Those up to the lowest validation loss are kept."""
    patience: Count = 50
    """Stop after this many rounds without a lower validation loss."""
    l2: Penalty = 1.0
    """The L2 penalty on the leaves' values."""
    row_share: Fraction = 0.8
    """The share of rows that each tree is grown on."""
    column_share: Fraction = 0.5
    """The share of inputs that each split chooses from."""
    bins: Nullable[Annotated[Whole, Field(ge=4, le=65_535)]] = None
    """The most intervals that a numeric column is cut into. Default: one for every 10 training
    rows, from 32 to 255."""

    stops_early = True

    def bins_for(self, rows: int) -> int:
        """On few rows, most of a fit's time goes into scanning the bins."""
        return self.bins or min(max(rows // 10, 32), 255)

    def describe_training(self, task: Task, own: Mapping[str, str]) -> str:
        loss = (
            "Tweedie deviance (log link, power 1.5)"
            if self.target_scale == "log"
            else task.terms.loss_name
        )
        return (
            f"with a learning rate of {self.learning_rate:g} for at most "
            f"{counted(self.rounds, 'round')}, stopped after {counted(self.patience, 'round')} "
            f"without a lower validation {loss}, and chose the number of rounds with the lowest"
        )


class LightGbm(Boosted):
    """[Gradient-boosted trees](models.md#trees) from LightGBM."""

    kind: Literal["lightgbm"]
    leaves: Leaves = 31
    """The most leaves in a tree."""
    leaf_size: Count = 10
    """The fewest rows in a leaf."""
    extra_trees: bool = False
    """Try one random threshold per column, which gives smoother predictions."""
    target_encoding_above: Nullable[Levels] = None
    """A category with more levels is [target encoded](models.md#what-trees-get-as-input). `null`:
    none is."""

    noun = "gradient-boosted trees from LightGBM"
    library = "lightgbm"
    space = {
        "learning_rate": {"log": [0.01, 0.1]},
        "leaves": {"log_integer": [2, 200]},
        "leaf_size": {"log_integer": [1, 64]},
        "l2": {"log": [0.01, 10]},
        "row_share": {"uniform": [0.7, 1]},
        "column_share": {"uniform": [0.2, 1]},
        "extra_trees": {"choice": [False, True]},
        "target_encoding_above": {"choice": [None, 8]},
    }

    @field_validator("params")
    @classmethod
    def _known(cls, params: dict[str, Any]) -> dict[str, Any]:
        return params and lightgbm_params(params)

    def check_task(self, task: Task) -> None:
        super().check_task(task)
        if self.has_class_weights and not task.has_threshold:
            raise ValueError(
                "LightGBM ignores is_unbalance and scale_pos_weight unless the task is binary. "
                "Remove them"
            )

    @property
    def most_plain_levels(self) -> int | None:
        return self.target_encoding_above

    def grow(self, problem: "Problem", seed: int, threads: int) -> "Grown":
        from heldout.models.trees.with_lightgbm import grow_lightgbm

        params = self.params | {
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": self.leaf_size,
            "lambda_l2": self.l2,
            "bagging_fraction": problem.row_share(self.row_share),
            "feature_fraction_bynode": self.column_share,
            "extra_trees": self.extra_trees,
            "max_bin": self.bins_for(len(problem.train.outcome)),
        }
        if problem.validation:
            params["early_stopping_round"] = self.patience
        return grow_lightgbm(problem, params, problem.most_rounds(self.rounds), seed, threads)

    @classmethod
    def restore(cls, stored: bytes) -> "Grown":
        from heldout.models.trees.with_lightgbm import LightGbmTrees

        return LightGbmTrees.restore(stored)

    def describe(self, task: Task) -> str:
        return self._with_params(
            self.noun,
            f"at most {self.leaves:,} leaves of at least {counted(self.leaf_size, 'row')}",
            f"an L2 penalty of {self.l2:g}",
            f"{self.row_share:.0%} of rows per tree",
            f"{self.column_share:.0%} of columns per split",
            only_if(self.extra_trees, "random thresholds"),
            self._target_encoding(),
        )


class CatBoost(Boosted):
    """[Gradient-boosted symmetric trees](models.md#trees) from CatBoost."""

    kind: Literal["catboost"]
    learning_rate: Fraction = 0.08
    """How much of each tree's correction is applied."""
    depth: Annotated[Count, Field(le=16)] = 6
    """The depth of each tree."""
    l2: Penalty = 3.0
    """The L2 penalty on the leaves' values."""
    target_encoding_above: Annotated[Count, Field(le=255)] = 15
    """A category with more levels gets CatBoost's ordered target statistics."""

    noun = "gradient-boosted trees from CatBoost"
    library = "catboost"
    cost = Cost(mem_mb=2000, mb_per_minute=3)
    space = {
        "learning_rate": {"log": [0.02, 0.15]},
        "depth": {"integer": [3, 8]},
        "l2": {"log": [0.1, 10]},
        "row_share": {"uniform": [0.6, 1]},
        "column_share": {"uniform": [0.3, 1]},
        "target_encoding_above": {"log_integer": [4, 100]},
    }

    @field_validator("params")
    @classmethod
    def _known(cls, params: dict[str, Any]) -> dict[str, Any]:
        return params and catboost_params(params)

    def grow(self, problem: "Problem", seed: int, threads: int) -> "Grown":
        from heldout.models.trees.with_catboost import grow_catboost

        params: dict[str, Any] = {
            "learning_rate": self.learning_rate,
            "iterations": problem.most_rounds(self.rounds),
            "depth": self.depth,
            "l2_leaf_reg": self.l2,
            "rsm": self.column_share,
            "border_count": self.bins_for(len(problem.train.outcome)) - 1,
            "one_hot_max_size": self.target_encoding_above,
            "bootstrap_type": "No",
        }
        if (share := problem.row_share(self.row_share)) < 1:
            params |= {"bootstrap_type": "Bernoulli", "subsample": share}
        if problem.validation:
            params |= {"early_stopping_rounds": self.patience, "use_best_model": True}
        return grow_catboost(problem, params | self.params, seed, threads)

    @classmethod
    def restore(cls, stored: bytes) -> "Grown":
        from heldout.models.trees.with_catboost import CatBoostTrees

        return CatBoostTrees.restore(stored)

    def describe(self, task: Task) -> str:
        return self._with_params(
            self.noun,
            f"depth {self.depth}",
            f"an L2 penalty of {self.l2:g}",
            f"{self.row_share:.0%} of rows per tree",
            f"{self.column_share:.0%} of columns per split",
            "ordered target statistics for any category of more than "
            + counted(self.target_encoding_above, "level"),
        )


class Forest(Trees):
    """[Extremely randomised trees, or a random forest](models.md#trees), from scikit-learn."""

    kind: Literal["forest"]
    trees: Count = 150
    """How many trees."""
    extra_trees: bool = True
    """Grow each tree on all rows, with random thresholds. `false`: a random forest."""
    leaf_size: Count = 2
    """The fewest rows in a leaf."""
    leaves: Leaves = 10_000
    """The most leaves in a tree, which bounds the size of the model on a large table."""
    column_share: Nullable[Fraction] = None
    """The share of inputs that each split chooses from. Default: half, but at most three times
    the square root of their number."""
    target_encoding_above: Levels = 8
    """A category with more levels is [target encoded](models.md#what-trees-get-as-input).
    The others are one-hot encoded."""

    noun = "a forest of decision trees"
    library = "sklearn"
    splits_categories = False
    space = {
        "extra_trees": {"choice": [False, True]},
        "leaf_size": {"log_integer": [1, 16]},
        "column_share": {"uniform": [0.1, 1]},
        "target_encoding_above": {"choice": [2, 8, 32]},
    }

    @field_validator("params")
    @classmethod
    def _known(cls, params: dict[str, Any]) -> dict[str, Any]:
        return params and forest_params(params)

    @property
    def most_plain_levels(self) -> int:
        return self.target_encoding_above

    def grow(self, problem: "Problem", seed: int, threads: int) -> "Grown":
        from heldout.models.trees.with_sklearn import grow_forest

        rows, width = problem.train.inputs.shape
        params = {
            "n_estimators": self.trees,
            "min_samples_leaf": self.leaf_size,
            "max_leaf_nodes": self.leaves if rows > self.leaves * self.leaf_size else None,
            "max_features": self.column_share or math.ceil(min(width / 2, 3 * width**0.5)),
        }
        return grow_forest(problem, params | self.params, seed, threads, is_extra=self.extra_trees)

    @classmethod
    def restore(cls, stored: bytes) -> "Grown":
        from heldout.models.trees.nodes import Nodes

        return Nodes.restore(stored)

    def describe(self, task: Task) -> str:
        tree = "extremely randomised tree" if self.extra_trees else "bootstrapped tree"
        return self._with_params(
            f"a {only_if(task.has_events, 'survival ')}forest of {counted(self.trees, tree)}",
            only_if(task.has_events, "split on martingale residuals up to the horizon"),
            f"at most {self.leaves:,} leaves of at least {counted(self.leaf_size, 'row')}",
            f"{self.column_share:.0%} of columns per split"
            if self.column_share
            else "min(p/2, 3√p) of the p columns per split",
            only_if(self.target_scale == "log", "splits chosen by Poisson deviance"),
            self._target_encoding(),
        )
