"""Checking `params` against a library's own names, before any job. LightGBM ignores a wrong one."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

from heldout.phrases import quoted, suggestion

CLASS_WEIGHTS = (
    "auto_class_weights",
    "class_weight",
    "class_weights",
    "is_unbalance",
    "scale_pos_weight",
)

_OURS = "heldout sets it. Remove it"
_SEED = "it is set for each member, from `seeds`. Remove it"
_THREADS = "use the key resources.threads"
_LOSS = "the loss follows from the task and target_scale. For another, use kind sklearn"
_POSITIONS = "it refers to the inputs by position, and heldout arranges those. Use kind sklearn"
_FILES = "a fit reads and writes no files of its own. Remove it"


def _refused(reasons: Mapping[str, str], **keys: str) -> dict[str, str]:
    """Return a reason for each name. `keys` has the library's names for each key of the config."""
    reasons = {**reasons, **{f"use the key {key}": names for key, names in keys.items()}}
    return {name: reason for reason, names in reasons.items() for name in names.split()}


def lightgbm_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return them under their main names, so that each replaces heldout's default for it."""
    from lightgbm.basic import _ConfigAliases  # It has no public list.

    aliases = _ConfigAliases._get_all_param_aliases()
    main = {alias: name for name, its in aliases.items() for alias in (name, *its)}
    reasons = {
        _OURS: "boosting deterministic device_type force_col_wise force_row_wise task verbosity "
        "num_machines machines tree_learner",
        _SEED: " ".join(name for name in aliases if name.endswith("seed")),
        _THREADS: "num_threads",
        _LOSS: "objective metric num_class reg_sqrt tweedie_variance_power",
        _POSITIONS: "categorical_feature cegb_penalty_feature_coupled cegb_penalty_feature_lazy "
        "feature_contri group_column ignore_column interaction_constraints label_column "
        "max_bin_by_feature monotone_constraints weight_column",
        _FILES: "config data forcedbins_filename forcedsplits_filename input_model output_model "
        "output_result save_binary snapshot_freq valid",
    }
    refused = _refused(
        reasons,
        learning_rate="learning_rate",
        rounds="num_iterations",
        patience="early_stopping_round",
        leaves="num_leaves",
        leaf_size="min_data_in_leaf",
        l2="lambda_l2",
        row_share="bagging_fraction",
        column_share="feature_fraction_bynode",
        extra_trees="extra_trees",
        bins="max_bin",
    )
    _check(params, "LightGBM", main, {a: refused[n] for a, n in main.items() if n in refused})
    renamed = {main[name]: value for name, value in params.items()}
    if len(renamed) < len(params):
        raise ValueError(f"two of {', '.join(params)} are names of one parameter. Give it once")
    return renamed


def catboost_params(params: Mapping[str, Any]) -> dict[str, Any]:
    from catboost import CatBoostClassifier, CatBoostRegressor

    reasons = {
        _OURS: "best_model_min_trees callbacks class_names classes_count counter_calc_method "
        "devices eval_fraction logging_level metric_period od_pval od_type silent target_border "
        "task_type use_best_model verbose",
        _SEED: "random_seed random_state",
        _THREADS: "thread_count",
        _LOSS: "custom_loss custom_metric eval_metric loss_function objective",
        _POSITIONS: "cat_features embedding_features feature_weights first_feature_use_penalties "
        "ignored_features monotone_constraints per_feature_ctr per_float_feature_quantization "
        "per_object_feature_penalties text_features",
        _FILES: "allow_writing_files input_borders output_borders save_snapshot snapshot_file "
        "snapshot_interval train_dir",
    }
    refused = _refused(
        reasons,
        learning_rate="learning_rate eta",
        rounds="iterations n_estimators num_boost_round num_trees",
        patience="early_stopping_rounds od_wait",
        depth="depth max_depth",
        l2="l2_leaf_reg reg_lambda",
        row_share="subsample",
        column_share="rsm colsample_bylevel",
        bins="border_count max_bin",
        target_encoding_above="one_hot_max_size",
    )
    _check(params, "CatBoost", _arguments(CatBoostClassifier, CatBoostRegressor), refused)
    return dict(params)


def forest_params(params: Mapping[str, Any]) -> dict[str, Any]:
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    reasons = {
        _OURS: "oob_score verbose warm_start",
        _SEED: "random_state",
        _THREADS: "n_jobs",
        _POSITIONS: "monotonic_cst",
    }
    refused = _refused(
        reasons,
        trees="n_estimators",
        leaf_size="min_samples_leaf",
        leaves="max_leaf_nodes",
        column_share="max_features",
    )
    _check(params, "A forest", _arguments(ExtraTreesClassifier, ExtraTreesRegressor), refused)
    if params.get("criterion", "gini") not in ("gini", "entropy", "log_loss"):
        raise ValueError(f"criterion: {_LOSS}")
    return dict(params)


def _arguments(*classes: type) -> list[str]:
    return [name for each in classes for name in inspect.signature(each).parameters]


def _check(
    params: Mapping[str, Any], library: str, known: Iterable[str], refused: Mapping[str, str]
) -> None:
    for name in params:
        if name in refused:
            raise ValueError(f"{name}: {refused[name]}")
        if name not in known:
            hint = suggestion(name, known)
            raise ValueError(f"{library} has no parameter {quoted(name)}. {hint}")
