"""Predictions for a set of samples: their Parquet file, their alignment by ID, and their mean."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import fsum
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy.special import log_expit

from heldout.arguments import NOT_A_NUMBER, brief
from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.ids import SAMPLE_ID, check_ids, first_ids, order_of, positions_in
from heldout.core.links import logit
from heldout.core.outcome import Outcome
from heldout.core.task import Task, described, recorded_task
from heldout.errors import HeldoutError
from heldout.phrases import counted, only_if, some
from heldout.storage.parquet import read_header, read_table, write_table


@dataclass(frozen=True)
class Predictions:
    """Probabilities, or values in the target's units, of shape (samples, task.n_outputs).

    `own_scores` has the same shape, and ranks the samples: for classes, it is the log-odds, which
    tell apart probabilities that round to 0 or 1. It is None where a model gave none.
    """

    task: Task
    values: Floats
    own_scores: Floats | None = None
    earlier: Mapping[float, Floats] = field(default_factory=dict)
    """The risks by each of `data.more_horizons`, as (samples,), if the model gives them."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put some samples' predictions after others'."""
        has_scores = any(its.own_scores is not None for its in parts)
        scores = np.concatenate([its.as_scores() for its in parts]) if has_scores else None
        earlier = {time: np.concatenate(each) for time, each in _earlier_of_all(parts).items()}
        return cls(parts[0].task, np.concatenate([its.values for its in parts]), scores, earlier)

    @classmethod
    def from_outputs(cls, task: Task, outputs: Floats) -> Self:
        """Take a model's logits or, for regression, its values."""
        return cls(task, *task.link.predict(outputs))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def scores(self) -> Floats:
        """Return what ranks the samples best."""
        return self.values if self.own_scores is None else self.own_scores

    def as_scores(self) -> Floats:
        """Return what a file holds beside the values."""
        return self.task.link.outputs(self.values) if self.own_scores is None else self.own_scores

    def linked(self) -> Floats:
        """Return the values on the scale of a linear predictor, such as log-odds."""
        link = self.task.link
        return self.as_scores() if link.scores_restate_values else link.outputs(self.values)

    def digest(self) -> bytes:
        """Tell equal predictions, which need scoring only once."""
        return hashlib.sha256(self.values.tobytes() + self.scores.tobytes()).digest()

    def take(self, rows: Integers | Mask) -> Self:
        scores = None if self.own_scores is None else self.own_scores[rows]
        earlier = {time: risks[rows] for time, risks in self.earlier.items()}
        return replace(self, values=self.values[rows], own_scores=scores, earlier=earlier)

    def at(self, time: float) -> Self:
        """Return the `earlier` risks by one time, as predictions with that horizon."""
        task = self.task.model_copy(update={"horizon": time})
        return type(self)(task, self.earlier[time][:, None])

    def decisions(self, threshold: float | Floats | None) -> Integers | None:
        """Return each sample's decided class, for one target."""
        if self.task.has_threshold:
            return (self.values[:, 0] >= (0.5 if threshold is None else threshold)).astype(np.intp)
        return self.values.argmax(axis=1) if self.task.has_classes else None

    def of_targets(self, outcome: Outcome) -> Iterator[tuple[str, Mask, Outcome, Self]]:
        """Yield each target's name and labelled rows, with their outcome and predictions."""
        targets = zip(self.task.targets.items(), outcome.targets(), strict=True)
        for at, ((name, task), (rows, its)) in enumerate(targets):
            yield name, rows, its, self.of_output(at, task).take(rows)

    def of_output(self, at: int, task: Task) -> Self:
        scores = None if self.own_scores is None else self.own_scores[:, [at]]
        return type(self)(task, self.values[:, [at]], scores)

    def to_table(self, ids: pa.ChunkedArray) -> pa.Table:
        columns = {SAMPLE_ID: ids} | dict(zip(value_columns(self.task), self.values.T, strict=True))
        if names := score_columns(self.task):
            columns |= zip(names, self.as_scores().T, strict=True)
        return pa.table(columns | {earlier_column(time): its for time, its in self.earlier.items()})


@dataclass(frozen=True)
class Identified:
    """Predictions with their IDs and, for messages, the name of their source."""

    ids: pa.ChunkedArray
    predictions: Predictions
    source: str

    @classmethod
    def from_table(cls, table: pa.Table, task: Task, source: str) -> Self:
        """Take a table with the standard columns, and check its values."""

        def stacked(names: list[str]) -> Floats:
            return np.column_stack([np.asarray(table[name], np.float64) for name in names])

        if absent := [n for n in [SAMPLE_ID, *value_columns(task)] if n not in table.column_names]:
            raise HeldoutError(f"{source} lacks the columns {some(absent)}. Add or rename them.")
        names = score_columns(task)
        scores = stacked(names) if names and set(names) <= set(table.column_names) else None
        found = (re.fullmatch(r"risk_(\d[\d.e+-]*)", name) for name in table.column_names)
        earlier = {float(it[1]): stacked([it[0]])[:, 0] for it in found if it and task.has_events}
        predictions = Predictions(task, stacked(value_columns(task)), scores, earlier)
        result = cls(table[SAMPLE_ID].cast(pa.string()), predictions, source)
        result.check_values()
        return result

    def check_values(self) -> None:
        for its in (self.predictions, *map(self.predictions.at, self.predictions.earlier)):
            for problem in its.task.link.impossible(its.values, its.own_scores):
                self._refuse(*problem)

    def in_order_of(self, ids: pa.ChunkedArray, reference: str) -> Predictions:
        rows = positions_in(self.ids, ids, source=self.source, reference=reference)
        return self.predictions.take(rows)

    def _refuse(self, wrong: Mask, what: str, way_out: str) -> None:
        if wrong.any():
            ids = self.ids.filter(wrong.any(axis=1))
            raise HeldoutError(
                f"{self.source} has {counted(len(ids), 'row')} with {what} ({first_ids(ids)}). "
                + way_out
            )


def value_columns(task: Task) -> list[str]:
    return _columns(task, task.link.value_name)


def score_columns(task: Task) -> list[str]:
    return _columns(task, task.link.score_name) if task.link.score_name else []


def earlier_column(time: float) -> str:
    return f"risk_{time:.15g}"


def _columns(task: Task, stem: str) -> list[str]:
    return [f"{stem}_{name}" for name in task.outputs] or [stem]


def save_predictions(
    path: Path, ids: pa.ChunkedArray, predictions: Predictions, header: Mapping[str, Any]
) -> None:
    write_table(path, predictions.to_table(ids), {**predictions.task.header(), **header})


def load_predictions(path: Path) -> Identified:
    """Load a file that heldout wrote."""
    header = read_header(path)
    if not header:
        raise HeldoutError(f"{path} has lost heldout's metadata. Delete it and run again.")
    return Identified.from_table(read_table(path), recorded_task(header), str(path))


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
    if table.predictions.task.header() != task.header():
        raise HeldoutError(
            f"{table.source} is {_with_classes(table.predictions.task)}, but {reference} is "
            f"{_with_classes(task)}. Only predictions of the same thing can be combined."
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
    mean = _mean(values, relative)
    if not task.link.scores_restate_values or all(member.own_scores is None for member in used):
        earlier = _earlier_of_all(used).items()
        return Predictions(
            task, mean, None, {time: _mean(np.stack(its), relative[:, 0]) for time, its in earlier}
        )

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


def _mean(members: Floats, weights: Floats) -> Floats:
    return _between(np.sort(weights * members, axis=0).sum(axis=0) / fsum(weights.flat), members)


def _earlier_of_all(parts: Sequence[Predictions]) -> dict[float, list[Floats]]:
    shared = (time for time in parts[0].earlier if all(time in its.earlier for its in parts))
    return {time: [its.earlier[time] for its in parts] for time in shared}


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


def _with_classes(task: Task) -> str:
    if task.targets:
        return "; ".join(f"{name!r} {_with_classes(its)}" for name, its in task.targets.items())
    if task.positive is not None:
        return f"binary with the classes {some(task.classes)} and {task.positive!r} positive"
    return described(task) + only_if(task.classes, f" with the classes {some(task.classes, 10)}")
