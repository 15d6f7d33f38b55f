"""How a set's scores get their intervals and tests: the one thing that the design decides.

One split's models are held fixed, and its rows are resampled. Several splits
give one interval for the model that is fitted to all rows.
Sites that are left out in turn are pooled by a meta-analysis. docs/intervals.md has all three.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from heldout.core.arrays import Floats, Mask
from heldout.core.predictions import Predictions
from heldout.core.task import Threshold
from heldout.evaluation.comparisons import compare, compare_across, compare_with_members
from heldout.evaluation.labelled import LabelledSet
from heldout.evaluation.results import Comparison
from heldout.evaluation.sites import PooledSites, SiteScore, compare_pooled, pools_of
from heldout.metrics.across_splits import Pool, ScoredAcross, score_across
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.scores import NO_INTERVAL, Score, Scored, score_all
from heldout.splits.units import codes_of

S = TypeVar("S", Scored, ScoredAcross, "ScoredSites")
ToScore = tuple[Sequence[Predictions], Sequence[str]]
"""Predictions in each split, and the names of the metrics to take of them."""


def method_for(labelled: LabelledSet, bootstrap: Bootstrap) -> "Method[Any]":
    if len(labelled.splits) == 1:
        return OneSplit(labelled, bootstrap)
    return (AcrossSites if labelled.variation == "sites" else AcrossSplits)(labelled, bootstrap)


@dataclass(frozen=True)
class Method(ABC, Generic[S]):
    """An `S` is a score, with whatever a paired comparison needs of it."""

    labelled: LabelledSet
    bootstrap: Bootstrap
    sources: ClassVar[dict[str, str]]
    """What varies, and where that shows."""

    @abstractmethod
    def score(self, predictions: Sequence[ToScore], thresholds: Sequence[Threshold]) -> list[S]:
        """Score each on the same resamples."""

    @abstractmethod
    def score_rows(self, rows: Mask, names: Sequence[str]) -> Score:
        """Score the ensemble on some rows, which may be too few to score in each split."""

    @abstractmethod
    def compare(self, scored: Mapping[str, S], a: str, b: str, metric: str) -> Comparison:
        """Return `a` minus `b`, with an unadjusted p-value."""

    def compare_rows(
        self, rows: Mask, name: str, rival: Sequence[Predictions], thresholds: Sequence[Threshold]
    ) -> Comparison:
        """Return the ensemble minus a rival on some rows, each scored as by `score_rows`."""
        return Comparison(a="ensemble", b=name, metric=self.labelled.metric, difference=None)

    def gains(self, scored: Mapping[str, S]) -> Iterator[Comparison]:
        """Follow the averaging step by step: over seeds, over models, and with the weights."""
        return iter(())

    def calibration(self) -> Score | None:
        """Return the ensemble's calibration, where its score doesn't show that well."""
        return None

    def left_out_sites(self, scored: S) -> PooledSites | None:
        """Return the meta-analysis behind a score, if it is one."""
        return None

    def pool(self, sites: Iterable[Mask], names: Sequence[str]) -> PooledSites:
        """Pool the ensemble's scores on the rows of each site."""
        return self._pooled(map(self._pools, sites), names)

    def _pools(self, rows: Mask) -> list[Pool]:
        ensembles = [split.ensemble for split in self.labelled.splits]
        return pools_of(self.labelled, ensembles, self.labelled.thresholds, rows)

    def _pooled(self, sites: Iterable[Sequence[Pool]], names: Sequence[str]) -> PooledSites:
        bootstrap = self.bootstrap
        scores = [SiteScore.of(repeats, names, bootstrap.units) for repeats in sites if repeats]
        return PooledSites.of(scores, self.labelled.task, has_intervals=bootstrap.resamples > 0)

    def _resampling(self, rows: Mask) -> Bootstrap:
        return Bootstrap(codes_of(self.bootstrap.units[rows]), self.bootstrap.resamples)


class OneSplit(Method[Scored]):
    sources: ClassVar = {
        "samples": "intervals: a bootstrap over the units, with the trained models held fixed",
        "seeds": "sd: the spread over a model's members",
        "splits": "summary.csv: the spread over repeats or folds",
    }

    def score(
        self, predictions: Sequence[ToScore], thresholds: Sequence[Threshold]
    ) -> list[Scored]:
        own = [(its, names) for (its,), names in predictions]
        return score_all(self.labelled.outcome, own, thresholds[0], self.bootstrap)

    def score_rows(self, rows: Mask, names: Sequence[str]) -> Score:
        (split,), outcome = self.labelled.splits, self.labelled.outcome[rows]
        ensemble = split.ensemble.take(rows), names
        return score_all(outcome, [ensemble], split.threshold, self._resampling(rows))[0].score

    def compare_rows(
        self, rows: Mask, name: str, rival: Sequence[Predictions], thresholds: Sequence[Threshold]
    ) -> Comparison:
        (split,), metric = self.labelled.splits, self.labelled.metric
        outcome, resampling = self.labelled.outcome[rows], self._resampling(rows)
        own, other = (
            score_all(outcome, [(its.take(rows), [metric])], threshold, resampling)[0]
            for its, threshold in ((split.ensemble, split.threshold), (rival[0], thresholds[0]))
        )
        return compare(("ensemble", own), (name, other), metric, outcome, resampling)

    def compare(self, scored: Mapping[str, Scored], a: str, b: str, metric: str) -> Comparison:
        outcome = self.labelled.outcome
        return compare((a, scored[a]), (b, scored[b]), metric, outcome, self.bootstrap)

    def gains(self, scored: Mapping[str, Scored]) -> Iterator[Comparison]:
        labelled, metric = self.labelled, self.labelled.metric

        def over_members(a: str, b: str, models: Sequence[str]) -> Comparison:
            members = [[scored[f"{s}/{model}"] for s in labelled.seeds[model]] for model in models]
            pair = (a, scored[a]), (b, members)
            return compare_with_members(*pair, metric, self.bootstrap)

        for model, seeds in labelled.seeds.items():
            if len(seeds) > 1:
                yield over_members(f"models.{model}", f"members.{model}", [model])
        ensemble, equal = (scored[name].predictions for name in ("ensemble", "equal_weight"))
        inside = [model for model in labelled.seeds if model not in labelled.outside]
        if len(inside) > 1:
            yield over_members("equal_weight", "members", inside)
            if labelled.best_model:
                yield self.compare(scored, "equal_weight", f"models.{labelled.best_model}", metric)
        elif np.array_equal(ensemble.values, equal.values):
            return  # One model, and no calibration.
        yield self.compare(scored, "ensemble", "equal_weight", metric)


class AcrossSplits(Method[ScoredAcross]):
    sources: ClassVar = {
        "samples": "intervals: for the model that the same procedure fits to all rows",
        "seeds": "sd: the spread of a model's members' mean scores",
    }

    def score(
        self, predictions: Sequence[ToScore], thresholds: Sequence[Threshold]
    ) -> list[ScoredAcross]:
        outcome, design = self.labelled.outcome, self.labelled.design
        return score_across(outcome, predictions, thresholds, design, self.bootstrap)

    def score_rows(self, rows: Mask, names: Sequence[str]) -> Score:
        ensembles = [split.ensemble for split in self.labelled.splits]
        return self._together(rows, (ensembles, names), self.labelled.thresholds).score

    def compare_rows(
        self, rows: Mask, name: str, rival: Sequence[Predictions], thresholds: Sequence[Threshold]
    ) -> Comparison:
        ensembles, metric = [split.ensemble for split in self.labelled.splits], self.labelled.metric
        own = self._together(rows, (ensembles, [metric]), self.labelled.thresholds)
        other = self._together(rows, (rival, [metric]), thresholds)
        return compare_across(("ensemble", own), (name, other), metric)

    def _together(
        self, rows: Mask, to_score: ToScore, thresholds: Sequence[Threshold]
    ) -> ScoredAcross:
        labelled, places, (by_split, names) = self.labelled, rows.cumsum() - 1, to_score
        pairs = zip(labelled.splits, by_split, strict=True)
        predictions = [its.take(rows[split.rows]) for split, its in pairs]
        kept = [places[split.rows[rows[split.rows]]] for split in labelled.splits]
        (scored,) = score_across(
            labelled.outcome[rows],
            [(predictions, names)],
            thresholds,
            replace(labelled.design, rows=kept),
            self._resampling(rows),
            pooled=True,
        )
        return scored

    def compare(
        self, scored: Mapping[str, ScoredAcross], a: str, b: str, metric: str
    ) -> Comparison:
        return compare_across((a, scored[a]), (b, scored[b]), metric)

    def calibration(self) -> Score | None:
        """One fold is too small to show it."""
        names = [metric.name for metric in self.labelled.task.metrics if metric.needs_many_rows]
        return self.score_rows(np.ones(len(self.labelled.ids), bool), names) if names else None


@dataclass(frozen=True)
class ScoredSites:
    pooled: PooledSites
    values: Floats
    """The predictions of all splits."""

    @property
    def score(self) -> Score:
        return self.pooled.score


class AcrossSites(Method[ScoredSites]):
    sources: ClassVar = {
        "samples": "intervals: a random-effects meta-analysis of the left-out sites",
        "seeds": "sd: the spread of a model's members' pooled scores",
    }

    def score(
        self, predictions: Sequence[ToScore], thresholds: Sequence[Threshold]
    ) -> list[ScoredSites]:
        labelled, found = self.labelled, []
        known: dict[object, PooledSites] = {}  # A study's only model is its ensemble too.
        for by_split, names in predictions:
            joined = Predictions.join(by_split)
            key = joined.digest(), tuple(names)
            if key not in known:
                given = zip(labelled.splits, by_split, thresholds, strict=True)
                sites = ([Pool(s.rows, labelled.outcome[s.rows], its, at)] for s, its, at in given)
                known[key] = self._pooled(sites, names)
            found.append(ScoredSites(known[key], joined.values))
        return found

    def score_rows(self, rows: Mask, names: Sequence[str]) -> Score:
        """Rows of one site get the interval that its own split gives them."""
        sites = [
            Pool(split.rows[kept], self.labelled.outcome[split.rows[kept]], its, split.threshold)
            for split in self.labelled.splits
            if (kept := rows[split.rows]).any() and (its := split.ensemble.take(kept))
        ]
        if len(sites) > 1:
            return self._pooled(([site] for site in sites), names).score
        (site,), resampling = sites, self._resampling(rows)
        ensemble = site.predictions, names
        return score_all(site.outcome, [ensemble], site.threshold, resampling)[0].score

    def compare(self, scored: Mapping[str, ScoredSites], a: str, b: str, metric: str) -> Comparison:
        first, second = scored[a], scored[b]
        are_same = np.allclose(first.values, second.values, rtol=1e-10, atol=0)
        its = self.labelled.task.metric(metric)
        return compare_pooled((a, first.pooled), (b, second.pooled), its, are_same=are_same)

    def calibration(self) -> Score | None:
        """Noise adds to a calibration error, so no weighting of small sites could undo it."""
        names = [name for name in self.labelled.task.metric_names if name in NO_INTERVAL]
        (together,) = self._pools(np.ones(len(self.labelled.ids), bool))
        return together.score(names) if names else None

    def left_out_sites(self, scored: ScoredSites) -> PooledSites:
        return scored.pooled
