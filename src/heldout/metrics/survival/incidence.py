"""Cumulative incidence: from each cause's hazard, and its calibration."""

from functools import partial

import numpy as np

from heldout.core.arrays import Floats
from heldout.core.links import LogHazard
from heldout.core.outcome import Outcome
from heldout.metrics.calibration import MAX_SLOPE, MIN_SLOPE, platt_targets
from heldout.metrics.survival.follow_up import FollowUp, require_the_horizon

_MAX_STEPS, _SETTLED = 100, 1e-5


def incidence(hazards: Floats, shares: Floats) -> Floats:
    """Return the risk of the first cause, if hazards keep their ratio within each step of time.

    `hazards` is (rows, causes). `shares` is (steps, causes): how much of them has accrued by then.
    """
    risks, event_free = np.zeros(len(hazards)), np.ones(len(hazards))
    for step in np.diff(shares, axis=0, prepend=0):
        total = hazards @ step
        leaving = event_free * -np.expm1(-total)
        risks += leaving * hazards[:, 0] * step[0] / np.where(total > 0, total, 1)
        event_free -= leaving
    return risks.clip(0, 1)


def corrections(
    observed: Floats, linear: Floats, counts: Floats, terms: int, *, is_binomial: bool = False
) -> Floats:
    """Return what to add to an intercept and, with two `terms`, to the slope of `linear`.

    It is least squares or binomial regression, with a complementary log-log link. The result is
    (resamples, terms), and NaN where there is no finite fit.
    """
    found = np.full((len(counts), terms), np.nan)
    if terms > 1 and not np.ptp(linear):
        return found
    design = np.stack([np.ones(len(linear)), linear])[:terms]
    products = (design[:, None] * design).reshape(terms**2, -1).T
    fits, active = np.zeros_like(found), np.arange(len(counts))
    for _ in range(_MAX_STEPS):
        hazards = np.exp((linear + fits[active] @ design).clip(-50, 5))
        survival = np.exp(-hazards)
        rises = counts[active] * hazards * (1 / -np.expm1(-hazards) if is_binomial else survival)
        information = ((rises * hazards * survival) @ products).reshape(-1, terms, terms)
        gradient = (rises * (observed - 1 + survival)) @ design.T
        steps = np.vecdot(np.linalg.pinv(information), gradient[:, None])
        reach = np.abs(steps).max(axis=1) + 1e-300
        fits[active] += steps * (np.log1p(reach) / reach)[:, None]
        settled = active[(reach < _SETTLED) & (np.linalg.matrix_rank(information) == terms)]
        found[settled] = fits[settled]
        if not len(active := active[reach >= _SETTLED]):
            break
    return found


def incidence_line(outcome: Outcome, scores: Floats, horizon: float) -> tuple[float, float]:
    """Return the slope and the intercept that turn scores into log(-log(1 - risk)).

    On few rows, least squares would not mind a certain risk that is wrong. So this is a binomial
    regression, weighted for censoring, with Platt's smoothed labels.
    """
    require_the_horizon(outcome, horizon)
    rows, centred = FollowUp(outcome), scores - scores.mean()
    own = outcome.scaled_weights
    weights = own * rows.weights(rows.survival(rows.once)[1], horizon)
    cases = rows.events & (rows.times <= horizon)
    labels = platt_targets(cases, (weights[0] > 0) & ~cases, own)
    typical = LogHazard().outputs(weights @ labels / weights.sum())[0]
    fit = partial(corrections, labels, counts=weights, is_binomial=True)
    slope = 1 + fit(typical + centred, terms=2)[0, 1]
    slope = float(np.clip(slope, MIN_SLOPE, MAX_SLOPE)) if np.isfinite(slope) else 1.0
    shift = np.nan_to_num(fit(typical + slope * centred, terms=1)[0, 0])
    return slope, float(typical + shift - slope * scores.mean())
