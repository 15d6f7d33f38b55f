"""The samples that are worth a look, by ID."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from heldout.arrays import Floats
from heldout.predictions import Predictions

LISTED = 20
_PER_TARGET = 5

Case = dict[str, str | float]


def worst_errors(ids: pa.ChunkedArray, labels: Floats, predictions: Predictions) -> list[Case]:
    """Rank by the absolute error or, for classes, by the probability that missed the label."""
    if predictions.task.targets:
        return [
            {"target": name, **case}
            for name, rows, its_labels, its in predictions.of_targets(labels)
            for case in worst_errors(ids.filter(rows), its_labels, its)[:_PER_TARGET]
        ]
    values = predictions.values
    if predictions.task.kind == "multiclass":
        errors = 1 - values[np.arange(len(labels)), labels.astype(np.intp)]
    else:
        errors = np.abs(values[:, 0] - labels)
    return _largest("error", errors, ids, labels, predictions)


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
            found = disagreements(ids.filter(rows), its_labels, its, own)
            cases += [{"target": name, **case} for case in found[:_PER_TARGET]]
        return cases
    mean = sum(member.values for member in members) / len(members)
    variance = sum((member.values - mean) ** 2 for member in members) / (len(members) - 1)
    return _largest("sd", np.sqrt(np.max(variance, axis=1)), ids, labels, ensemble)


def _largest(
    key: str, sizes: Floats, ids: pa.ChunkedArray, labels: Floats, predictions: Predictions
) -> list[Case]:
    classes, is_multiclass = predictions.task.classes, predictions.task.kind == "multiclass"
    return [
        {
            "sample_id": ids[row].as_py(),
            "label": classes[int(labels[row])] if classes else float(labels[row]),
            "prediction": classes[predictions.values[row].argmax()]
            if is_multiclass
            else float(predictions.values[row, 0]),
            key: float(sizes[row]),
        }
        for row in np.argsort(-sizes, kind="stable")[:LISTED].tolist()
    ]
