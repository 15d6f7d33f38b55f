"""Cox regression. A solution's intercept is the log of the baseline hazard at the horizon."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import chdtrc

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.outcome import Outcome
from heldout.metrics.survival.cox import RiskSets, log_baseline
from heldout.models.glm.unpenalised import Solution, cluster_robust, sandwich, whitened
from heldout.models.glm.weighting import robust_units

_VANISHING, _FLAT = 1e-10, 1e-5
"""A penalty that keeps the steps finite, and the information below which a direction is open."""
_MAX_STEPS = 200


def fit_cox(inputs: Floats, outcome: Outcome, horizon: float, groups: Integers | None) -> Solution:
    sets = RiskSets(outcome)
    back, collinear = whitened(inputs, sets.weights)
    back = back[1:, 1:]
    design = (inputs - inputs.mean(axis=0)) @ back
    weights = _newton(design, sets, _VANISHING * np.eye(design.shape[1]))
    information, means = _information(design, sets, weights)
    log_likelihood = -sets.loss(design @ weights)[0]
    sizes, axes = np.linalg.eigh(information)
    unbounded, root = (
        axes[:, sizes < _FLAT],
        axes[:, sizes >= _FLAT] / np.sqrt(sizes[sizes >= _FLAT]),
    )

    # Grambsch and Therneau's test: do Schoenfeld's residuals drift with the rank of the time?
    residuals = design[sets.events] - sets.mean_among_ties(means).T
    ranks = _ranks(sets)
    drift = root @ (root.T @ ((sets.event_weights * ranks) @ residuals))

    def derivatives(kept: Mask) -> tuple[Floats, Floats]:
        own, its = design[kept], RiskSets(outcome, kept)
        return its.loss(own @ weights)[1] @ own, _information(own, its, weights)[0]

    spread, plain, of_drift, freedom = root, root, root, np.inf
    if (units := robust_units(groups, sets.weights)) is not None:
        scores = _scores(design, sets, weights)
        spread, freedom = cluster_robust(root, units, lambda: scores, derivatives)
        if outcome.is_weighted:
            plain = spread if groups is None else sandwich(root, np.arange(len(design)), scores)
            # The drift's own scores, less the part that fitting the slopes has taken up.
            taken = scores @ root @ root.T @ _information(design, sets, weights, ranks)[0]
            of_drift = sandwich(root, units, _scores(design, sets, weights, ranks) - taken)
    if unbounded.size:  # For predicting, only those directions are shrunk to finite values.
        onto = unbounded @ unbounded.T
        weights += onto @ (_newton(design, sets, _VANISHING * np.eye(len(onto)) + onto) - weights)

    def of_inputs(directions: Floats) -> Floats:
        """The baseline moves against a direction, so that rows with events keep their hazard."""
        slopes = back @ directions
        return np.vstack([-inputs[sets.events].mean(axis=0) @ slopes, slopes])[:, None]

    return Solution(
        _with_baseline(inputs, outcome, horizon, back @ weights),
        collinear,
        of_inputs(unbounded),
        of_inputs(spread),
        freedom,
        drift=(of_inputs(drift[:, None]), of_inputs(of_drift)),
        plain=of_inputs(plain),
        log_likelihood=log_likelihood,
    )


def _ranks(sets: RiskSets) -> Floats:
    """Return the standardised ranks of the events' times, or NaN if all are at one time."""
    own = sets.event_weights
    if len(own) < 2 or not np.ptp(sets.event_times):
        return np.full(len(own), np.nan)
    ranks = sets.among_ties(own * (own.cumsum() - own / 2)) / sets.among_ties(own) - own.sum() / 2
    return np.asarray(ranks / np.sqrt(np.average(ranks**2, weights=own)))


def drift_tests(drifts: Floats, roots: Floats) -> Floats:
    """Return each term's p-value, given its drift and a square root of the covariance."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(chdtrc(1, drifts**2 / (roots**2).sum(axis=1)))


def fit_penalised_cox(
    inputs: Floats, outcome: Outcome, horizon: float, lasso_share: float, strength: float
) -> Solution:
    start = np.zeros(inputs.shape[1])
    slopes = _penalised(inputs, RiskSets(outcome), lasso_share, strength, start, 1e-14)
    return Solution(_with_baseline(inputs, outcome, horizon, slopes))


def cox_strengths(inputs: Floats, outcome: Outcome, lasso_share: float) -> Floats:
    """Return strengths from one that leaves next to no slope to next to no penalty."""
    if not lasso_share:
        top = np.ceil(np.log10(max(inputs.shape[1], 10)))
        return np.asarray(10 ** np.arange(top, np.log10(1e-2 / len(inputs)), -0.5))
    gradient = RiskSets(outcome).loss(np.zeros(len(inputs)))[1] @ inputs / len(inputs)
    return np.asarray((np.abs(gradient).max() or 1) / lasso_share * np.geomspace(1, 1e-3, 20))


def cox_losses(
    inputs: Floats, outcome: Outcome, lasso_share: float, held_out: Mask, strengths: Floats
) -> Iterator[float]:
    """Yield each strength's cross-validated loss: what the held-out rows add to the whole loss.

    Risk sets add a large constant, which would hide when the loss turns up. So the loss without
    inputs is set to two for each event.
    """
    whole, folds = (
        RiskSets(outcome),
        [(inputs[~rows], RiskSets(outcome, ~rows)) for rows in held_out],
    )
    fits = np.zeros((len(folds), inputs.shape[1]))

    def added() -> float:
        pairs = zip(folds, fits, strict=True)
        return sum(whole.loss(inputs @ fit)[0] - sets.loss(x @ fit)[0] for (x, sets), fit in pairs)

    constant = added() - 2 * whole.event_weights.sum()
    for strength in strengths:
        for fit, (x, sets) in zip(fits, folds, strict=True):
            fit[:] = _penalised(x, sets, lasso_share, strength, fit, 1e-7)
        yield max(added() - constant, 1e-9)


def _penalised(
    inputs: Floats, sets: RiskSets, share: float, strength: float, start: Floats, tolerance: float
) -> Floats:
    """For a lasso, each slope is a positive part minus a negative one, which makes it smooth."""
    signs, total = np.array([[1.0], [-1.0]] if share else [[1.0]]), sets.weights.sum()

    def objective(parts: Floats) -> tuple[float, Floats]:
        slopes = (signs * parts.reshape(len(signs), -1)).sum(axis=0)
        loss, gradient = sets.loss(inputs @ slopes)
        ridge = strength * (1 - share) * slopes
        value = loss / total + ridge @ slopes / 2 + strength * share * parts.sum()
        return value, (signs * (gradient @ inputs / total + ridge) + strength * share).ravel()

    parts = (signs * start).clip(min=0).ravel() if share else start
    bounds = Bounds(0 if share else -np.inf, np.inf)
    options: Any = {"ftol": tolerance, "gtol": 1e3 * tolerance, "maxiter": 2000}
    found = minimize(objective, parts, method="L-BFGS-B", jac=True, bounds=bounds, options=options)
    return np.asarray((signs * found.x.reshape(len(signs), -1)).sum(axis=0))


def _with_baseline(inputs: Floats, outcome: Outcome, horizon: float, slopes: Floats) -> Floats:
    return np.append(log_baseline(outcome, inputs @ slopes, horizon), slopes)[:, None]


def _newton(design: Floats, sets: RiskSets, penalty: Floats) -> Floats:
    def objective(weights: Floats) -> tuple[float, Floats]:
        loss, gradient = sets.loss(design @ weights)
        return loss + float(weights @ penalty @ weights) / 2, gradient @ design + penalty @ weights

    weights = np.zeros(design.shape[1])
    for _ in range(_MAX_STEPS):
        loss, gradient = objective(weights)
        step = np.linalg.lstsq(_information(design, sets, weights)[0] + penalty, gradient)[0]
        is_last = gradient @ step < 1e-11
        while objective(weights - step)[0] > loss + 1e-9 * (1 + abs(loss)):
            step /= 2
        weights -= step
        if is_last:
            break
    return weights


def _information(
    design: Floats, sets: RiskSets, weights: Floats, by: Floats | float = 1.0
) -> tuple[Floats, Floats]:
    """Also return the inputs' means in each risk set, as (inputs, events).

    Here and in `_scores`, each event's part is multiplied `by` a function of its time.
    """
    relative, totals = sets.hazards(design @ weights)
    means, counts = sets.sums(design.T * relative) / totals, by * sets.set_weights
    squares = (design.T * (relative * sets.spread(counts / totals))) @ design
    return squares - (means * counts) @ means.T, means


def _scores(design: Floats, sets: RiskSets, weights: Floats, by: Floats | float = 1.0) -> Floats:
    """Return each row's weighted score residuals, for Lin and Wei's sandwich."""
    relative, totals = sets.hazards(design @ weights)
    means, hazards = _information(design, sets, weights)[1], by * sets.set_weights / totals
    scores = relative * (sets.spread(means * hazards) - design.T * sets.spread(hazards))
    residuals = design[sets.events].T - sets.mean_among_ties(means)
    scores[:, sets.events] += by * sets.event_weights * residuals
    return np.asarray(scores.T)
