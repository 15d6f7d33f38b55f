"""The samples that are worth a look, by ID."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from heldout.core.arrays import Floats
from heldout.core.outcome import ENDINGS, Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import Task, Threshold, threshold_of
from heldout.evaluation.results import Case

LISTED = 20
_PER_TARGET = 5


def worst_errors(
    ids: pa.ChunkedArray, outcome: Outcome, predictions: Predictions, threshold: Threshold = None
) -> list[Case]:
    """Rank the mistakes by their size or, for classes, by the probability that missed the label."""
    task = predictions.task
    if task.targets:
        cases = []
        for name, rows, its_outcome, its in predictions.of_targets(outcome):
            own = threshold_of(threshold, name)
            cases += _of_target(name, worst_errors(ids.filter(rows), its_outcome, its, own))
        return cases
    said, errors = _answers(outcome, predictions)
    decided = predictions.decisions(threshold_of(threshold, ""))
    wrong = errors > 0 if decided is None else decided != outcome.values
    return _largest("error", errors[wrong], ids.filter(wrong), outcome[wrong], said[wrong], task)


def disagreements(
    ids: pa.ChunkedArray, outcome: Outcome, ensemble: Predictions, members: Sequence[Predictions]
) -> list[Case]:
    """Rank by the members' standard deviation, in the class where it is largest."""
    if len(members) < 2:
        return []
    if ensemble.task.targets:
        cases = []
        for at, (name, rows, its_outcome, its) in enumerate(ensemble.of_targets(outcome)):
            own = [member.of_output(at, its.task).take(rows) for member in members]
            cases += _of_target(name, disagreements(ids.filter(rows), its_outcome, its, own))
        return cases
    mean = sum(member.values for member in members) / len(members)
    variance = sum((member.values - mean) ** 2 for member in members) / (len(members) - 1)
    said, _ = _answers(outcome, ensemble)
    return _largest("sd", np.sqrt(np.max(variance, axis=1)), ids, outcome, said, ensemble.task)


def _answers(outcome: Outcome, predictions: Predictions) -> tuple[np.ndarray, Floats]:
    """Return what to show as each sample's prediction, and how far off it was."""
    task, values, first = predictions.task, predictions.values, predictions.values[:, 0]
    if task.has_an_output_per_class:
        of_truth = values[np.arange(len(outcome)), outcome.values.astype(np.intp)]
        return np.array(task.classes, object)[values.argmax(axis=1)], 1 - of_truth
    if task.has_events:
        outlasts = outcome.values > task.settings()["horizon"]
        return first, np.where(
            outlasts | outcome.had_competing, first, outcome.had_event * (1 - first)
        )
    return first, np.abs(first - outcome.values)


def _shown(outcome: Outcome, row: int, task: Task) -> str | float:
    value: float = outcome.values[row]
    if outcome.events is not None:
        return f"{ENDINGS[outcome.events[row]]} at {value:.6g}"
    return task.classes[int(value)] if task.classes else value


def _largest(
    key: str, sizes: Floats, ids: pa.ChunkedArray, outcome: Outcome, said: np.ndarray, task: Task
) -> list[Case]:
    return [
        Case(
            sample_id=ids[row].as_py(),
            label=_shown(outcome, row, task),
            prediction=said[row],
            **{key: sizes[row]},
        )
        for row in np.argsort(-sizes, kind="stable")[:LISTED].tolist()
    ]


def _of_target(name: str, cases: Sequence[Case]) -> list[Case]:
    return [case.model_copy(update={"target": name}) for case in cases[:_PER_TARGET]]
