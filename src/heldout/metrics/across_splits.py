"""One score over several splits, with one interval for the model that is refitted on all rows."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from heldout.arrays import Floats, Integers
from heldout.metrics.bootstrap import Bootstrap, Interval
from heldout.metrics.estimate import Estimate, Variation
from heldout.metrics.half_samples import HalfSamples, deviations
from heldout.metrics.mean_score import mean_score
from heldout.metrics.pools import Pool, ranked_alike
from heldout.metrics.score import Score
from heldout.metrics.values import Values
from heldout.predictions.values import Predictions
from heldout.tasks.task import Task, Threshold

_NO_INTERVAL = {"ece"}
# A mean over pairs of rows is unbiased in a fold of any size, and pooling would bias it.
_NEVER_POOLED = {"roc_auc"}


@dataclass(frozen=True)
class Design:
    kind: Literal["shuffled", "periods", "sites"]
    rows: Sequence[Integers]
    """Each split's scored rows, as positions in the labels."""
    rounds: Sequence[Sequence[int]]
    """The splits, grouped so that no row is scored twice in a round."""
    scored_to_fitted: float
    """Scored rows over the rows that made the model: 0.25 for 5 folds."""


@dataclass(frozen=True)
class ScoredAcross:
    score: Score
    digest: bytes
    """Equal for equal predictions."""
    new_site: dict[str, Interval] = field(default_factory=dict)
    """Of sites: where the score at one more would fall."""
    estimates: Mapping[str, Estimate] = field(default_factory=dict)
    """What each interval was made from, for paired comparisons."""


def score_across(
    labels: Floats,
    predictors: Sequence[tuple[Sequence[Predictions], Sequence[str]]],
    thresholds: Sequence[Threshold],
    design: Design,
    bootstrap: Bootstrap,
    *,
    pooled: bool = False,
) -> list[ScoredAcross]:
    """Score each of (predictions in each split, metric names). Equal ones are measured once.

    A score is the mean over the splits or, if `pooled`, over the rounds.
    """
    has_intervals = bootstrap.resamples and len(np.unique(bootstrap.units)) > 1
    halves = HalfSamples.of(bootstrap) if has_intervals else None
    keys = [(_digest(predictions), tuple(names)) for predictions, names in predictors]
    scored = {}
    for key, (predictions, names) in zip(keys, predictors, strict=True):
        if key in scored:
            continue
        splits = {
            at: Pool(rows, labels[rows], its, threshold)
            for at, (rows, its, threshold) in enumerate(
                zip(design.rows, predictions, thresholds, strict=True)
            )
            if len(rows) or not pooled
        }
        ranked = dict(zip(splits, ranked_alike(list(splits.values())), strict=True))
        rounds = [[ranked[at] for at in its if at in splits] for its in design.rounds]
        rounds = [its for its in rounds if its]
        pools = [Pool.join(its) for its in rounds] if pooled else list(splits.values())
        scores = [pool.score(names) for pool in pools]
        score = _with_samples(mean_score(scores, where_defined=pooled), labels)
        if halves is None:
            scored[key] = ScoredAcross(score, key[0])
            continue

        names = [name for name in names if name not in _NO_INTERVAL]
        differ = design.kind != "shuffled" and len(splits) > 1
        left_out: list[Score] = []
        if pooled and differ:
            everything = list(ranked.values())
            others = (everything[:at] + everything[at + 1 :] for at in range(len(everything)))
            left_out = [Pool.join(its).score(names) for its in others]
        together = scores
        if not pooled and not differ:
            pools = [Pool.join(its) for its in rounds]
            together = [pool.score(names) for pool in pools]
        measured = _Measured(
            mean=score,
            scores=scores,
            together=score if together is scores else mean_score(together, where_defined=True),
            left_out=left_out,
            replicates=[halves.measure(pool.scorer(), pool.rows, names) for pool in pools],
            units=halves.units_among(np.arange(len(labels))),
            units_per_score=len(np.unique(bootstrap.units)) / sum(len(p.rows) for p in pools),
            differ=differ,
        )
        task = predictions[0].task
        estimates = measured.estimates(task, names)
        has_new_site = differ and design.kind == "sites" and not pooled
        new_site = {name: e.prediction_interval() for name, e in estimates.items() if has_new_site}
        scored[key] = ScoredAcross(
            measured.with_intervals(task, names), key[0], new_site, estimates
        )
    return [scored[key] for key in keys]


@dataclass(frozen=True)
class _Measured:
    mean: Score
    scores: Sequence[Score]
    together: Score
    left_out: Sequence[Score]
    replicates: Sequence[Values]
    units: int
    units_per_score: float
    differ: bool

    def of_part(self, name: str) -> "_Measured":
        def its(score: Score) -> Score:
            return (score.classes or score.targets or {})[name]

        samples = its(self.mean).samples
        return _Measured(
            mean=its(self.mean),
            scores=[its(score) for score in self.scores],
            together=its(self.together),
            left_out=[its(score) for score in self.left_out],
            replicates=[Values(values.parts[name]) for values in self.replicates],
            units=self.units if samples is None else min(self.units, samples),
            units_per_score=self.units_per_score,
            differ=self.differ,
        )

    def with_intervals(self, task: Task, names: Sequence[str]) -> Score:
        estimates = self.estimates(task, names)
        changes: dict[str, Any] = {"intervals": {n: e.interval() for n, e in estimates.items()}}
        for kind, parts in (("classes", self.mean.classes), ("targets", self.mean.targets)):
            if parts:
                changes[kind] = {n: self.of_part(n).with_intervals(task, names) for n in parts}
        return self.mean.model_copy(update=changes)

    def estimates(self, task: Task, names: Sequence[str]) -> dict[str, Estimate]:
        estimates = {}
        for name in names:
            value, pooled = self.mean.metrics.get(name), self.together.metrics.get(name)
            if value is None or self.units < 2 or all(name in s.undefined for s in self.scores):
                continue
            replicates = [values.metrics[name] for values in self.replicates]
            defined = sum(bool(np.isfinite(its).any()) for its in replicates)
            if not defined:
                continue
            rows = np.array([deviations(its, self.units) for its in replicates])
            variation = Variation(
                rows * len(rows) / defined, self._of_splits(name), self.units, self.differ
            )
            estimates[name] = Estimate(
                value=value,
                pooled=value if pooled is None or name in _NEVER_POOLED else pooled,
                variation=variation,
                limits=task.range_of(name),
                trials=max(1.0, _trials(name, self.mean) * self.units_per_score),
            )
        return estimates

    def _of_splits(self, name: str) -> Floats:
        values = np.array([s.metrics[name] for s in self.left_out or self.scores], float)
        count, known = len(values), np.isfinite(values)
        if known.sum() < 2:
            return np.zeros(count)
        scale = (count - 1) / count if self.left_out else 1 / (count * (count - 1))
        return np.asarray(np.where(known, values - values[known].mean(), 0) * np.sqrt(scale))


def _trials(name: str, score: Score) -> float:
    """Return the denominator of a proportion. Any other metric rests on the rarest class."""
    if score.targets:
        return max(_trials(name, its) for its in score.targets.values())
    if not (counts := score.confusion):
        return score.samples or 0
    matrix = np.array(
        counts.get("matrix") or [[counts["tn"], counts["fp"]], [counts["fn"], counts["tp"]]]
    )
    actual, decided = matrix.sum(axis=1), matrix.sum(axis=0)
    of_one_class = {
        "recall": actual[1],
        "specificity": actual[0],
        "precision": decided[1],
        "npv": decided[0],
    }
    if name in of_one_class and "matrix" not in counts:
        return float(of_one_class[name])
    return float(actual.sum() if name in ("accuracy", "brier_score") else actual[actual > 0].min())


def _with_samples(score: Score, labels: Floats) -> Score:
    if not score.targets:
        return score
    labelled = (~np.isnan(labels)).sum(axis=0).tolist()
    targets = {
        name: its.model_copy(update={"samples": samples})
        for (name, its), samples in zip(score.targets.items(), labelled, strict=True)
    }
    return score.model_copy(update={"targets": targets})


def _digest(predictions: Sequence[Predictions]) -> bytes:
    digest = hashlib.sha256()
    for its in predictions:
        digest.update(its.values.tobytes() + its.scores.tobytes())
    return digest.digest()
