"""Correcting a cross-validated score for the other tries that were made on the same rows."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy.special import ndtr, ndtri

from heldout.core.arrays import Floats, Integers
from heldout.core.ids import SAMPLE_ID
from heldout.core.outcome import Outcome
from heldout.core.predictions import Identified, Predictions
from heldout.core.samples import Samples
from heldout.core.scoring import Values
from heldout.core.task import Task, mode_of
from heldout.evaluation.results import Comparison
from heldout.metrics.across_splits import Pool
from heldout.metrics.bootstrap import LEVEL, Bootstrap, Interval
from heldout.metrics.intervals import within
from heldout.metrics.optimism import optimism
from heldout.metrics.scores import Score
from heldout.metrics.variation import HalfSamples, deviations
from heldout.storage.parquet import read_header, read_table, write_table

_REPLICATES = 255  # Not `evaluate.bootstrap`, which must change no score.


@dataclass(frozen=True)
class Attempt:
    """One try, as the correction needs it."""

    splits: Sequence[Pool]
    """The ensemble's predictions for each split's test rows."""
    validation: float
    procedure: str
    """The same for tries that differ only in `split.seed`."""


def save_splits(path: Path, ids: pa.ChunkedArray, splits: Sequence[Pool], **header: Any) -> None:
    together = Pool.join(splits)
    numbers = np.repeat(np.arange(len(splits)), [len(split.rows) for split in splits])
    table = together.predictions.to_table(ids.take(together.rows)).append_column("split", [numbers])
    header |= together.predictions.task.header()
    write_table(path, table, header | {"thresholds": [split.threshold for split in splits]})


def load_splits(path: Path, samples: Samples) -> list[Pool]:
    table, outcome = read_table(path), samples.outcome
    predictions = Identified.from_table(table, samples.schema.task, str(path)).predictions
    rows = np.asarray(pa.compute.index_in(table[SAMPLE_ID], samples.ids), np.intp)
    thresholds = read_header(path)["thresholds"]
    masks = np.asarray(table["split"]) == np.arange(len(thresholds))[:, None]
    return [
        Pool(rows[its], outcome[rows[its]], predictions.take(its), threshold)
        for its, threshold in zip(masks, thresholds, strict=True)
    ]


@dataclass(frozen=True)
class Correction:
    """The headline's optimism. Any other score moves as far as it follows the headline's luck."""

    halves: HalfSamples
    slopes: Floats
    """A score's optimism is the product of these with its deviations."""

    @classmethod
    def of(cls, tries: Sequence[Attempt], chosen: int, metric: str, units: Integers) -> Self:
        """Take the tries in the order in which they were made, and each row's unit."""
        halves = HalfSamples.of(Bootstrap(units, _REPLICATES))
        sign, own = 1 if mode_of(metric) == "max" else -1, tries[chosen]
        # Tries that differ only in their seed estimate one thing, so their mean stands for them.
        alike: dict[str, list[Attempt]] = {}
        for attempt in tries:
            alike.setdefault(attempt.procedure, []).append(attempt)

        found = {}
        for procedure, its in alike.items():
            validation = max(sign * attempt.validation for attempt in its)
            # A better try that was given up was not given up for its score.
            if procedure == own.procedure or validation <= sign * own.validation:
                score = sign * fmean(_mean_score(attempt.splits, metric) for attempt in its)
                spread = [_deviations(halves, it.splits, [metric]).metrics[metric] for it in its]
                if math.isfinite(score):
                    found[procedure] = score, sign * np.mean(spread, axis=0), validation

        luck = _deviations(halves, own.splits, [metric]).metrics[metric]
        if own.procedure not in found or not luck.any():
            return cls(halves, np.zeros(len(luck)))
        scores, spreads, validations = map(np.array, zip(*found.values(), strict=True))
        at = list(found).index(own.procedure)
        fair = sign * (scores[at] - optimism(scores, spreads, validations, at))
        return cls(halves, (_mean_score(own.splits, metric) - fair) * luck / (luck @ luck))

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
                intervals[name] = within(moved(value, intervals[name], shift), bounds)
    parts = {
        kind: {name: lowered(part, Values(by.parts[name]), task) for name, part in its.items()}
        for kind, its in (("classes", score.classes), ("targets", score.targets))
        if its
    }
    return score.model_copy(update={"metrics": metrics, "intervals": intervals, **parts})


def moved(value: float, interval: Interval, shift: float) -> Interval:
    """The correction is itself uncertain, by about its own size, so that widens both margins."""
    below, above = (math.hypot(end - value, shift) for end in interval)
    return value - shift - below, value - shift + above


def compared_again(found: Comparison, scores: Mapping[str, Score]) -> Comparison:
    """Make a comparison that of the corrected scores. Its p-value still agrees with its interval."""
    first, second = (scores[name].metrics[found.metric] for name in (found.a, found.b))
    if first is None or second is None or found.difference is None:
        return found
    difference = first - second
    if math.isclose(difference, found.difference, abs_tol=1e-9 * abs(first)):
        return found
    changes: dict[str, Any] = {"difference": difference, "p_unadjusted": None}
    if found.interval:
        low, high = moved(found.difference, found.interval, found.difference - difference)
        margin = difference - low if difference > 0 else high - difference
        p_value = 2 * ndtr(ndtri((1 - LEVEL) / 2) * abs(difference) / margin)
        changes |= {"interval": (low, high), "p_unadjusted": float(p_value)}
    return found.model_copy(update=changes)


def _mean_score(splits: Sequence[Pool], metric: str) -> float:
    """Weigh the splits by their rows, so that a tiny site counts for little."""
    values = np.array([split.score([metric]).metrics[metric] for split in splits], float)
    sizes = np.array([len(split.rows) for split in splits]) * np.isfinite(values)
    return float(np.nansum(values * sizes) / sizes.sum()) if sizes.any() else math.nan


def _deviations(halves: HalfSamples, splits: Sequence[Pool], names: Collection[str]) -> Values:
    together = Pool.join(splits)
    replicates = halves.measure(together.scorer(), together.rows, names)
    return _mapped(replicates, lambda its: deviations(its, halves.units))


def _mapped(values: Values, change: Any) -> Values:
    def each(metrics: Mapping[str, Floats]) -> dict[str, Floats]:
        return {name: change(its) for name, its in metrics.items()}

    return Values(each(values.metrics), {part: each(its) for part, its in values.parts.items()})
