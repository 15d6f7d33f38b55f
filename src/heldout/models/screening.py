"""A model's `screen`: the columns that are most clearly associated with the outcome, one by one."""

import numpy as np
from scipy.special import chdtrc

from heldout.config.models import Trainable
from heldout.core.arrays import Floats
from heldout.core.outcome import Outcome
from heldout.core.samples import Samples
from heldout.core.task import Task
from heldout.features.preprocessing import Preprocessing
from heldout.metrics.survival.follow_up import martingale_residuals


def screened(whole: Preprocessing, model: Trainable, train: Samples) -> Preprocessing:
    """Mark the model's columns that its screen drops. Text, images and molecules all pass."""
    own = whole.for_model(model.columns)
    statistics, freedom = score_tests(own, train)
    p_values = np.where(freedom > 0, chdtrc(np.maximum(freedom, 1), statistics), np.inf)
    names = list(own.features)
    order = np.lexsort([-statistics, p_values])  # The smallest p-values are all rounded to 0.
    dropped = {names[at]: own.features[names[at]].type for at in sorted(order[model.screen :])}
    return whole.model_copy(update={"screened_out": dropped})


def score_tests(own: Preprocessing, train: Samples) -> tuple[Floats, Floats]:
    """Return each column's chi-square and its degrees of freedom, both summed over the targets.

    It is the rows times the squared canonical correlations of the column's inputs with the outcome.
    With weights, so are the correlations, and the statistic allows for the variance that they add.
    """
    task, learned = train.schema.task.for_learners(train.outcome)
    targets = [
        (rows, its.fit_weights, _scores(its, task)) for rows, its in learned.targets() if its
    ]
    statistics, freedom = np.zeros((2, len(own.features)))
    for at, (name, encoder) in enumerate(own.features.items()):
        inputs = np.zeros((len(train), encoder.width), np.float32)
        encoder.write(train.table[name], inputs)
        for rows, weights, outcome in targets:
            correlations = _basis(inputs[rows].astype(np.float64), weights).T @ outcome
            statistics[at] += len(outcome) * np.square(correlations).sum()
            freedom[at] += correlations.size
    return statistics, freedom


def _scores(outcome: Outcome, task: Task) -> Floats:
    """Return orthonormal columns, whose products with an unrelated input vary alike."""
    weights = outcome.fit_weights
    basis = _basis(_values(outcome, task), weights)
    return basis if weights is None else _basis(basis * weights[:, None])


def _values(outcome: Outcome, task: Task) -> Floats:
    if task.has_events:
        return martingale_residuals(outcome)[:, None]
    if task.has_classes:
        return np.asarray(outcome.columns == np.unique(outcome.values), np.float64)
    return outcome.columns


def _basis(columns: Floats, weights: Floats | None = None) -> Floats:
    """Return columns that span these, once they are centred, and are orthonormal when weighted."""
    centred = columns - np.average(columns, axis=0, weights=weights) if columns.size else columns
    roots = 1 if weights is None else np.sqrt(weights)[:, None]
    axes, sizes, _ = np.linalg.svd(centred * roots, full_matrices=False)
    return np.asarray(axes[:, sizes > 1e-9 * np.linalg.norm(columns)] / roots)
