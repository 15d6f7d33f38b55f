"""Making and fitting estimators that have scikit-learn's interface."""

import time
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier

from heldout.arrays import Floats
from heldout.config.models import Sklearn
from heldout.data.prepared import Prepared
from heldout.errors import HeldoutError, is_from_user_code
from heldout.models.fitted import Fitted
from heldout.models.user_code import class_at, function_at, seed_everything
from heldout.runs import EstimatorRun

_THREAD_KEYS = {"catboost": "thread_count", "lightgbm": "n_jobs", "xgboost": "n_jobs"}


def fit_member(
    model: Sklearn, seed: int, train: Prepared, threads: int
) -> tuple[Fitted, EstimatorRun]:
    """Fit one estimator per target, on its labelled training rows and in its own units."""
    started, inputs = time.perf_counter(), train.inputs.unpack().astype(np.float64)
    train.require_features()
    seed_everything(seed)
    estimators = []
    for labels in train.labels.reshape(len(inputs), -1).T:
        rows = ~np.isnan(labels)
        estimator = _seeded(model, seed, threads)
        estimators.append(_fit(model, estimator, inputs[rows], labels[rows], train))
    seconds = round(time.perf_counter() - started, 3)
    run = EstimatorRun(seed=seed, estimator=model.estimator, threads=threads, seconds=seconds)
    return Fitted(model, train.task, inputs.shape[1], estimators), run


def _seeded(model: Sklearn, seed: int, threads: int) -> Any:
    make = class_at(model.estimator) if model.package else function_at(model.estimator)
    try:
        estimator = make(**model.params)
    except TypeError as error:
        if is_from_user_code(error):
            raise
        raise HeldoutError(f"{model.estimator} refuses its params: {error}.") from None
    if not all(hasattr(estimator, name) for name in ("fit", "get_params", "set_params")):
        raise HeldoutError(
            f"{model.estimator} gave a {type(estimator).__name__}, not an estimator."
        )

    own, library = estimator.get_params(), type(estimator).__module__.partition(".")[0]
    # In a pipeline, each step's key ends like this.
    ours: dict[str, Any] = {key: seed for key in own if key.endswith("random_state")}
    if library in _THREAD_KEYS and own.get(_THREAD_KEYS[library]) is None:
        ours[_THREAD_KEYS[library]] = threads
    if library == "catboost":  # It lists only the keys that were set.
        ours |= {"random_seed": seed, "allow_writing_files": False}
    estimator.set_params(**ours)
    return estimator


def _fit(model: Sklearn, estimator: Any, inputs: Floats, labels: Floats, train: Prepared) -> Any:
    is_regression = train.task.kind == "regression"
    if hasattr(estimator, "predict_proba") == is_regression:
        wanted = "a regressor" if is_regression else "a classifier that has predict_proba"
        raise HeldoutError(
            f"{model.estimator} does not suit a {train.task.kind} task. Choose {wanted}."
        )
    if not len(labels):
        raise HeldoutError("A target has no label among the training rows. Remove that target.")
    if not is_regression and len(np.unique(labels)) == 1:
        estimator = DummyClassifier()  # One of several targets can have one class.
    try:
        estimator.fit(inputs, labels if is_regression else labels.astype(np.intp))
    except ValueError as error:
        if is_from_user_code(error):
            raise
        raise HeldoutError(f"{model.estimator} can't be fitted: {error}") from None
    return estimator
