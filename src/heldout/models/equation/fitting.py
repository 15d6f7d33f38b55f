"""Updating a published equation on training rows, by maximum likelihood."""

import numpy as np

from heldout.core.arrays import Floats
from heldout.core.links import LARGEST_LOG_ODDS, sigmoid
from heldout.core.outcome import Outcome
from heldout.core.task import Task
from heldout.features.preprocessing import Scaling
from heldout.metrics.calibration import root_of
from heldout.metrics.survival.cox import log_baseline
from heldout.models.equation.fitted import FittedEquation, StoredEquation
from heldout.models.equation.settings import EquationSettings
from heldout.models.glm.cox import fit_cox
from heldout.models.glm.response import Response
from heldout.models.glm.unpenalised import fit_unpenalised
from heldout.models.prepared import Prepared


def fit_equation(model: EquationSettings, train: Prepared) -> FittedEquation:
    kinds = {name: encoder.type for name, encoder in train.preprocessing.features.items()}
    published = StoredEquation.of(model, train.task, kinds, "An equation's terms")
    if model.update == "none":
        return FittedEquation(published)
    outputs, outcome, task = published.outputs(train.rows), train.outcome, train.task
    slope = _slope(outputs, outcome, task) if model.update == "slope" and np.ptp(outputs) else 1.0
    update = {"slope": slope, "shift": _shift(slope * outputs, outcome, task)}
    return FittedEquation(published.model_copy(update=update))


def _slope(outputs: Floats, outcome: Outcome, task: Task) -> float:
    """`Task.line` would bound and smooth it, and a paper needs what a regression gives."""
    response, scaling = Response.of(outcome, task), Scaling.fit(outputs)
    inputs, horizon = scaling.apply(outputs)[:, None], response.horizon
    if task.has_events:
        solution = fit_cox(inputs, outcome.censored_at(horizon), horizon, None)
    else:
        solution = fit_unpenalised(inputs, response, None)
    return float(solution.weights[1, 0] * response.scaling.scale / scaling.scale)


def _shift(outputs: Floats, outcome: Outcome, task: Task) -> float:
    if task.has_events:
        return log_baseline(outcome, outputs, task.settings()["horizon"])
    weights = outcome.scaled_weights
    if not task.has_classes:
        return float(np.mean(weights * (outcome.values - outputs)))
    reach = float(np.abs(outputs).max()) + LARGEST_LOG_ODDS
    return root_of(
        lambda at: float(np.sum(weights * (sigmoid(at + outputs) - outcome.values))), -reach, reach
    )
