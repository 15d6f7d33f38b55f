"""Rows in the order of their times, and what Kaplan and Meier's estimate makes of them.

A label is a time with a sign: positive for an event, and negative, even -0.0, if censored.
Arrays of counts have the shape (resamples, rows), as scorers take them.
"""

from functools import cached_property

import numpy as np

from heldout.arrays import Floats, Integers, Mask


def signed(times: Floats, events: Mask) -> Floats:
    return np.asarray(np.copysign(times, np.where(events, 1, -1)))


def times_and_events(labels: Floats) -> tuple[Floats, Mask]:
    return np.abs(labels), ~np.signbit(labels)


def censored_at(labels: Floats, horizon: float) -> Floats:
    return np.where(np.abs(labels) > horizon, -horizon, labels)


class FollowUp:
    def __init__(self, labels: Floats) -> None:
        self.times, self.events = times_and_events(labels)
        self.steps, self.step_of_row = np.unique(self.times, return_inverse=True)
        self.once = np.ones((1, len(labels)))

    def steps_until(self, times: float | Floats) -> Integers:
        """Count the distinct times up to each of these, inclusive."""
        return np.asarray(np.searchsorted(self.steps, times, side="right"))

    def tally(self, counts: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the events, the censored and those at risk, at each distinct time."""
        size = len(self.steps)
        sums = np.array([np.bincount(self._cells, row, 2 * size) for row in counts], np.float64)
        censored, events = sums[:, :size], sums[:, size:]
        return events, censored, (events + censored)[:, ::-1].cumsum(axis=1)[:, ::-1]

    def survival(self, counts: Floats) -> tuple[Floats, Floats]:
        """Return the chances of having no event, and of staying uncensored, after 0, 1, ... steps.

        At a tied time, events come before censoring.
        """
        events, censored, at_risk = self.tally(counts)
        return _product_limit(events, at_risk), _product_limit(censored, at_risk - events)

    def risk_by(self, time: float) -> float:
        return float(1 - self.survival(self.once)[0][0, self.steps_until(time)])

    def cumulative_hazards(self, relative: Floats | None = None) -> Floats:
        """Return Nelson and Aalen's or, with each row's relative hazard, Breslow's, by step."""
        events, _, at_risk = self.tally(self.once)
        at_risk = at_risk if relative is None else self.tally(relative[None])[2]
        return np.append(0, _shares(events, at_risk).cumsum())

    def weights(self, uncensored: Floats, time: float, *, is_exact: bool = False) -> Floats:
        """Return each row's inverse chance that its status at `time` is known, or 0 if it isn't.

        As scikit-survival does, an event's chance includes the censoring at its own time. With
        `is_exact` it doesn't, and the weighted share of events is Kaplan and Meier's.
        """
        steps = np.where(self.times > time, self.steps_until(time), self.step_of_row + 1 - is_exact)
        return _shares((self.times > time) | self.events, uncensored.take(steps, axis=1))

    @cached_property
    def _cells(self) -> Integers:
        return np.asarray(self.step_of_row + len(self.steps) * self.events)


def exposures(labels: Floats, training: Floats, horizon: float) -> Floats:
    """Return each row's share of the hazard up to the horizon, with the sign of its label.

    Under proportional hazards, a row's events are then Poisson's, with its cumulative hazard at
    the horizon times that share as their mean (LeBlanc and Crowley, 1992). The hazard is that of
    the training rows, since others may all end before the horizon.
    """
    times, events = times_and_events(censored_at(labels, horizon))
    rows = FollowUp(censored_at(training, horizon))
    if not (hazards := rows.cumulative_hazards())[-1]:
        return signed(times / horizon, events)
    # An event needs some exposure, even if it comes before any in the training rows.
    least = events * hazards[hazards > 0][0]
    return signed(np.maximum(hazards[rows.steps_until(times)], least) / hazards[-1], events)


def _product_limit(leaving: Floats, at_risk: Floats) -> Floats:
    return np.pad(
        (1 - _shares(leaving, at_risk)).cumprod(axis=1), [(0, 0), (1, 0)], constant_values=1
    )


def _shares(above: Floats | Mask, below: Floats) -> Floats:
    return np.asarray(above / np.where(below > 0, below, np.inf))
