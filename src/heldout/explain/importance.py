"""Permutation importance: how much worse a model scores with one column permuted."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from heldout.config.stages import Ranking
from heldout.core.arrays import Floats, Mask
from heldout.core.predictions import Predictions
from heldout.core.samples import with_computed
from heldout.core.task import Threshold
from heldout.ensemble.members import load_by_split, model_ensembles
from heldout.ensemble.predictor import Member
from heldout.ensemble.selection import Choices
from heldout.explain.copies import Alteration, copies_in, ensembles_of
from heldout.explain.explanation import ENSEMBLE, Explanation, Importance
from heldout.explain.rows import HeldOutRows
from heldout.metrics.across_splits import Pool
from heldout.metrics.bootstrap import FEW_UNITS, LEVEL, Bootstrap
from heldout.metrics.scores import NO_INTERVAL
from heldout.metrics.targets import metric_value
from heldout.metrics.variation import HalfSamples, Variation, deviations
from heldout.phrases import listed
from heldout.storage.files import NamedFiles

_REPLICATES = 127
_NAMESAKE = "ensemble (model)"  # No model's name has a space.


def permuted_columns(rows: HeldOutRows, part: int) -> list[Alteration]:
    """Return each column in each of the part's permutations."""
    table, orders, schema = rows.table_of(part), rows.orders_of(part), rows.samples.schema
    return [
        Alteration(
            column, {name: table[name].take(order) for name in with_computed(column, schema)}
        )
        for column in rows.columns
        for order in orders
    ]


@dataclass(frozen=True)
class PermutationScorer:
    rows: HeldOutRows
    metric: str
    thresholds: Sequence[Threshold]
    """Of each part."""
    has_intervals: bool = True

    def importances(self, model: str, predictions: Sequence[Predictions]) -> list[Importance]:
        """Take each part's predictions for its `permuted_columns`. The largest comes first."""
        if not self.rows.columns:
            return []
        pools = list(self._pools(predictions))
        scores = np.array([[self._score(pool) for pool in its] for its in pools], float)
        by_part = self._worsening(scores)
        by_part = by_part[np.isfinite(by_part).all(axis=1)]
        if not len(by_part):
            return [Importance(model=model, column=c, importance=None) for c in self.rows.columns]

        margins = np.full(len(self.rows.columns), np.nan)
        if self.has_intervals and self.metric not in NO_INTERVAL and self._halves.units > 1:
            margins = self._margins(pools, by_part)
            # Scores that happen to agree show too few rows. Only equal predictions are sure.
            margins = np.where(self._are_unchanged(pools), 0, np.where(margins, margins, np.nan))
        found = []
        for column, mean, margin in zip(self.rows.columns, by_part.mean(0), margins, strict=True):
            ends = {"low": mean - margin, "high": mean + margin} if np.isfinite(margin) else {}
            found.append(Importance(model=model, column=column, importance=mean, **ends))
        return sorted(found, key=lambda its: -(its.importance or 0))

    def undefined_parts(self, predictions: Sequence[Predictions]) -> int:
        """Count the parts that have no score, such as those with one class."""
        return sum(self._score(copies[0]) is None for copies in self._pools(predictions))

    def _pools(self, predictions: Sequence[Predictions]) -> Iterator[list[Pool]]:
        """Yield each part's copies, the unchanged one first."""
        outcome, task = self.rows.samples.outcome, self.rows.samples.schema.task
        for rows, its, cut in zip(self.rows.design.rows, predictions, self.thresholds, strict=True):
            its_outcome, copies = outcome[rows], copies_in(replace(its, task=task), len(rows))
            yield [Pool(rows, its_outcome, copy, cut) for copy in copies]

    def _score(self, pool: Pool) -> float | None:
        assert not isinstance(pool.threshold, np.ndarray)
        return metric_value(self.metric, pool.outcome, pool.predictions, pool.threshold)

    def _worsening(self, scores: Floats) -> Floats:
        """From scores of shape (parts, copies) to the mean loss, of shape (parts, columns)."""
        rise = (scores[:, 1:] - scores[:, :1]).reshape(len(scores), len(self.rows.columns), -1)
        is_loss = self.rows.samples.schema.task.metric(self.metric).lower_is_better
        return np.asarray((rise if is_loss else 0 - rise).mean(axis=2))

    def _are_unchanged(self, pools: Sequence[Sequence[Pool]]) -> Mask:
        is_same = [
            [np.array_equal(pool.predictions.scores, first.predictions.scores) for pool in others]
            for first, *others in pools
        ]
        return np.asarray(
            np.reshape(is_same, (len(pools), len(self.rows.columns), -1)).all(axis=(0, 2))
        )

    def _margins(self, pools: Sequence[Sequence[Pool]], by_part: Floats) -> Floats:
        """Return half of each column's interval. Several parts widen it as they do a score's."""
        design, units, parts = self.rows.design, self._halves.units, len(by_part)
        parts_differ = design.kind != "shuffled" and parts > 1
        # A small fold can't be reweighted alone, so a round's folds are joined.
        joined = [[part] for part in range(len(pools))] if parts_differ else design.rounds
        replicates = np.array([self._replicates(pools, its) for its in joined])
        defined = np.isfinite(replicates).any(axis=(1, 2))
        between = (by_part - by_part.mean(axis=0)) / np.sqrt(max(parts * (parts - 1), 1))
        share = sum(map(len, design.rows)) / (len(joined) * len(self.rows.samples))

        margins = np.full(len(self.rows.columns), np.nan)
        for column in range(len(margins) if defined.any() else 0):
            of_rows = np.array([deviations(its, units) for its in replicates[defined, column]])
            if len(pools) == 1:
                margins[column] = stdtrit(units - 1, (1 + LEVEL) / 2) * np.linalg.norm(of_rows)
            else:
                variation = Variation(
                    of_rows, between[:, column], units, parts_differ, share, design.scored_to_fitted
                )
                margins[column] = variation.critical * np.sqrt(variation.variance)
        return margins

    def _replicates(self, pools: Sequence[Sequence[Pool]], parts: Sequence[int]) -> Floats:
        """Return the change in the metric under each reweighting, in shape (columns, replicates).

        A permuted row is made of two rows, so it gets the product of their weights. With only its
        own, the interval of a strong column could be half as wide as it should.
        """
        rows, count = self.rows, self.rows.permutations
        unchanged, *permuted = map(Pool.join, zip(*(pools[part] for part in parts), strict=True))
        donors = np.hstack([rows.design.rows[at].take(rows.orders_of(at)) for at in parts])
        changes = np.empty((count, len(rows.columns), len(self._halves.weights)))
        for at in range(count):
            weights = self._weights.take(unchanged.rows, 1) * self._weights.take(donors[at], 1)
            factors = 1 / weights.mean(axis=1) / len(parts)  # For a total, as in one part.
            weights *= unchanged.outcome.weights  # A donor's own weight decided how often it gives.
            before, *after = (
                pool.scorer().scaled(factors).measure(weights, [self.metric]).metrics[self.metric]
                for pool in (unchanged, *permuted[at::count])
            )
            changes[at] = np.array(after) - before
        return np.asarray(changes.mean(axis=0))

    @cached_property
    def _halves(self) -> HalfSamples:
        return HalfSamples.of(Bootstrap(self.rows.units, _REPLICATES))

    @cached_property
    def _weights(self) -> Floats:
        return self._halves.weights.take(self._halves.columns, axis=1)


def rank_columns(settings: Ranking, inputs: NamedFiles, rows: HeldOutRows) -> Explanation:
    ensembles, permuted = ensembles_of(rows, inputs), load_by_split(inputs("permuted"))
    by_part = [
        model_ensembles({m.key: permuted[m.key] for m in its.predictor.each(Member) if m.fits})
        for its in ensembles
    ]
    trained = by_part[0].keys()
    predictors = {
        _NAMESAKE if model == ENSEMBLE else model: [its[model] for its in by_part]
        for model in trained
    }
    weights = [its.model_weights() for its in ensembles]
    blocking = {model for its in weights for model, weight in its.items() if weight} - trained
    if not blocking:
        combined = [its.predictor.pruned(trained).combine(permuted) for its in ensembles]
        predictors = {ENSEMBLE: combined} | predictors

    metric = Choices.load(inputs("choices")[0]).metric
    thresholds = [its.threshold for its in ensembles]
    scorer = PermutationScorer(rows, metric, thresholds, settings.has_intervals)
    notes = [
        *_about_models(weights[0].keys() - trained, blocking, predictors),
        *_about_rows(settings, scorer, next(iter(predictors.values()), [])),
    ]
    return Explanation(
        metric=scorer.metric,
        samples=len(rows.samples),
        permutations=rows.permutations,
        importance=[row for each in predictors.items() for row in scorer.importances(*each)],
        notes=notes,
    )


def _about_models(
    untrained: Collection[str], blocking: Collection[str], names: Collection[str]
) -> Iterator[str]:
    if untrained:
        yield (
            "Importance is measured only in the models that heldout trained, which leaves out the "
            f"model named {listed(sorted(untrained))}."
        )
    if blocking:
        yield (
            "The ensemble has no importance or partial dependence, since it gives weight to "
            f"another tool's predictions: {listed(sorted(blocking))}."
        )
    if _NAMESAKE in names:
        yield f"The model named {ENSEMBLE} is listed as “{_NAMESAKE}”."


def _about_rows(
    settings: Ranking, scorer: PermutationScorer, predictions: Sequence[Predictions]
) -> Iterator[str]:
    rows = scorer.rows
    if len(rows.samples) < rows.available:
        yield (
            f"Importance rests on a random sample of {len(rows.samples):,} of the "
            f"{rows.available:,} rows."
        )
    if settings.partition == "validation":
        yield "These rows were used for tuning, so a column can seem more useful than it is."
    if predictions and (undefined := scorer.undefined_parts(predictions)):
        yield (
            f"{scorer.metric} is undefined on these rows, so no column has an importance."
            if undefined == len(predictions)
            else f"Importance leaves out {undefined} of {len(predictions)} splits, in which "
            f"{scorer.metric} is undefined."
        )
    if settings.has_intervals and (units := int(rows.units.max()) + 1) < FEW_UNITS:
        yield (
            f"The intervals of importance rest on only {units} independent samples or groups, "
            "and may be too narrow."
        )
