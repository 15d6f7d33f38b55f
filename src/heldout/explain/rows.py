"""The held-out rows that are explained. Every job of a set draws the same ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from heldout.config.split import Split
from heldout.config.stages import Measuring
from heldout.core.arrays import Integers, Mask
from heldout.core.ids import SAMPLE_ID
from heldout.core.samples import Samples, load_samples, with_computed
from heldout.core.schema import Schema
from heldout.ensemble.predictor import Ensemble, Fit, kept_by_screens
from heldout.evaluation.dependence import Dependence, groups_of, read_clusters
from heldout.evaluation.labelled import scored_to_fitted
from heldout.metrics.across_splits import Design
from heldout.reading.metric_columns import load_for_metrics
from heldout.splits.assignment import Assignment
from heldout.splits.units import codes_of
from heldout.storage.files import NamedFiles

MAX_ROWS = 5_000
_FEWEST_GROUPS = 100
_PERMUTED_ROWS = 3_000
"""Per column. Fewer rows than this are permuted several times."""
_MAX_PERMUTATIONS = 10


@dataclass(frozen=True)
class HeldOutRows:
    """A part is what gets one score: a split's held-out rows, or an external set."""

    samples: Samples
    design: Design
    """Its `rows` are those of each part."""
    models: Sequence[int]
    """For each part, the position of its ensemble among the job's `models`."""
    units: Integers
    available: int
    """How many rows were held out, before any were left out to save time."""

    @classmethod
    def load(
        cls,
        inputs: NamedFiles,
        split: Split,
        partition: str,
        cluster: str | None = None,
        measuring: Measuring | None = None,
    ) -> Self:
        """A job that takes no metric needs neither `cluster` nor `measuring`."""
        path, measuring = inputs("samples")[0], measuring or Measuring()
        everyone, external = load_samples(path, columns=[]), inputs("external_assignment")
        assignments = [Assignment.load(p, everyone) for p in external or inputs("assignments")]
        masks = [assigned.rows(partition) for assigned in assignments]
        is_held_out, groups = np.logical_or.reduce(masks), groups_of(assignments, masks)
        is_drawn = is_held_out.copy()
        is_drawn[is_held_out] = draw_groups(codes_of(groups.filter(is_held_out)), MAX_ROWS)
        fits = (fit for its in inputs("models") for fit in Ensemble.load(its).predictor.each(Fit))
        schema = everyone.schema.only(kept_by_screens(fits))
        samples = load_for_metrics(path, measuring, _columns_to_predict_from(schema), is_drawn)
        samples = replace(samples, schema=samples.schema.only(schema.features))

        kept = [at for at, rows in enumerate(masks) if rows[is_drawn].any()]
        is_test = partition == "test" and not external
        per_round = len(masks) // split.repeats if is_test and split.has_folds else 1
        round_of = np.array(kept) // per_round
        design = Design(
            kind=split.variation if is_test else "shuffled",
            rows=[np.flatnonzero(masks[at][is_drawn]) for at in kept],
            rounds=[np.flatnonzero(round_of == its).tolist() for its in np.unique(round_of)],
            scored_to_fitted=scored_to_fitted(assignments, partition, split.inner_folds),
        )
        clusters, _ = read_clusters(path, cluster, measuring.dialect, is_drawn, bool(external))
        outcome = samples.outcome if len(kept) == 1 else None
        units = Dependence.of(groups.filter(is_drawn), samples.times, clusters, outcome).codes
        return cls(samples, design, kept, units, int(is_held_out.sum()))

    @property
    def columns(self) -> list[str]:
        """The user's columns that a model may learn from."""
        return list(self.samples.schema.types)

    @property
    def permutations(self) -> int:
        return permutations_for(sum(map(len, self.design.rows)))

    def table_of(self, part: int) -> pa.Table:
        """Return a part's rows, without their labels."""
        table = self.samples.table.select(_columns_to_predict_from(self.samples.schema))
        return table.take(self.design.rows[part])

    def orders_of(self, part: int) -> list[Integers]:
        """Return a part's permutations. All columns and models share them, so they pair up."""
        random, outcome = np.random.default_rng(part), self.samples.outcome[self.design.rows[part]]
        orders = [random.permutation(len(outcome)) for _ in range(self.permutations)]
        if not outcome.is_weighted:
            return orders
        # The values must be the population's, so each row gives its own as often as it weighs.
        weights, steps = outcome.scaled_weights, np.arange(len(outcome)) + 0.5
        return [
            random.permutation(its[weights[its].cumsum().searchsorted(steps)]) for its in orders
        ]

    def thinned(self, most: int) -> Self:
        """Return about `most` of the rows, from one repeat of any folds. They get no interval."""
        design, random = self.design, np.random.default_rng(0)
        parts = design.rounds[0] if len(design.rounds[0]) > 1 else range(len(design.rows))
        pools = [design.rows[part] for part in parts]
        share = min(most / sum(map(len, pools)), 1)
        rows = [random.permutation(pool)[: math.ceil(share * len(pool))] for pool in pools]
        design = replace(design, rows=rows, rounds=[range(len(rows))])
        return replace(self, design=design, models=[self.models[part] for part in parts])


def permutations_for(rows: int) -> int:
    return min(math.ceil(_PERMUTED_ROWS / rows), _MAX_PERMUTATIONS)


def draw_groups(groups: Integers, most: int) -> Mask:
    """Draw whole groups with up to `most` rows. If they would be too few, thin more of them."""
    random, sizes = np.random.default_rng(0), np.bincount(groups)
    order = random.permutation(len(sizes))
    whole = int((sizes[order].cumsum() <= most).sum())
    is_drawn = np.isin(groups, order[: max(whole, _FEWEST_GROUPS)])
    is_drawn[random.permutation(np.flatnonzero(is_drawn))[most:]] = False
    return is_drawn


def _columns_to_predict_from(schema: Schema) -> list[str]:
    names = (name for column in schema.types for name in with_computed(column, schema))
    return list(dict.fromkeys([SAMPLE_ID, *names]))
