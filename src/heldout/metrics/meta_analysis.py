"""One metric over several sites, by random-effects meta-analysis. See docs/intervals.md."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtri, stdtr, stdtrit

from heldout.core.arrays import Floats
from heldout.metrics.bootstrap import LEVEL, Interval
from heldout.metrics.wilson import Wilson

ANY_NUMBER = (-math.inf, math.inf)
FEWEST_SITES = 3
"""That can show how much sites differ."""
_MAX_STEPS, _SETTLED = 200, 1e-11
_PRIOR = 0.5  # Half a sample, as in Wilson's interval: rows that all agree still leave doubt.
_GRID = np.append(0, np.geomspace(1e-9, 1, 60))


@dataclass(frozen=True)
class RandomEffects:
    mean: float
    between: float
    """The variance of the sites' true values."""
    between_error: float
    """Its standard error."""
    error: float
    """Hartung and Knapp's standard error of the mean, or the usual one where that is larger."""
    lopsided_error: float
    """The same if `between` is one standard error too low, as far as unequal weights add to it."""

    @classmethod
    def fit(cls, values: Floats, variances: Floats) -> Self:
        between = _reml(values, variances) if len(values) > 1 else 0.0
        weights = 1 / (variances + between)
        mean = float(weights @ values / weights.sum())
        scatter = weights @ (values - mean) ** 2 / max(len(values) - 1, 1)
        error = math.sqrt(max(scatter, 1) / weights.sum())
        if len(values) == 1:
            return cls(mean, 0, 0, error, error)
        squares, others = np.square(weights / weights.sum()), weights.sum() - weights
        information = squares @ np.square(others) + np.square(weights) @ (squares.sum() - squares)
        between_error = math.sqrt(2 / information)
        lopsided = 1 / weights.sum() + between_error * (squares.sum() - 1 / len(values))
        return cls(mean, between, between_error, error, math.sqrt(lopsided))


def _reml(values: Floats, variances: Floats) -> float:
    """Unequal sites can give the likelihood two peaks, so a grid finds the higher one first."""

    def terms(between: Floats) -> tuple[Floats, Floats, Floats]:
        weights = 1 / (variances + between[..., None])
        total = weights.sum(axis=-1)
        return weights, total, (values - (weights @ values / total)[..., None]) ** 2

    def slope(between: float) -> float:
        weights, total, squares = terms(np.array(between))
        return float(weights**2 @ (squares + 1 / total) - total)

    grid = _GRID * 2 * (np.ptp(values) ** 2 + variances.min())
    weights, total, squares = terms(grid)
    best = int(np.argmax((np.log(weights) - weights * squares).sum(axis=1) - np.log(total)))
    low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    if not slope(low) > 0 > slope(high):
        return float(grid[best])
    return float(brentq(slope, low, high, xtol=1e-14 * high))


@dataclass(frozen=True)
class Scale:
    """The logit between two bounds, the logarithm of the distance from one, or the value itself."""

    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low

    def of(self, values: Floats) -> Floats:
        if (self.low, self.high) == ANY_NUMBER:
            return values
        below, above = self._distances(values)
        return np.asarray(np.log(below / above))

    def back(self, scaled: Floats) -> Floats:
        if math.isfinite(self.width):
            return np.asarray(self.low + self.width * expit(scaled))
        if math.isfinite(self.low):
            return self.low + np.exp(np.minimum(scaled, 700))
        return self.high - np.exp(np.minimum(-scaled, 700)) if math.isfinite(self.high) else scaled

    def slope(self, values: Floats) -> Floats:
        """Return that of `back`. A proportion's or a count's variance goes with it."""
        below, above = self._distances(values)
        return np.asarray(below * above / (self.width if math.isfinite(self.width) else 1))

    def _distances(self, values: Floats) -> Floats:
        distances = np.array([values - self.low, self.high - values])
        return np.where(np.isinf(distances), 1, distances.clip(0))


@dataclass(frozen=True)
class Pooled:
    value: float
    scale: Scale
    sites: int
    fit: RandomEffects | None = None
    """On the scale. None if the rows show no variation."""
    wilson: Wilson | None = None
    """Of a score that is at one of its two bounds everywhere, and so has no logit."""

    @property
    def freedom(self) -> float:
        """One site's interval is for that site alone."""
        return self.sites - 1 or math.inf

    def interval(self) -> Interval | None:
        if self.fit:
            return self._around(self.fit.mean, self._error(self.fit))
        return self.wilson.interval() if self.wilson else None

    def prediction_interval(self) -> Interval | None:
        """Return where the true score at one more site would fall.

        A few sites often agree by chance, so the variance between them is raised by its error.
        """
        if not self.fit or self.sites < FEWEST_SITES:
            return None
        between = self.fit.between + self.fit.between_error
        return self._around(self.fit.mean, math.sqrt(between + self._error(self.fit) ** 2))

    def p_value(self, null: float) -> float | None:
        """It is under 0.05 exactly if the interval excludes `null`."""
        if not self.scale.low < null < self.scale.high:
            return None if self.interval() is None else float(null == self.value)
        if not self.fit:
            return self.wilson.p_value(null) if self.wilson else None
        gap = float(self.scale.of(np.array(null))) - self.fit.mean
        return float(2 * stdtr(self.freedom, -abs(gap) / self._error(self.fit)))

    @property
    def _critical(self) -> float:
        return float(stdtrit(self.freedom, (1 + LEVEL) / 2))

    def _error(self, fit: RandomEffects) -> float:
        """Small sites can't show that a large one is unusual, so it must not settle the mean."""
        return max(fit.error, fit.lopsided_error * float(ndtri((1 + LEVEL) / 2)) / self._critical)

    def _around(self, centre: float, error: float) -> Interval:
        margin = self._critical * error
        low, high = self.scale.back(centre + np.array([-margin, margin])).tolist()
        return min(low, self.value), max(high, self.value)


def pool(values: Floats, variances: Floats, sizes: Floats, bounds: Interval) -> Pooled:
    """Pool the sites' values. `sizes` are what each rests on, in any one unit, such as events.

    A small site's own variance follows its luck, and is 0 at an AUC of 1. So the variances only
    set one factor for all sites, and each site's precision follows from its size.
    """
    scale, total = Scale(*bounds), float(sizes.sum())
    mean = float(sizes @ values / total if np.ptp(values) else values[0])
    found = Pooled(mean, scale, len(values))
    has_two_bounds = math.isfinite(scale.width)
    if not scale.low < mean < scale.high:
        wilson = Wilson(mean, bounds, total, min(found.freedom, 2 * total))
        return replace(found, wilson=wilson if has_two_bounds else None)

    prior = _PRIOR * scale.width if has_two_bounds else 0
    observed = sizes**2 @ variances + (prior * scale.width if prior else 0)
    if not 0 < observed < math.inf:
        return found
    fit = _fit(values, sizes * (sizes @ scale.slope(values) + prior) / observed, scale, mean)
    value = float(scale.back(np.array(fit.mean))) if np.ptp(values) else mean
    return replace(found, value=value, fit=fit)


def pool_unbounded(values: Floats, variances: Floats, sizes: Floats) -> Pooled:
    """Pool slopes and the like, which run wild in a small site. There its own variance counts."""
    usual = np.quantile(sizes * variances, 0.5, weights=sizes, method="inverted_cdf")
    if not usual:
        return pool(values, variances, sizes, ANY_NUMBER)
    fit = RandomEffects.fit(values, np.maximum(variances, usual / sizes))
    return Pooled(fit.mean, Scale(*ANY_NUMBER), len(values), fit)


def _fit(values: Floats, precisions: Floats, scale: Scale, mean: float) -> RandomEffects:
    """Penalised quasi-likelihood: each site goes onto the scale by the tangent at its fitted value.

    A large site's fitted value is its own. A small one's is near the mean, so an AUC of 1 or a
    ratio of 0 needs no correction.
    """
    fitted = scale.of((values + mean) / 2)
    for step in range(_MAX_STEPS):
        expected = scale.back(fitted)
        slopes = np.maximum(scale.slope(expected), 1e-12 * scale.slope(np.array(mean)))
        scaled, variances = fitted + (values - expected) / slopes, 1 / (precisions * slopes)
        fit = RandomEffects.fit(scaled, variances)
        moves = fit.mean + (scaled - fit.mean) * fit.between / (fit.between + variances) - fitted
        if np.abs(moves).max() < _SETTLED or (scale.low, scale.high) == ANY_NUMBER:
            break
        fitted = fitted + moves.clip(-1, 1) / (1 + step // 20)  # Shorter steps end any cycle.
    return fit
