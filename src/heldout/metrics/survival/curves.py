"""What the figures of a time-to-event task draw, as plain values."""

from typing import Any

import numpy as np

from heldout.core.arrays import Floats, Mask
from heldout.core.outcome import Outcome
from heldout.core.scoring import Curve, Predicted, Trace
from heldout.metrics.curves import (
    NetBenefit,
    Roc,
    SmoothCalibration,
    calibration_curves,
    curve,
    traced,
)
from heldout.metrics.survival.follow_up import FollowUp

_POINTS, _TICKS = 150, 5
_ROWS_FOR_QUARTERS = 200


class AtTheHorizon:
    """A binary outcome's curve, from the rows whose status is known, weighted for the others."""

    def __init__(self, trace: Trace, rows: FollowUp, known: Mask, horizon: float) -> None:
        self._trace, self._rows, self._known, self._horizon = trace, rows, known, horizon
        self.x, self.sizes = trace.x, trace.sizes

    def measure(self, counts: Floats) -> Floats:
        weights = self._rows.weights(self._rows.survival(counts)[1], self._horizon)
        return self._trace.measure((counts * weights).compress(self._known, axis=1))


def traces(outcome: Outcome, predictions: Predicted, horizon: float) -> dict[str, Trace]:
    rows = FollowUp(outcome)
    known, cases = _status(rows, horizon)
    if cases.all() or not cases.any():
        return {}
    risks, scores = predictions.values[known, 0], predictions.scores[known, 0]
    plain: dict[str, Trace] = {
        "roc": Roc(cases, scores),
        "calibration": SmoothCalibration(cases, risks),
        "net_benefit": NetBenefit(cases, risks),
    }
    return {name: AtTheHorizon(its, rows, known, horizon) for name, its in plain.items()}


def curves(outcome: Outcome, predictions: Predicted, horizon: float) -> dict[str, Any]:
    rows = FollowUp(outcome)
    found = {"follow_up": _follow_up(rows), **_risk_groups(outcome, predictions, horizon)}
    if not (weighted := traces(outcome, predictions, horizon)):
        return found
    x = {name: its.x for name, its in weighted.items()}
    y = {name: traced(its, outcome.weights) for name, its in weighted.items()}
    (known, cases), risk = _status(rows, horizon), rows.risk_by(horizon)
    odds = x["net_benefit"] / (1 - x["net_benefit"])
    return found | {
        "roc": curve(fpr=np.append(0, x["roc"]), tpr=np.append(0, y["roc"])),
        "calibration": curve(predicted=x["calibration"], observed=y["calibration"]),
        "risks": calibration_curves(cases, predictions.values[known, 0], outcome.weights[known])[
            "risks"
        ],
        "net_benefit": curve(
            threshold=x["net_benefit"], model=y["net_benefit"], treat_all=risk - (1 - risk) * odds
        ),
    }


def _status(rows: FollowUp, horizon: float) -> tuple[Mask, Mask]:
    """Return the rows whose status at the horizon is known, and which of those had the event."""
    known = rows.events | rows.competing | (rows.times > horizon)
    return known, (rows.events & (rows.times <= horizon))[known]


def _follow_up(rows: FollowUp) -> Curve:
    """The reverse Kaplan-Meier curve, whose median is the usual median follow-up."""
    uncensored, times = rows.survival(rows.once)[1][0], np.linspace(0, rows.steps[-1], _POINTS)
    median = rows.steps[uncensored[1:] <= 0.5][:1]
    return curve(time=times, followed=uncensored[rows.steps_until(times)], median=median)


def _risk_groups(outcome: Outcome, predictions: Predicted, horizon: float) -> dict[str, Any]:
    """Cut the rows into groups of about equal weight by their risk. Equal risks stay together."""
    risks, count = predictions.values[:, 0], 4 if len(outcome) >= _ROWS_FOR_QUARTERS else 3
    levels = np.unique(risks, return_inverse=True)[1]
    sizes = np.bincount(levels, outcome.weights)
    groups = (count * (sizes.cumsum() - sizes / 2) / sizes.sum()).astype(np.intp)[levels]
    times, ticks = np.linspace(0, horizon, _POINTS), _ticks_up_to(horizon)
    found = []
    for members in (groups == group for group in np.unique(groups)):
        rows, own = FollowUp(outcome[members]), risks[members]
        survival = rows.survival(rows.once)[0][0]
        # Nothing is known beyond the last row, if that is censored.
        is_complete = (rows.events | rows.competing)[rows.times == rows.steps[-1]].all()
        known = times[(times <= rows.steps[-1]) | is_complete]
        found.append(
            curve(
                event_free=survival[rows.steps_until(known)],
                at_risk=(rows.times >= ticks[:, None]).sum(axis=1),
                risks=np.array([own.min(), np.average(own, weights=rows.once[0]), own.max()]),
            )
        )
    return {
        "risk_groups": {str(at): its for at, its in enumerate(found)},
        "axis": curve(times=times, ticks=ticks),
    }


def _ticks_up_to(horizon: float) -> Floats:
    """Prefer whole numbers, also where the horizon lies just before one, as 4.99 does."""
    end = round(horizon) if 0 < round(horizon) - horizon < 0.01 * horizon else horizon
    steps = (end / parts for parts in (5, 4, 3) if end % parts == 0)
    rounded = (its * 10 ** np.floor(np.log10(end / _TICKS)) for its in (1, 2, 5, 10))
    step = next(its for its in (*steps, *rounded) if end / its < _TICKS + 1)
    return np.arange(0, end + step / 1e3, step).clip(max=horizon)
