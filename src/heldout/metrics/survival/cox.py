"""Cox's partial likelihood, with Efron's treatment of ties."""

import numpy as np

from heldout.core.arrays import Floats, Mask
from heldout.core.outcome import Outcome
from heldout.metrics.calibration import MAX_SLOPE, MIN_SLOPE
from heldout.metrics.survival.follow_up import FollowUp, require_the_horizon

_MAX_STEPS, _SETTLED = 50, 1e-4


class RiskSets:
    """Arrays have the rows, or the events in the order of time, along their last axis."""

    def __init__(self, outcome: Outcome, rows: Mask | slice = slice(None)) -> None:
        """The weights of some `rows` keep the scale of all, so that losses can be compared."""
        times, is_event = outcome.values[rows], outcome.had_event[rows]
        self._latest_first = np.argsort(-times, kind="stable")
        self.events = np.flatnonzero(is_event)[np.argsort(times[is_event], kind="stable")]
        self.event_times = at = times[self.events]
        self._at_risk = len(times) - np.sort(times).searchsorted(at)
        self._first, self._end = at.searchsorted(at), at.searchsorted(at, side="right")
        self._starts, self._tie = np.unique(self._first, return_inverse=True)
        # Of d tied events, the kth finds k / d of them gone.
        self._gone = (np.arange(len(at)) - self._first) / (self._end - self._first)
        self._lived_through = at.searchsorted(times, side="right")
        self.weights = outcome.scaled_weights[rows]
        self.event_weights = self.weights[self.events]
        self.set_weights = self.mean_among_ties(self.event_weights)
        """Of each event's risk set: the mean weight of the tied events, as in R's coxph."""

    def sums(self, values: Floats) -> Floats:
        """Sum the rows' values over each event's risk set."""
        whole: Floats = values.take(self._latest_first, -1).cumsum(-1).take(self._at_risk - 1, -1)
        if not self._gone.any():
            return whole
        return whole - self._gone * self.among_ties(values.take(self.events, -1))

    def spread(self, values: Floats) -> Floats:
        """Sum the events' values over the risk sets that each row is in."""
        found = _running_sums(values).take(self._lived_through, -1)
        found[..., self.events] -= self.among_ties(self._gone * values)
        return found

    def among_ties(self, values: Floats) -> Floats:
        """Sum the events' values over those that share a time."""
        # A difference of running sums would lose the small hazards after a huge one.
        return np.add.reduceat(values, self._starts, -1).take(self._tie, -1)

    def mean_among_ties(self, values: Floats) -> Floats:
        return self.among_ties(values) / (self._end - self._first) if self._gone.any() else values

    def loss(self, linear: Floats) -> tuple[float, Floats]:
        """Return the negative log-likelihood up to a constant, and its gradient in `linear`."""
        relative, totals = self.hazards(linear)
        gradient = relative * self.spread(self.set_weights / totals)
        gradient[self.events] -= self.event_weights
        own = self.event_weights @ np.log(relative[self.events])
        return float(self.set_weights @ np.log(totals) - own), gradient

    def hazards(self, linear: Floats) -> tuple[Floats, Floats]:
        """Return the rows' relative hazards times their weights, and the sum over each risk set."""
        relative = np.exp((linear - linear.max()).clip(min=-600))
        relative *= self.weights
        # Rounding must not take an event out of its own risk set.
        return relative, np.maximum(self.sums(relative), 1e-12 * relative[self.events])

    def slopes(self, scores: Floats, counts: Floats, start: float = 0.0) -> Floats:
        """Fit one coefficient for each row of `counts`. It is NaN if there is no finite one."""
        found, slopes = np.full(len(counts), np.nan), np.full(len(counts), start)
        active, width = np.arange(len(counts)), np.ptp(scores)
        for _ in range(_MAX_STEPS):
            steps = self.newton_steps(scores, counts[active], slopes[active])
            reach = np.abs(steps) * width + 1e-300
            slopes[active] += steps * np.log1p(reach) / reach  # So shortened, none overshoots.
            settled = active[reach < _SETTLED]
            found[settled] = slopes[settled]
            if not len(active := active[reach >= _SETTLED]):
                break
        return found

    def newton_steps(self, scores: Floats, counts: Floats, slopes: Floats) -> Floats:
        x, own = scores - scores.mean(), counts.take(self.events, 1)
        weights = self.mean_among_ties(own)
        with np.errstate(all="ignore"):
            hazards = counts * np.exp(slopes[:, None] * x)
            totals = self.sums(hazards)
            totals[totals <= 0] = np.inf
            means, squares = self.sums(hazards * x) / totals, self.sums(hazards * x**2) / totals
            information = np.vecdot(weights, squares - means**2)
            is_curved = (information > 1e-9 * np.ptp(x) ** 2) & (np.ptp(x) > 0)
            gradient = own @ x[self.events] - np.vecdot(weights, means)
            return np.asarray(gradient / np.where(is_curved, information, np.nan))


def log_baseline(outcome: Outcome, linear: Floats, horizon: float) -> float:
    """Return the log of the cumulative hazard at the horizon, where `linear` is 0."""
    rows, top = FollowUp(outcome), linear.max()
    hazards = rows.cumulative_hazards(np.exp((linear - top).clip(min=-600)))
    # Without an event by then, take half of one.
    return float(np.log(hazards[rows.steps_until(horizon)] or 0.5 / len(outcome)) - top)


def cox_line(outcome: Outcome, scores: Floats, horizon: float) -> tuple[float, float]:
    require_the_horizon(outcome, horizon)
    (slope,) = RiskSets(outcome.censored_at(horizon)).slopes(scores, outcome.scaled_weights[None])
    slope = float(np.clip(slope, MIN_SLOPE, MAX_SLOPE)) if np.isfinite(slope) else 1.0
    return slope, log_baseline(outcome, slope * scores, horizon)


def _running_sums(values: Floats) -> Floats:
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, -1, out=sums[..., 1:])
    return sums
