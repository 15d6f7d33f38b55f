"""Making and fitting estimators that have scikit-learn's interface."""

import time
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier

from heldout.core.arrays import Floats
from heldout.errors import HeldoutError, is_from_user_code
from heldout.models.estimator.fitted import Estimators
from heldout.models.estimator.frames import Frames
from heldout.models.estimator.nested import (
    BOOSTERS,
    fitting_on,
    is_a,
    is_estimator,
    libraries_of,
    parts_of,
)
from heldout.models.estimator.settings import SEED_KEYS, SklearnSettings
from heldout.models.estimator.weights import weighting
from heldout.models.learner import EstimatorRun
from heldout.models.prepared import Prepared
from heldout.user_code import class_at, function_at, note_libraries, seed_everything


def fit_estimators(model: SklearnSettings, train: Prepared, seed: int, threads: int) -> Estimators:
    """Fit one estimator per target, on its labelled training rows and in its own units."""
    started = time.perf_counter()
    frames = Frames.fit(train.rows, train.preprocessing) if model.inputs == "table" else None
    inputs: Any = frames.of(train.rows) if frames else train.inputs.unpack().astype(np.float64)
    if not inputs.shape[1]:
        train.require_features()
    seed_everything(seed)
    estimators, classes = [], []
    for rows, outcome in train.outcome.targets():
        estimator, labels = _seeded(model, seed), outcome.values
        renumbered = None
        if train.task.has_an_output_per_class and len(np.unique(labels)) < train.task.n_outputs:
            renumbered, labels = _without_gaps(estimator, labels)
        with fitting_on(threads, estimator):
            estimators.append(
                _fit(model, estimator, inputs[rows], labels, outcome.fit_weights, train)
            )
        classes.append(renumbered)
    note_libraries(libraries_of(estimators).intersection(BOOSTERS))
    seconds = round(time.perf_counter() - started, 3)
    run = EstimatorRun(seed=seed, estimator=model.estimator, threads=threads, seconds=seconds)
    return Estimators(
        model,
        train.task,
        inputs.shape[1],
        estimators,
        classes,
        frames,
        train.preprocessing,
        threads,
        run,
    )


def _seeded(model: SklearnSettings, seed: int) -> Any:
    make = class_at(model.estimator) if model.package else function_at(model.estimator)
    try:
        estimator = make(**model.params)
    except TypeError as error:
        if is_from_user_code(error):
            raise
        raise HeldoutError(f"{model.estimator} refuses its params: {error}.") from None
    if not is_estimator(estimator):
        raise HeldoutError(
            f"{model.estimator} gave a {type(estimator).__name__}, not an estimator."
        )

    for part, _ in parts_of(estimator):
        own = part.get_params()
        keys = {key for key in own if key.endswith("random_state")}
        if is_a(part, "XGBModel", "LGBMModel", "CatBoost"):
            keys |= SEED_KEYS & own.keys()
        if not is_a(part, "CatBoost"):
            if keys:
                part.set_params(**dict.fromkeys(keys, seed))
        elif not part.is_fitted():  # It lists only the keys that were set, and takes one seed.
            keys = keys or {"random_seed"}
            part.set_params(**dict.fromkeys(keys, seed), allow_writing_files=False)
    return estimator


def _without_gaps(estimator: Any, labels: Floats) -> tuple[list[int] | None, Floats]:
    """Number the classes from 0 for XGBoost, and return what each number stands for.

    Other estimators keep the study's numbers, to which their params may refer.
    """
    boosters = [part for part, _ in parts_of(estimator) if is_a(part, "XGBModel")]
    if not boosters:
        return None, labels
    present, numbers = np.unique(labels, return_inverse=True)
    for booster in boosters:
        if str(booster.objective).startswith("multi:"):
            booster.set_params(num_class=len(present))
    return [int(label) for label in present], numbers.astype(np.float64)


def _fit(
    model: SklearnSettings,
    estimator: Any,
    inputs: Any,
    labels: Floats,
    weights: Floats | None,
    train: Prepared,
) -> Any:
    is_regression = not train.task.has_classes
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
        with weighting(estimator, weights) as keywords:
            estimator.fit(inputs, labels if is_regression else labels.astype(np.intp), **keywords)
    except ValueError as error:
        if is_from_user_code(error):
            raise
        raise HeldoutError(f"{model.estimator} can't be fitted: {error}") from None
    return estimator
