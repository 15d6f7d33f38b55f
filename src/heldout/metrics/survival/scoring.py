"""The metrics of a time-to-event task. The censoring weights come from the scored rows."""

import math
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.outcome import Outcome
from heldout.core.scoring import Curve, Predicted, Scorer, Trace, Values, only, ratio
from heldout.metrics.curves import benefit_of_one_row, benefits
from heldout.metrics.intervals import Basis
from heldout.metrics.survival.cox import RiskSets
from heldout.metrics.survival.curves import curves, traces
from heldout.metrics.survival.follow_up import FollowUp
from heldout.metrics.survival.incidence import corrections
from heldout.metrics.wilson import EffectiveSize, size_of_mean

_TIMES = 12
_EVENTS_FOR_ONE_STEP = 150
"""With so many, one step of Newton's method takes a resample as good as all the way."""


class Pairs:
    """The pairs behind Harrell's and Uno's C, counted in n log n steps for any weights.

    A merge sort's bookkeeping is done once. Each resample then needs only running sums.
    An event is compared with every row that outlasts it, and with those censored at its own time.
    """

    def __init__(self, times: Floats, events: Mask, scores: Floats) -> None:
        # Tied events come by rising score, so none of them counts as concordant with another.
        self._order = np.lexsort([scores, ~events, times])
        times, events, size = times[self._order], events[self._order], len(times)
        ranks = np.unique(scores[self._order], return_inverse=True)[1]
        positions, at = np.arange(size), np.flatnonzero(events)
        self.events: Integers = self._order[at]
        """The rows of the events, in the order that `count` has them."""
        self._outlasting = at[np.searchsorted(times[at], times[at], side="right") - 1] + 1

        keys = ranks * size + positions
        self._by_score = np.argsort(keys)
        ends = ranks[at] * size + self._outlasting, (ranks[at] + 1) * size
        self._tied = [keys[self._by_score].searchsorted(end) for end in ends]

        self._levels = []
        for level in range((size - 1).bit_length()):
            keys, is_right = (positions >> (level + 1)) * size + ranks, positions >> level & 1 == 1
            right = positions[is_right][np.argsort(keys[is_right])]
            left = np.flatnonzero(~is_right[at])
            own = keys[at[left]]
            ends = keys[right].searchsorted(own - ranks[at[left]]), keys[right].searchsorted(own)
            self._levels.append((right, left, *ends))

    def count(self, counts: np.ndarray) -> tuple[Floats, Floats]:
        """Return each event's concordant and comparable rows, as (resamples, events).

        A tie in the scores counts as half. Whole `counts` of 32 bits are twice as fast.
        """
        # With a column for each resample, every lookup moves a whole run of memory.
        weights = np.ascontiguousarray(counts.T.take(self._order, axis=0))
        concordant = np.zeros((len(self.events), len(counts)), counts.dtype)
        for right, left, first, last in self._levels:
            sums = _running_sums(weights.take(right, axis=0))
            concordant[left] += sums.take(last, axis=0) - sums.take(first, axis=0)
        sums, by_score = _running_sums(weights), _running_sums(weights.take(self._by_score, axis=0))
        tied = by_score[self._tied[1]] - by_score[self._tied[0]]
        return (concordant + tied / 2).T, (sums[-1] - sums[self._outlasting]).T.astype(np.float64)


def _running_sums(weights: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(weights) + 1, weights.shape[1]), weights.dtype)
    np.cumsum(weights, axis=0, out=sums[1:])
    return sums


class SurvivalScorer(Scorer):
    def __init__(
        self,
        outcome: Outcome,
        predictions: Predicted,
        horizon: float,
        threshold: float | Floats | None = None,
    ) -> None:
        self._threshold = 0.5 if threshold is None else threshold
        self._outcome, self._predictions, self._horizon = outcome, predictions, horizon
        self._rows, self._risks = FollowUp(outcome), predictions.values[:, 0]
        self._scores = predictions.scores[:, 0]
        self._outlasting = self._rows.times > horizon
        self._controls = self._outlasting | self._rows.competing
        self._cases = self._rows.events & ~self._outlasting

    def measure(self, counts: Floats, names: Collection[str]) -> Values:
        rows, horizon, metrics = self._rows, self._horizon, {}
        if "harrell_c" in names or "uno_c" in names:
            later = self._pairs.count(
                counts.astype(np.int32) if self._outcome.counts_rows else counts
            )
            metrics["harrell_c"] = self._concordance(later, counts, counts, counts)
        if not set(names) - {"harrell_c"}:
            return Values(metrics)

        survival, uncensored = rows.survival(counts)
        weights = rows.weights(uncensored, horizon)
        if "uno_c" in names:
            once = weights * counts
            own = once * self._cases
            metrics["uno_c"] = self._concordance(later, own * weights, own, once)
        weights *= counts
        cases, controls = weights @ self._cases, weights @ self._controls
        # Unless some row outlasts the horizon, the rows say nothing about it.
        total = np.where(counts @ self._outlasting > 0, counts.sum(axis=1), np.nan)
        observed = 1 - survival[:, rows.steps_until(horizon)]
        brier = weights @ (self._cases - self._risks) ** 2 / total
        of_a_constant = (cases * (1 - observed) ** 2 + controls * observed**2) / total
        metrics |= {
            "roc_auc": ratio(self._ordered_pairs(weights), cases * controls) + 0 * total,
            "brier_score": brier,
            "ipa": 1 - ratio(brier, of_a_constant),
            "observed_expected": ratio(observed * total, counts @ self._risks),
        }
        if "net_benefit" in names:
            gained = benefits(self._cases, self._controls, self._risks, self._threshold)
            metrics["net_benefit"] = weights @ gained / total
        if any(name.startswith("calibration_") for name in names):
            metrics |= self._calibration(counts / self._outcome.weights.mean())
        return Values(only(names, metrics))

    def basis(self, units: Integers) -> Basis:
        size = EffectiveSize((self._cases - self._risks) ** 2, self._outcome.weights, units)
        cases, controls, everyone = size.of(self._cases), size.of(self._controls), size.of_all()
        pairs = {
            "harrell_c": (size.of(self._rows.events), everyone),
            "uno_c": (cases, everyone),
            "roc_auc": (cases, controls),
        }
        is_constant = not np.ptp(self._scores)
        sizes = {
            name: math.inf if is_constant else size_of_mean(its)
            for name, its in pairs.items()
            if all(its)
        }
        sizes["brier_score"] = size.of(self._cases | self._controls)
        unseen = {"net_benefit": 2 * benefit_of_one_row(self._threshold, everyone)}
        return Basis(sizes, unseen=unseen, symmetric=["calibration_slope", "calibration_intercept"])

    def confusion(self) -> dict[str, int]:
        events = int(self._rows.events.sum())
        return {"events": events, "censored": len(self._outcome) - events}

    def curves(self) -> dict[str, Any]:
        found = curves(self._outcome, self._predictions, self._horizon)
        return found | {"over_time": self._over_time()} if "roc" in found else found

    def traces(self) -> dict[str, Trace]:
        return traces(self._outcome, self._predictions, self._horizon)

    def _over_time(self) -> Curve:
        """Score earlier times. A risk is carried back by these rows' proportional hazards."""
        rows, linear = self._rows, self._predictions.linked()[:, 0]
        hazards = self._hazards(linear)
        points: Curve = {name: [] for name in ("time", "roc_auc", "brier_score", "ipa")}
        for time in np.linspace(0, self._horizon, _TIMES + 1)[1:].tolist():
            share = hazards[rows.steps_until(time)] / hazards[rows.steps_until(self._horizon)]
            then = type(self)(self._outcome, self._predictions, time)
            then._risks = -np.expm1(-share * np.exp(linear))
            metrics = then.measure(rows.once, list(points)).metrics
            if np.isfinite(list(metrics.values())).all():
                for name, values in points.items():
                    values.append(time if name == "time" else float(metrics[name][0]))
        return points

    def _hazards(self, linear: Floats) -> Floats:
        return self._rows.cumulative_hazards(np.exp(linear - linear.max()))

    def _concordance(
        self, later: tuple[Floats, Floats], for_later: Floats, for_earlier: Floats, others: Floats
    ) -> Floats:
        """Compare each event with the `later` rows and, as Wolbers does, with competing events.

        The two `for_` arrays weigh the events in those pairs, and `others` the competing events.
        """
        own = for_later[:, self._pairs.events]
        concordant, comparable = (np.vecdot(own, its) for its in later)
        if self._rows.competing.any():
            own = for_earlier[:, self._earlier_pairs.events]
            earlier = self._earlier_pairs.count(others * self._rows.competing)
            concordant += np.vecdot(own, earlier[0])
            comparable += np.vecdot(own, earlier[1])
        return ratio(concordant, comparable)

    def _calibration(self, counts: Floats) -> dict[str, Floats]:
        sets, linear, slope = self._recalibration
        if len(sets.events) < _EVENTS_FOR_ONE_STEP or np.isnan(slope):
            return {"calibration_slope": sets.slopes(linear, counts, np.nan_to_num(slope))}
        return {"calibration_slope": slope + sets.newton_steps(linear, counts, np.array([slope]))}

    def _ordered_pairs(self, weights: Floats) -> Floats:
        """Weigh the pairs in which a case ranks above a control. Ties count half."""
        controls, below, through = self._ranked_controls
        sums = np.pad(weights.take(controls, axis=1).cumsum(axis=1), [(0, 0), (1, 0)])
        lower = sums.take(below, axis=1) + sums.take(through, axis=1)
        return np.asarray(np.vecdot(weights.compress(self._cases, axis=1), lower) / 2)

    @cached_property
    def _ranked_controls(self) -> tuple[Integers, Integers, Integers]:
        controls = np.flatnonzero(self._controls)[np.argsort(self._scores[self._controls])]
        scores, own = self._scores[controls], self._scores[self._cases]
        return controls, scores.searchsorted(own), scores.searchsorted(own, side="right")

    @cached_property
    def _pairs(self) -> Pairs:
        return Pairs(self._rows.times, self._rows.events, self._scores)

    @cached_property
    def _earlier_pairs(self) -> Pairs:
        """Time runs backwards. A competing event at an event's own time is among `_pairs`."""
        rows = self._rows
        return Pairs(-2.0 * rows.step_of_row - rows.competing, rows.events, self._scores)

    @cached_property
    def _recalibration(self) -> tuple[RiskSets, Floats, float]:
        """Resamples lie near the whole sample, so they start from its slope."""
        sets = RiskSets(self._outcome.censored_at(self._horizon))
        linear = self._predictions.linked()[:, 0]
        return sets, linear, float(sets.slopes(linear, self._outcome.scaled_weights[None])[0])


class CompetingScorer(SurvivalScorer):
    """A cumulative incidence is no function of one hazard, so no Cox model can calibrate it."""

    def confusion(self) -> dict[str, int]:
        counts, competing = super().confusion(), int(self._rows.competing.sum())
        return counts | {"censored": counts["censored"] - competing, "competing": competing}

    def _hazards(self, linear: Floats) -> Floats:
        return np.asarray(-np.log(self._rows.survival(self._rows.once)[0][0].clip(min=1e-12)))

    def _calibration(self, counts: Floats) -> dict[str, Floats]:
        observed = self._rows.pseudo_values(self._horizon)
        linear = self._predictions.linked()[:, 0]
        is_known = (counts @ self._outlasting > 0) & (counts @ self._cases > 0)
        intercepts, slopes = (
            np.where(is_known, corrections(observed, linear, counts, terms)[:, -1], np.nan)
            for terms in (1, 2)
        )
        return {"calibration_intercept": intercepts, "calibration_slope": 1 + slopes}
