"""The scorer for one target or several, and its point estimates."""

from collections.abc import Mapping

import numpy as np

from heldout.arrays import Floats
from heldout.metrics.confusion import ZERO_IF_EMPTY
from heldout.metrics.several import SeveralScorer
from heldout.metrics.values import Scorer
from heldout.predictions.values import Predictions
from heldout.tasks.task import Threshold, threshold_of


def scorer_for(labels: Floats, predictions: Predictions, threshold: Threshold | Floats) -> Scorer:
    """An array of thresholds has one for each label, as the rows of several splits need."""
    if predictions.task.targets:
        targets = {}
        for at, (name, rows, its_labels, its) in enumerate(predictions.of_targets(labels)):
            own = (
                threshold[rows, at]
                if isinstance(threshold, np.ndarray)
                else threshold_of(threshold, name)
            )
            targets[name] = rows, scorer_for(its_labels, its, own) if rows.any() else None
        return SeveralScorer(targets)
    assert not isinstance(threshold, dict)
    return predictions.task.scorer(labels, predictions, threshold)


def metric_value(
    name: str, labels: Floats, predictions: Predictions, threshold: Threshold = None
) -> float | None:
    values = scorer_for(labels, predictions, threshold).measure(np.ones((1, len(labels))), [name])
    return reported(values.metrics)[name]


def reported(point: Mapping[str, Floats]) -> dict[str, float | None]:
    """Return point estimates as they are reported: an undefined one is None or, by custom, 0."""
    return {
        name: float(value[0]) if np.isfinite(value[0]) else 0.0 if name in ZERO_IF_EMPTY else None
        for name, value in point.items()
    }
