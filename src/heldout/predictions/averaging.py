"""Averaging predictions, aligned by sample ID."""

from collections.abc import Sequence
from math import fsum

import numpy as np
import pyarrow as pa
from scipy.special import log_expit

from heldout.arguments import NOT_A_NUMBER, brief
from heldout.arrays import Floats
from heldout.data.ids import check_ids, order_of, positions_in
from heldout.errors import HeldoutError
from heldout.phrases import counted, some
from heldout.predictions.values import Identified, Predictions
from heldout.tasks.log_odds import logit
from heldout.tasks.task import Task


def align(tables: Sequence[Identified]) -> tuple[pa.ChunkedArray, list[Predictions]]:
    """Return the sorted IDs that all tables must hold, and each table's predictions for them."""
    if not tables or not len(tables[0].ids):
        raise HeldoutError("There is nothing to average. Give at least one table with rows.")
    first = tables[0]
    for table in tables:
        require_task(table, first.predictions.task, first.source)
    order = check_ids(first.ids, first.source)
    ids, aligned = first.ids.take(order), [first.predictions.take(order)]
    for table in tables[1:]:
        rows = order if table.ids.equals(first.ids) else order_of(table.ids)
        if not table.ids.take(rows).equals(ids):
            rows = positions_in(table.ids, ids, source=table.source, reference=first.source)
        aligned.append(table.predictions.take(rows))
    return ids, aligned


def require_task(table: Identified, task: Task, reference: str) -> None:
    if table.predictions.task != task:
        raise HeldoutError(
            f"{table.source} is {_described(table.predictions.task)}, but {reference} is "
            f"{_described(task)}. Only predictions of the same thing can be combined."
        )


def average(members: Sequence[Predictions], weights: Sequence[float] | None = None) -> Predictions:
    """Average aligned predictions. The log-odds are those of the mean probability.

    Terms are summed in sorted order, so the order of the members changes no digit.
    """
    relative = _checked_weights(weights, len(members))
    used = [member for weight, member in zip(relative, members, strict=True) if weight]
    if len(used) == 1:
        return used[0]
    relative, task = relative[relative > 0, None, None], used[0].task
    values = np.stack([member.values for member in used])
    mean = _between(np.sort(relative * values, axis=0).sum(axis=0) / fsum(relative.flat), values)
    if not task.scores_restate_values or all(member.own_scores is None for member in used):
        return Predictions(task, mean)

    log_odds = np.stack([member.linked() for member in used])
    # Sums of p and of 1 - p, kept as logarithms so that neither rounds away.
    log_yes, log_no = (
        np.logaddexp.reduce(np.sort(np.log(relative) + log_expit(side), axis=0))
        for side in (log_odds, -log_odds)
    )
    # Log-odds that only restate the probabilities must not part the samples that those tie.
    is_restated = (log_odds == logit(values)).all(axis=0)
    return Predictions(
        task, mean, np.where(is_restated, logit(mean), _between(log_yes - log_no, log_odds))
    )


def _between(mean: Floats, members: Floats) -> Floats:
    """Undo rounding past the members: three times 0.7, over 3, falls below a threshold of 0.7."""
    return mean.clip(members.min(axis=0), members.max(axis=0))


def _checked_weights(weights: Sequence[float] | None, count: int) -> Floats:
    """Return weights relative to the largest, so that equal ones give the plain mean exactly."""
    if weights is None:
        return np.ones(count)
    try:
        given = np.asarray(weights, np.float64)
    except NOT_A_NUMBER:
        raise HeldoutError(f"The weights are {brief(weights)}. Give a list of numbers.") from None
    if given.shape != (count,):
        raise HeldoutError(
            f"Got {counted(given.size, 'weight')} for {counted(count, 'table')} of predictions. "
            "Give one weight for each."
        )
    if not (np.isfinite(given).all() and (given >= 0).all() and given.any()):
        raise HeldoutError(
            f"The weights are {given.tolist()}. They must be finite and nonnegative, and at "
            "least one must be positive."
        )
    return np.asarray(given / given.max())


def _described(task: Task) -> str:
    if task.targets:
        return "; ".join(f"{name!r} {_described(its)}" for name, its in task.targets.items())
    if task.positive is not None:
        return f"binary with the classes {some(task.classes)} and {task.positive!r} positive"
    return f"{task.kind} with the classes {some(task.classes, 10)}" if task.classes else task.name
