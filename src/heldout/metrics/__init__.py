"""Metrics, their intervals and paired comparisons, as functions of arrays.

Each task's scorer has a module. The functions here are for a user's own script, and check their
input.
"""

import sys
from numbers import Integral
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from heldout.arguments import NOT_A_NUMBER, require
from heldout.core.arrays import Floats, Integers
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import task_for
from heldout.errors import HeldoutError
from heldout.metrics.bootstrap import Bootstrap, Interval
from heldout.metrics.classification import DeLong, delong
from heldout.metrics.scores import score_all
from heldout.metrics.targets import reported, scorer_for

ScoreKind = Literal["probability", "log_odds"]


def binary_metrics(
    labels: ArrayLike, scores: ArrayLike, threshold: float = 0.5, *, kind: ScoreKind = "probability"
) -> dict[str, float | None]:
    """Return every binary metric for 0/1 labels and the scores of class 1.

    The decision is `probability >= threshold`. With one class in the labels, AUC and AP are
    None. Precision, recall and their kin are 0 where they would divide by zero.
    """
    truth, predictions = _checked(labels, scores, threshold, kind)
    scorer = scorer_for(Outcome(truth), predictions, threshold)
    return reported(scorer.measure(np.ones((1, len(truth))), predictions.task.metric_names).metrics)


def bootstrap_intervals(
    labels: ArrayLike,
    scores: ArrayLike,
    *,
    resamples: int,
    groups: ArrayLike | None = None,
    seed: int = 0,
    threshold: float = 0.5,
    kind: ScoreKind = "probability",
) -> dict[str, Interval]:
    """Return 95% intervals for the metrics of `binary_metrics`, but for ECE and undefined ones.

    Samples of one group are drawn together. The order of the rows changes nothing.
    """
    truth, predictions = _checked(labels, scores, threshold, kind)
    require("resamples", resamples, _is_a_count, "a whole number, such as 2000")
    require("seed", seed, np.random.default_rng, "a whole number from 0")
    codes = np.zeros(len(truth), np.intp) if groups is None else _group_codes(groups, len(truth))
    order = np.lexsort([truth, predictions.scores[:, 0], codes])
    units = np.arange(len(truth)) if groups is None else codes[order]
    (scored,) = score_all(
        Outcome(truth[order]),
        [(predictions.take(order), predictions.task.metric_names)],
        threshold,
        Bootstrap(units, resamples, seed),
    )
    return scored.score.intervals


def delong_test(labels: ArrayLike, scores_a: ArrayLike, scores_b: ArrayLike) -> DeLong:
    """Test whether two scores for the same independent samples differ in AUC.

    Only the order of the scores matters, so they can be on any scale.
    """
    truth = _labels(labels)
    if min(truth.sum(), len(truth) - truth.sum()) < 2:
        raise HeldoutError("DeLong's test needs at least two samples of each class.")
    first, second = _scores(scores_a, "scores_a", truth), _scores(scores_b, "scores_b", truth)
    return delong(truth == 1, first, second)


def _checked(
    labels: ArrayLike, scores: ArrayLike, threshold: float, kind: ScoreKind
) -> tuple[Floats, Predictions]:
    truth = _labels(labels)
    values = _scores(scores, "scores", truth)[:, None]
    require("threshold", threshold, _is_a_probability, "a probability, from 0 to 1")
    require("kind", kind, lambda word: word in get_args(ScoreKind), "'probability' or 'log_odds'")
    if kind == "log_odds":
        return truth, Predictions.from_outputs(task_for("binary"), values)
    if values.min() < 0 or values.max() > 1:
        raise HeldoutError(
            f"The scores run from {values.min():g} to {values.max():g}, so they are not "
            "probabilities. For logits, pass kind='log_odds'."
        )
    return truth, Predictions(task_for("binary"), values)


def _is_a_probability(threshold: float) -> bool:
    return threshold >= 0 and bool(np.ones(1) >= threshold)


def _is_a_count(resamples: object) -> bool:
    return isinstance(resamples, Integral) and 0 <= int(resamples) <= sys.maxsize and resamples != 1


def _vector(values: ArrayLike, name: str) -> Floats:
    try:
        array = np.asarray(values).astype(np.float64, copy=False)
    except NOT_A_NUMBER as error:
        raise HeldoutError(f"{name} must be numbers: {error}.") from None
    if not array.size or array.shape[1:] not in ((), (1,)):
        raise HeldoutError(f"{name} has shape {array.shape}. Give one number per sample.")
    return array.reshape(-1)


def _labels(labels: ArrayLike) -> Floats:
    truth = _vector(labels, "labels")
    if (wrong := (truth != 0) & (truth != 1)).any():
        raise HeldoutError(f"labels holds {truth[wrong][0]:g}. Give 1 for positive and 0 if not.")
    return truth


def _scores(scores: ArrayLike, name: str, truth: Floats) -> Floats:
    values = _vector(scores, name)
    if len(values) != len(truth):
        raise HeldoutError(f"{name} has {len(values)} values for {len(truth)} labels.")
    if np.isnan(values).any():
        raise HeldoutError(f"{name} holds NaN. Give every sample a score.")
    return values


def _group_codes(groups: ArrayLike, size: int) -> Integers:
    import pandas as pd  # Slow to import, and the stages never come here.

    try:
        names = np.asarray(groups, object)
        words = names.astype(str)
    except NOT_A_NUMBER as error:
        raise HeldoutError(f"groups must be one name or number per sample: {error}.") from None
    if names.shape != (size,):
        raise HeldoutError(f"groups has shape {names.shape} for {size} labels. Give one each.")
    if pd.isna(names).any() or (names == "").any():
        raise HeldoutError("groups holds a blank. Give every sample a group.")
    return np.unique(words, return_inverse=True)[1]
