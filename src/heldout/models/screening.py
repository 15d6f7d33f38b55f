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
    """
    task, learned = train.schema.task.for_learners(train.outcome)
    targets = [(rows, _basis(_values(its, task))) for rows, its in learned.targets() if its]
    statistics, freedom = np.zeros((2, len(own.features)))
    for at, (name, encoder) in enumerate(own.features.items()):
        inputs = np.zeros((len(train), encoder.width), np.float32)
        encoder.write(train.table[name], inputs)
        for rows, outcome in targets:
            correlations = _basis(inputs[rows].astype(np.float64)).T @ outcome
            statistics[at] += len(outcome) * np.square(correlations).sum()
            freedom[at] += correlations.size
    return statistics, freedom


def _values(outcome: Outcome, task: Task) -> Floats:
    if task.has_events:
        return martingale_residuals(outcome)[:, None]
    if task.has_classes:
        return np.asarray(outcome.columns == np.unique(outcome.values), np.float64)
    return outcome.columns


def _basis(columns: Floats) -> Floats:
    """Return orthonormal columns that span these, once they are centred."""
    axes, sizes, _ = np.linalg.svd(columns - columns.mean(axis=0), full_matrices=False)
    return np.asarray(axes[:, sizes > 1e-9 * np.linalg.norm(columns)])
