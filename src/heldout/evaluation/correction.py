"""Correcting cross-validated scores for the other tries that were made on the same rows."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import fmean
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri

from heldout.core.arrays import Floats, Integers
from heldout.core.scoring import Metric, Values
from heldout.core.task import Task
from heldout.evaluation.comparisons import with_p_values
from heldout.evaluation.labelled import LabelledSet
from heldout.evaluation.results import Comparison, Metrics, ModelScores
from heldout.evaluation.tries import Attempt
from heldout.evaluation.uncertainty import ToScore
from heldout.metrics.across_splits import Pool
from heldout.metrics.bootstrap import LEVEL, Bootstrap, Interval
from heldout.metrics.intervals import within
from heldout.metrics.optimism import optimism
from heldout.metrics.scores import Score
from heldout.metrics.variation import HalfSamples, deviations
from heldout.splits.units import count

_DOUBT = 1.25
"""The 95% margin of a correction, as a multiple of its size."""
_SHUFFLES = 12
_REPLICATES = 255  # Not `evaluate.bootstrap`, which must change no score.


def with_tries(metrics: Metrics, labelled: LabelledSet, scored: Mapping[str, ToScore]) -> Metrics:
    """Add the count of tries, and correct the ensemble and its models for the choice among them."""
    if labelled.is_published:  # No row was there to tune on.
        return metrics.model_copy(update={"tries": 0})
    if not (tries := labelled.tries):
        return metrics
    metrics = metrics.model_copy(
        update={
            "tries": tries.recorded if tries.is_complete else None,
            "tries_recorded": tries.recorded,
            "tries_uncorrected": tries.uncorrected,
            "why_uncorrected": tries.why_uncorrected,
        }
    )
    if len(labelled.attempts) < 2:
        return metrics
    task, chosen = labelled.task, [its.name for its in tries.kept].index(tries.current)
    # With another seed, a try may have tested rows that this one doesn't.
    units, splits = labelled.dependence.codes, labelled.attempts[chosen].splits()
    units = np.append(units, count(units) + np.arange(labelled.unscored))
    correction = Correction.of(labelled.attempts, chosen, metrics.headline, units)

    @cache
    def optimism_of(name: str) -> Values:
        predictions, names = scored[name]
        own = [replace(its, predictions=new) for its, new in zip(splits, predictions, strict=True)]
        return correction.optimism_of(own, names)

    def corrected(score: Score, name: str = "ensemble") -> Score:
        return lowered(score, optimism_of(name), task)

    def of_all_folds(score: Score) -> Score:
        return lowered(score, correction.optimism_of([Pool.join(splits)], score.metrics), task)

    def new_site(pooled: Score, intervals: dict[str, Interval]) -> dict[str, Interval]:
        return corrected(pooled.model_copy(update={"intervals": intervals})).intervals

    models = {
        model: ModelScores.of(
            corrected(its.ensemble, f"models.{model}"),
            {seed: corrected(score, f"{seed}/{model}") for seed, score in its.members.items()},
            its.stopping,
        )
        for model, its in metrics.models.items()
        if model not in labelled.outside
    }
    sites = {
        column: its.model_copy(
            update={"pooled": corrected(its.pooled), "new_site": new_site(its.pooled, its.new_site)}
        )
        for column, its in metrics.sites.items()
    }
    metrics = metrics.model_copy(
        update={
            "ensemble": corrected(metrics.ensemble),
            "ensemble_uncorrected": metrics.ensemble,
            "equal_weight": corrected(metrics.equal_weight, "equal_weight"),
            "models": metrics.models | models,
            "calibration": metrics.calibration and of_all_folds(metrics.calibration),
            "new_site": new_site(metrics.ensemble, metrics.new_site),
            "sites": sites,
        }
    )
    comparisons = [_compared_again(its, metrics) for its in metrics.comparisons]
    added_value = [_compared_again(its, metrics) for its in metrics.added_value]
    return metrics.model_copy(
        update={
            "comparisons": with_p_values(comparisons, tested=True),
            "added_value": with_p_values(added_value, tested=False),
        }
    )


@dataclass(frozen=True)
class Correction:
    """The headline's optimism. Any other score moves as far as it follows the headline's luck."""

    halves: HalfSamples
    slopes: Floats
    """A score's optimism is the product of these with its deviations."""

    @classmethod
    def of(cls, tries: Sequence[Attempt], chosen: int, headline: Metric, units: Integers) -> Self:
        """Take the tries in the order in which they were made, and each row's unit."""
        halves = HalfSamples.of(Bootstrap(units, _REPLICATES))
        metric, sign, own = headline.name, headline.sign, tries[chosen]
        # Tries that differ only in their seed estimate one thing, so their mean stands for them.
        alike: dict[str, list[Attempt]] = {}
        for attempt in tries:
            alike.setdefault(attempt.procedure, []).append(attempt)

        def measured(versions: Iterable[Sequence[Pool]]) -> tuple[float, Floats]:
            """Return their mean score and its deviations, signed so that higher is better."""
            found = [
                (_mean_score(its, metric), _deviations(halves, its, [metric]).metrics[metric])
                for its in versions
            ]
            scores, spreads = zip(*found, strict=True)
            return sign * fmean(scores), sign * np.mean(spreads, axis=0)

        rivals = {}
        validation = {key: max(sign * it.validation for it in its) for key, its in alike.items()}
        for procedure, its in alike.items():
            # A better try that was given up was not given up for its score.
            if not validation[procedure] > validation[own.procedure]:
                found = measured(attempt.splits() for attempt in its)
                rivals[procedure] = *found, validation[procedure]
        rivals = {procedure: its for procedure, its in rivals.items() if math.isfinite(its[0])}

        score, luck = measured([splits := own.splits()])
        if own.procedure not in rivals or not luck.any():
            return cls(halves, np.zeros(len(luck)))
        chance, of_chance = measured(_shuffled(splits, seed) for seed in range(_SHUFFLES))
        above_chance = (score - chance) / (float(np.linalg.norm(luck - of_chance)) or math.inf)
        scores, spreads, validations = map(np.array, zip(*rivals.values(), strict=True))
        at = list(rivals).index(own.procedure)
        fair = scores[at] - optimism(scores, spreads, validations, at, above_chance)
        return cls(halves, (score - fair) * luck / (luck @ luck))

    def optimism_of(self, splits: Sequence[Pool], names: Collection[str]) -> Values:
        found = _deviations(self.halves, splits, names)
        return _mapped(found, lambda its: np.array([its @ self.slopes]))


def lowered(score: Score, by: Values, task: Task) -> Score:
    """Take the optimism out of a score, and out of those of its classes or targets."""
    metrics, intervals = dict(score.metrics), dict(score.intervals)
    for name, (shift,) in by.metrics.items():
        if (value := score.metrics.get(name)) is not None and name not in score.undefined:
            bounds = task.metric(name).bounds
            metrics[name] = float(np.clip(value - shift, *bounds))
            if name in intervals:
                intervals[name] = within(_moved(value, intervals[name], shift), bounds)
    parts = {
        kind: {name: lowered(part, Values(by.parts[name]), task) for name, part in its.items()}
        for kind, its in (("classes", score.classes), ("targets", score.targets))
        if its
    }
    return score.model_copy(update={"metrics": metrics, "intervals": intervals, **parts})


def _moved(value: float, interval: Interval, shift: float) -> Interval:
    """The correction is itself uncertain, which widens both margins."""
    below, above = (math.hypot(end - value, _DOUBT * shift) for end in interval)
    return value - shift - below, value - shift + above


def _compared_again(found: Comparison, scores: Metrics) -> Comparison:
    """Move a comparison with its two scores. Its p-value still agrees with its interval."""
    first, second = (scores.score_of(name).metrics[found.metric] for name in (found.a, found.b))
    if first is None or second is None or found.difference is None:
        return found
    difference = first - second
    if math.isclose(difference, found.difference, abs_tol=1e-9 * abs(first)):
        return found
    changes: dict[str, Any] = {"difference": difference, "p_unadjusted": None}
    if found.interval:
        low, high = _moved(found.difference, found.interval, found.difference - difference)
        margin = difference - low if difference > 0 else high - difference
        p_value = 2 * ndtr(ndtri((1 - LEVEL) / 2) * abs(difference) / margin)
        changes |= {"interval": (low, high), "p_unadjusted": float(p_value)}
    return found.model_copy(update=changes)


def _shuffled(splits: Sequence[Pool], seed: int) -> list[Pool]:
    order = np.random.default_rng(seed).permutation
    return [replace(its, predictions=its.predictions.take(order(len(its.rows)))) for its in splits]


def _mean_score(splits: Sequence[Pool], metric: str) -> float:
    """Weigh the splits by their rows, so that a tiny site counts for little."""
    values = np.array([split.score([metric]).metrics[metric] for split in splits], float)
    sizes = np.array([len(split.rows) for split in splits]) * np.isfinite(values)
    return float(np.nansum(values * sizes) / sizes.sum()) if sizes.any() else math.nan


def _deviations(halves: HalfSamples, splits: Sequence[Pool], names: Collection[str]) -> Values:
    """Return those of the mean over the splits. Joined, sites would hide the luck within each."""
    replicates = Values.join(
        [halves.measure(its.scorer(), its.rows, its.outcome.weights, names) for its in splits]
    )
    sizes = np.array([len(split.rows) for split in splits])

    def of_mean(values: Floats) -> Floats:
        each = [deviations(its, halves.units) for its in np.split(values, len(splits))]
        return np.average(each, axis=0, weights=sizes)

    return _mapped(replicates, of_mean)


def _mapped(values: Values, change: Callable[[Floats], Floats]) -> Values:
    def each(metrics: Mapping[str, Floats]) -> dict[str, Floats]:
        return {name: change(its) for name, its in metrics.items()}

    return Values(each(values.metrics), {part: each(its) for part, its in values.parts.items()})
