"""The samples that are worth a look, by ID."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from heldout.core.arrays import Floats
from heldout.core.predictions import Predictions
from heldout.core.task import Task, Threshold, threshold_of
from heldout.evaluation.results import Case

LISTED = 20
_PER_TARGET = 5


def worst_errors(
    ids: pa.ChunkedArray, labels: Floats, predictions: Predictions, threshold: Threshold = None
) -> list[Case]:
    """Rank the mistakes by their size or, for classes, by the probability that missed the label."""
    task = predictions.task
    if task.targets:
        cases = []
        for name, rows, its_labels, its in predictions.of_targets(labels):
            own = threshold_of(threshold, name)
            cases += _of_target(name, worst_errors(ids.filter(rows), its_labels, its, own))
        return cases
    said, errors = task.answers(labels, predictions.values)
    decided = task.decisions(predictions.values, threshold_of(threshold, ""))
    wrong = errors > 0 if decided is None else decided != labels
    return _largest("error", errors[wrong], ids.filter(wrong), labels[wrong], said[wrong], task)


def disagreements(
    ids: pa.ChunkedArray, labels: Floats, ensemble: Predictions, members: Sequence[Predictions]
) -> list[Case]:
    """Rank by the members' standard deviation, in the class where it is largest."""
    if len(members) < 2:
        return []
    if ensemble.task.targets:
        cases = []
        for at, (name, rows, its_labels, its) in enumerate(ensemble.of_targets(labels)):
            own = [member.of_output(at, its.task).take(rows) for member in members]
            cases += _of_target(name, disagreements(ids.filter(rows), its_labels, its, own))
        return cases
    mean = sum(member.values for member in members) / len(members)
    variance = sum((member.values - mean) ** 2 for member in members) / (len(members) - 1)
    said, _ = ensemble.task.answers(labels, ensemble.values)
    return _largest("sd", np.sqrt(np.max(variance, axis=1)), ids, labels, said, ensemble.task)


def _largest(
    key: str, sizes: Floats, ids: pa.ChunkedArray, labels: Floats, said: np.ndarray, task: Task
) -> list[Case]:
    return [
        Case(
            sample_id=ids[row].as_py(),
            label=task.shown(labels[row]),
            prediction=said[row],
            **{key: sizes[row]},
        )
        for row in np.argsort(-sizes, kind="stable")[:LISTED].tolist()
    ]


def _of_target(name: str, cases: Sequence[Case]) -> list[Case]:
    return [case.model_copy(update={"target": name}) for case in cases[:_PER_TARGET]]
