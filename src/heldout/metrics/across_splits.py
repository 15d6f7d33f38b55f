"""One score over several splits, with one interval for the model that is refitted on all rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from heldout.core.arrays import Floats, Integers
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.scoring import Scorer
from heldout.core.task import Threshold, threshold_of
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.estimates import Estimate, Replicated
from heldout.metrics.intervals import basis_of
from heldout.metrics.scores import NO_INTERVAL, Score, mean_score, score_all
from heldout.metrics.targets import scorer_for
from heldout.metrics.variation import HalfSamples


@dataclass(frozen=True)
class Pool:
    rows: Integers
    outcome: Outcome
    predictions: Predictions
    threshold: Threshold | Floats

    @classmethod
    def join(cls, pools: Sequence[Self]) -> Self:
        has_threshold = pools[0].threshold is not None
        return cls(
            np.concatenate([pool.rows for pool in pools]),
            Outcome.join([pool.outcome for pool in pools]),
            Predictions.join([pool.predictions for pool in pools]),
            np.concatenate([pool._thresholds() for pool in pools]) if has_threshold else None,
        )

    def scorer(self) -> Scorer:
        return scorer_for(self.outcome, self.predictions, self.threshold)

    def score(self, names: Sequence[str]) -> Score:
        """Return the metrics without intervals."""
        none = Bootstrap(np.arange(len(self.rows)), 0)
        return score_all(self.outcome, [(self.predictions, names)], self.threshold, none)[0].score

    def _thresholds(self) -> Floats:
        threshold = self.threshold
        if isinstance(threshold, dict):
            by_target = [threshold_of(threshold, name) for name in self.predictions.task.targets]
            threshold = np.array(by_target, float)
        return np.broadcast_to(np.asarray(threshold, float), self.outcome.values.shape)


def ranked_alike(splits: Sequence[Pool]) -> list[Pool]:
    """Give one rank to all the rows of an output that is constant within each split.

    The baseline's constant falls as a fold's own labels rise. Pooled as it is, it would rank the
    rows worse than chance, though it ranks no row of any split above another.
    """
    predictions = [split.predictions for split in splits]
    is_constant = np.all([(its.scores == its.scores[0]).all(axis=0) for its in predictions], axis=0)
    if not is_constant.any() or all(len(its) == 1 for its in predictions):
        return list(splits)
    scores = [its.as_scores() for its in predictions]
    shared = np.concatenate(scores).mean(axis=0)
    return [
        replace(split, predictions=replace(its, own_scores=np.where(is_constant, shared, own)))
        for split, its, own in zip(splits, predictions, scores, strict=True)
    ]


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
    predictions: Sequence[Predictions]
    estimates: Mapping[str, Estimate] = field(default_factory=dict)
    """What each interval was made from, for paired comparisons."""


def score_across(
    outcome: Outcome,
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
    keys = [(Predictions.join(its).digest(), tuple(names)) for its, names in predictors]
    scored = {}
    for key, (predictions, names) in dict(zip(keys, predictors, strict=True)).items():
        given = zip(design.rows, predictions, thresholds, strict=True)
        splits = {
            at: Pool(rows, outcome[rows], its, threshold)
            for at, (rows, its, threshold) in enumerate(given)
            if len(rows) or not pooled
        }
        alike = dict(zip(splits, ranked_alike(list(splits.values())), strict=True))
        rounds = [[alike[at] for at in its if at in alike] for its in design.rounds]
        rounds = [its for its in rounds if its]
        averaged = map(Pool.join, rounds) if pooled else splits.values()
        scores = [pool.score(names) for pool in averaged]
        mean = _with_samples(mean_score(scores, where_defined=pooled), outcome)
        scored[key] = ScoredAcross(mean, predictions)
        if bootstrap.resamples:
            found = _replicated(rounds, mean, scores, design, bootstrap, pooled=pooled)
            scored[key] = ScoredAcross(found.score(), predictions, found.estimates())
    return [scored[key] for key in keys]


def _replicated(
    rounds: Sequence[Sequence[Pool]],
    mean: Score,
    scores: Sequence[Score],
    design: Design,
    bootstrap: Bootstrap,
    *,
    pooled: bool,
) -> Replicated:
    """Reweight the rows. A small fold can't be reweighted alone, so a round's folds are joined."""
    names = [name for name in mean.metrics if name not in NO_INTERVAL]
    splits = [split for its in rounds for split in its]
    splits_differ = design.kind != "shuffled" and len(splits) > 1
    pools = splits if splits_differ and not pooled else list(map(Pool.join, rounds))
    together, left_out = mean, []
    if not pooled and not splits_differ and len(splits) > len(rounds):
        together = mean_score([pool.score(names) for pool in pools], where_defined=True)
    if pooled and splits_differ:
        others = (splits[:at] + splits[at + 1 :] for at in range(len(splits)))
        left_out = [Pool.join(its).score(names) for its in others]

    halves, replicates, bases = HalfSamples.of(bootstrap), [], []
    for pool in pools:
        # A total over a round's folds must vary as the mean of their totals does.
        scorer = pool.scorer().scaled(1 if pooled else len(pools) / len(splits))
        units = np.unique(bootstrap.units[pool.rows], return_inverse=True)[1]
        if splits_differ and not units.any():
            units = np.arange(len(units))  # What a site's rows share shows between the sites.
        replicates.append(halves.measure(scorer, pool.rows, pool.outcome.weights, names))
        bases.append(basis_of(scorer, units))
    return Replicated(
        task=splits[0].predictions.task,
        mean=mean,
        scores=scores,
        pooled=together,
        left_out=left_out,
        replicates=replicates,
        bases=bases,
        units=halves.units,
        splits_differ=splits_differ,
        round_share=sum(len(pool.rows) for pool in pools) / (len(pools) * len(bootstrap.units)),
        scored_to_fitted=design.scored_to_fitted,
    )


def _with_samples(score: Score, outcome: Outcome) -> Score:
    if not score.targets:
        return score
    labelled = (~np.isnan(outcome.values)).sum(axis=0).tolist()
    targets = {
        name: its.model_copy(update={"samples": samples})
        for (name, its), samples in zip(score.targets.items(), labelled, strict=True)
    }
    return score.model_copy(update={"targets": targets})
