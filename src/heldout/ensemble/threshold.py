"""The threshold of a binary decision."""

from dataclasses import astuple
from typing import Any, cast

import numpy as np

from heldout.config.select import ThresholdRule, costs_in
from heldout.core.arrays import Floats
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import Threshold
from heldout.errors import HeldoutError
from heldout.metrics.classification import OperatingPoints

_SHOWN = ("precision", "recall", "specificity", "f1")
_ROUNDING = 1e-12  # It must decide no tie, or the scale of the weights would.


def threshold_for(
    rule: ThresholdRule, outcome: Outcome, predictions: Predictions
) -> tuple[Threshold, dict[str, Any]]:
    """Return the threshold of a binary task, or one for each of its targets, and the evidence."""
    if not predictions.task.targets:
        return choose_threshold(rule, outcome, predictions.values[:, 0])
    thresholds, evidence = {}, {}
    for name, _, its_outcome, its in predictions.of_targets(outcome):
        if not isinstance(rule, float) and len(np.unique(its_outcome.values)) < 2:
            thresholds[name], evidence[name] = 0.5, {"rule": "0.5, for want of both classes"}
            continue
        try:
            thresholds[name], evidence[name] = choose_threshold(rule, its_outcome, its.values[:, 0])
        except HeldoutError as error:
            raise HeldoutError(f"Target {name!r}: {error}") from None
    return thresholds, {"rule": "given" if isinstance(rule, float) else rule, "targets": evidence}


def choose_threshold(
    rule: ThresholdRule, outcome: Outcome, probabilities: Floats
) -> tuple[float, dict[str, Any]]:
    """Return a threshold and its evidence. Of equally good ones, the highest is taken."""
    if isinstance(rule, float):
        return rule, {"rule": "given"}
    points = OperatingPoints.of(outcome.values == 1, probabilities, outcome.weights)
    if (costs := costs_in(rule)) and points.thresholds[0] < 1:  # It may pay to act on no one.
        points = OperatingPoints(*np.column_stack([(1, 0, 0), astuple(points)]))
    metrics = points.metrics()
    if costs:
        best = _first_best(costs[1] * points.tp - costs[0] * points.fp)
    elif isinstance(rule, dict):
        ((name, floor),) = cast(dict[str, float], rule).items()
        best = _meeting_floor(name, floor, metrics, points)
    elif rule == "f1":
        best = _first_best(metrics["f1"])
    else:
        best = _first_best(points.tp * points.fp[-1] - points.fp * points.tp[-1])  # Youden's J.

    # Any threshold down to the next score decides alike here. Halfway leaves most room on new data.
    upper, lower = np.append(points.thresholds, 0.0)[best : best + 2]
    halfway = (upper + lower) / 2
    evidence = {"rule": rule} | {name: float(np.nan_to_num(metrics[name][best])) for name in _SHOWN}
    return float(halfway if halfway > lower else upper), evidence


def _first_best(values: Floats) -> int:
    return int((values >= values.max() - _ROUNDING * np.abs(values).max()).argmax())


def _meeting_floor(
    name: str, floor: float, metrics: dict[str, Floats], points: OperatingPoints
) -> int:
    """Meet a floor on recall with the fewest false positives, or another with the most recall."""
    meeting = np.flatnonzero(metrics[name] >= floor - _ROUNDING)
    if not len(meeting):
        # Rounded down, so that the number in the message is a floor that works.
        attainable = np.floor(np.round(metrics[name].max() * 1e4, 9)) / 1e4
        raise HeldoutError(
            f"select.threshold: no threshold gives a {name} of {floor:g} on the validation rows. "
            f"The best attainable is {attainable:g}. Lower the floor, or improve the model."
        )
    gains, costs = points.tp[meeting], points.fp[meeting]
    keys = (-gains, costs) if name == "recall" else (costs, -gains)
    return int(meeting[np.lexsort(keys)[0]])
