"""Rows in the order of their times, and what Kaplan and Meier's estimate makes of them.

With competing events, that estimate is Aalen and Johansen's, and a hazard is cause-specific.
Arrays of counts have the shape (resamples, rows), as scorers take them.
"""

from functools import cached_property

import numpy as np

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.outcome import Outcome
from heldout.errors import HeldoutError


class FollowUp:
    def __init__(self, outcome: Outcome) -> None:
        self.times, self.events = outcome.values, outcome.had_event
        self.competing = outcome.had_competing
        self.steps, self.step_of_row = np.unique(self.times, return_inverse=True)
        self.once = outcome.weights[None]
        """The counts in which each row is drawn once."""

    def steps_until(self, times: float | Floats) -> Integers:
        """Count the distinct times up to each of these, inclusive."""
        return np.asarray(np.searchsorted(self.steps, times, side="right"))

    def tally(self, counts: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the events, the others who leave and those at risk, at each distinct time."""
        size = len(self.steps)
        sums = np.array([np.bincount(self._cells, row, 2 * size) for row in counts], np.float64)
        censored, events = sums[:, :size], sums[:, size:]
        return events, censored, (events + censored)[:, ::-1].cumsum(axis=1)[:, ::-1]

    def survival(self, counts: Floats) -> tuple[Floats, Floats]:
        """Return the chances of having no event, and of staying uncensored, after 0, 1, ... steps.

        At a tied time, events come before censoring.
        """
        events, censored, at_risk = self.tally(counts)
        if not self.competing.any():
            return _product_limit(events, at_risk), _product_limit(censored, at_risk - events)
        competing = self.tally(counts * self.competing)[1]
        at_start = _product_limit(events + competing, at_risk)[:, :-1]
        incidence = np.pad((at_start * _shares(events, at_risk)).cumsum(axis=1), [(0, 0), (1, 0)])
        return 1 - incidence, _product_limit(censored - competing, at_risk - events - competing)

    def pseudo_values(self, time: float) -> Floats:
        """Return each row's infinitesimal jackknife of the risk. It stands in for a 0/1 outcome."""
        events, _, at_risk = (its[0] for its in self.tally(self.once))
        any_event = events + self.tally(self.once * self.competing)[1][0]
        is_early = self.steps <= time
        gained = is_early * _product_limit(any_event[None], at_risk[None])[0, :-1] / at_risk
        incidence = (gained * events).cumsum()
        lost = _shares(incidence[-1] - incidence, at_risk - any_event)
        own = self.step_of_row
        expected = ((gained * events - lost * any_event) / at_risk).cumsum()[own]
        observed = gained[own] * self.events - lost[own] * (self.events | self.competing)
        return np.asarray(incidence[-1] + self.once.sum() * (observed - expected))

    def risk_by(self, time: float) -> float:
        return float(1 - self.survival(self.once)[0][0, self.steps_until(time)])

    def cumulative_hazards(self, relative: Floats | float = 1.0) -> Floats:
        """Return the hazard after 0, 1, ... steps, for a row whose relative hazard is 1.

        Without ties it is Nelson and Aalen's or, given `relative`, Breslow's.
        """
        steps, _, hazards = self._hazards_of_events(self.once * relative)
        return np.append(0, np.bincount(steps, hazards, len(self.steps)).cumsum())

    def hazards_lived(self, times: Floats, events: Mask) -> Floats:
        """Return the cumulative hazard of these rows that other rows would have lived through."""
        steps, gone, hazards = self._hazards_of_events(self.once)
        missed = np.append(0, np.bincount(steps, gone * hazards, len(self.steps)))
        until = self.steps_until(times)
        is_tied = events & (self.steps[until - 1] == times)
        return np.asarray(self.cumulative_hazards()[until] - is_tied * missed[until])

    def _hazards_of_events(self, relative: Floats) -> tuple[Integers, Floats, Floats]:
        """Return each event's step, the share of the events at that step before it, and its hazard.

        Tied events leave one by one, as in Efron's likelihood. If all stayed at risk to the end of
        their step, coarse times such as whole years would give risks that are too low. Each has
        their mean weight, as in R's survival package.
        """
        steps = np.sort(self.step_of_row[self.events])
        tied = np.bincount(steps)[steps]
        gone = (np.arange(len(steps)) - steps.searchsorted(steps)) / tied
        leaving, _, at_risk = (its[0, steps] for its in self.tally(relative))
        return (
            steps,
            gone,
            _shares(self.tally(self.once)[0][0, steps] / tied, at_risk - gone * leaving),
        )

    def weights(self, uncensored: Floats, time: float) -> Floats:
        """Return each row's inverse chance that its status at `time` is known, or 0 if it isn't.

        An event comes before the censoring at its own time, so its chance is that of staying
        uncensored until just before. The weighted share of events is then Kaplan and Meier's.
        """
        steps = np.where(self.times > time, self.steps_until(time), self.step_of_row)
        is_known = (self.times > time) | self.events | self.competing
        return _shares(is_known, uncensored.take(steps, axis=1))

    @cached_property
    def _cells(self) -> Integers:
        return np.asarray(self.step_of_row + len(self.steps) * self.events)


def require_the_horizon(outcome: Outcome, horizon: float) -> None:
    if (last := outcome.values.max()) < horizon:
        raise HeldoutError(
            f"Risks by the horizon, {horizon:g}, can't be fitted to rows that are followed for "
            f"{last:g} at most. Choose an earlier data.horizon, or remove select.calibration."
        )


def exposures(outcome: Outcome, training: Outcome, horizon: float) -> Outcome:
    """Return each row's share of the hazard up to the horizon, with the events by then.

    Under proportional hazards, a row's events are then Poisson's, with its cumulative hazard at
    the horizon times that share as their mean (LeBlanc and Crowley, 1992). The hazard is that of
    the training rows, since others may all end before the horizon.
    """
    early, rows = outcome.censored_at(horizon), FollowUp(training.censored_at(horizon))
    times, events, shares = early.values, early.had_event, early.values / horizon
    if total := rows.cumulative_hazards()[-1]:
        # An event needs some exposure, even if it comes before any in the training rows.
        least = events * rows.hazards_lived(rows.times, rows.events)[rows.events].min()
        shares = np.maximum(rows.hazards_lived(times, events), least) / total
    return Outcome(shares, events & (shares > 0), outcome.weights)


def martingale_residuals(outcome: Outcome) -> Floats:
    rows = FollowUp(outcome)
    return np.asarray(rows.events - rows.hazards_lived(rows.times, rows.events))


def brier_errors(outcome: Outcome, risks: Floats, horizon: float) -> Floats:
    """Return what squared is each row's Brier score: 0 if no row outlasts the horizon."""
    rows = FollowUp(outcome)
    weights = rows.weights(rows.survival(rows.once)[1], horizon)
    weights *= rows.steps[-1] > horizon
    cases = (rows.times <= horizon) & ~rows.competing
    return np.asarray(np.sqrt(weights.T) * (risks - cases[:, None]))


def _product_limit(leaving: Floats, at_risk: Floats) -> Floats:
    return np.pad(
        (1 - _shares(leaving, at_risk)).clip(0, 1).cumprod(axis=1),
        [(0, 0), (1, 0)],
        constant_values=1,
    )


def _shares(above: Floats | Mask, below: Floats) -> Floats:
    return np.asarray(above / np.where(below > 0, below, np.inf))
