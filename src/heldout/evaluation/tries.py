"""Correcting a cross-validated score for the other tries that were made on the same rows."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import ndtr, ndtri

from heldout.core.arrays import Floats, Integers
from heldout.core.ids import SAMPLE_ID
from heldout.core.predictions import Identified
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
from heldout.storage.records import Record, Stored

_SHUFFLES = 12
_REPLICATES = 255  # Not `evaluate.bootstrap`, which must change no score.


class Kept(Record):
    """A try whose predictions are for these same rows."""

    file: str
    sha256: str
    procedure: str
    validation: dict[str, float | None]


class TriesSoFar(Stored):
    """tries.json: the tries at this outcome, as they bear on the test score of the current one."""

    recorded: int
    is_complete: bool
    """False if the study had results before its first try was recorded."""
    uncorrected: int
    """Those that may have tuned on the test rows, and can't be allowed for."""
    current: str
    kept: list[Kept]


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
    rows = np.asarray(pc.index_in(table[SAMPLE_ID], samples.ids), np.intp)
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

        def measured(versions: Sequence[Sequence[Pool]]) -> tuple[float, Floats]:
            """Return their mean score and its deviations, signed so that higher is better."""
            spreads = [_deviations(halves, its, [metric]).metrics[metric] for its in versions]
            score = fmean(_mean_score(its, metric) for its in versions)
            return sign * score, sign * np.mean(spreads, axis=0)

        rivals = {}
        for procedure, its in alike.items():
            validation = max(sign * attempt.validation for attempt in its)
            # A better try that was given up was not given up for its score.
            if procedure == own.procedure or validation <= sign * own.validation:
                rivals[procedure] = *measured([attempt.splits for attempt in its]), validation
        rivals = {procedure: its for procedure, its in rivals.items() if math.isfinite(its[0])}

        score, luck = measured([own.splits])
        if own.procedure not in rivals or not luck.any():
            return cls(halves, np.zeros(len(luck)))
        chance, of_chance = measured([_shuffled(own.splits, seed) for seed in range(_SHUFFLES)])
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


def _shuffled(splits: Sequence[Pool], seed: int) -> list[Pool]:
    order = np.random.default_rng(seed).permutation
    return [replace(its, predictions=its.predictions.take(order(len(its.rows)))) for its in splits]


def _mean_score(splits: Sequence[Pool], metric: str) -> float:
    """Weigh the splits by their rows, so that a tiny site counts for little."""
    values = np.array([split.score([metric]).metrics[metric] for split in splits], float)
    sizes = np.array([len(split.rows) for split in splits]) * np.isfinite(values)
    return float(np.nansum(values * sizes) / sizes.sum()) if sizes.any() else math.nan


def _deviations(halves: HalfSamples, splits: Sequence[Pool], names: Collection[str]) -> Values:
    together = Pool.join(splits)
    replicates = halves.measure(together.scorer(), together.rows, names)
    return _mapped(replicates, lambda its: deviations(its, halves.units))


def _mapped(values: Values, change: Callable[[Floats], Floats]) -> Values:
    def each(metrics: Mapping[str, Floats]) -> dict[str, Floats]:
        return {name: change(its) for name, its in metrics.items()}

    return Values(each(values.metrics), {part: each(its) for part, its in values.parts.items()})
