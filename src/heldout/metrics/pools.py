"""The scored rows of one split, or of several together, each with its own split's threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from heldout.arrays import Floats, Integers
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.score import Score
from heldout.metrics.scorers import scorer_for
from heldout.metrics.scores import score_all
from heldout.metrics.values import Scorer
from heldout.predictions.values import Predictions
from heldout.tasks.task import Threshold, threshold_of


@dataclass(frozen=True)
class Pool:
    rows: Integers
    labels: Floats
    predictions: Predictions
    threshold: Threshold | Floats

    @classmethod
    def join(cls, pools: Sequence[Self]) -> Self:
        has_threshold = pools[0].threshold is not None
        return cls(
            np.concatenate([pool.rows for pool in pools]),
            np.concatenate([pool.labels for pool in pools]),
            Predictions.join([pool.predictions for pool in pools]),
            np.concatenate([pool._thresholds() for pool in pools]) if has_threshold else None,
        )

    def scorer(self) -> Scorer:
        return scorer_for(self.labels, self.predictions, self.threshold)

    def score(self, names: Sequence[str]) -> Score:
        """Return the metrics without intervals."""
        none = Bootstrap(np.arange(len(self.rows)), 0)
        return score_all(self.labels, [(self.predictions, names)], self.threshold, none)[0].score

    def _thresholds(self) -> Floats:
        threshold = self.threshold
        if isinstance(threshold, dict):
            by_target = [threshold_of(threshold, name) for name in self.predictions.task.targets]
            threshold = np.array(by_target, float)
        return np.broadcast_to(np.asarray(threshold, float), self.labels.shape)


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
