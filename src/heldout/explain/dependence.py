"""Partial dependence: the ensemble's mean prediction with one column set to each of some values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.core.disclosure import nameable_levels, periods_of
from heldout.core.samples import type_of
from heldout.ensemble.members import load_by_split
from heldout.ensemble.predictor import Loader
from heldout.explain.copies import Alteration, ensembles_of, predict_copies
from heldout.explain.explanation import ENSEMBLE, Explanation, PartialDependence
from heldout.explain.rows import HeldOutRows
from heldout.storage.files import NamedFiles
from heldout.storage.layout import JobKey, SplitKey

LEADING_COLUMNS = 6
GRID_VALUES = 10
VARIED_ROWS = 500


@dataclass(frozen=True)
class Sweep:
    rows: HeldOutRows
    grids: Mapping[str, pa.Array]
    """The values of each leading column, from the most important down."""

    @classmethod
    def of(cls, rows: HeldOutRows, ranked: Explanation) -> Self:
        samples, grids = rows.samples, dict[str, pa.Array]()
        for its in ranked.importance:
            is_needed = its.model == ENSEMBLE and (its.importance or 0) > 0
            if is_needed and its.column in samples.schema.features and len(grids) < LEADING_COLUMNS:
                grid = _grid_of(samples.table[its.column])
                grids |= {its.column: grid} if len(grid) > 1 else {}
        return cls(rows.thinned(VARIED_ROWS), grids)

    def predicted_by(
        self, job: JobKey, load: Loader, inputs: NamedFiles
    ) -> dict[SplitKey, pa.Table]:
        """Predict only in the splits whose ensemble gives the job's model any weight."""
        predictors = [its.predictor.pruned() for its in ensembles_of(self.rows, inputs)]
        return predict_copies(job, load, predictors, self.rows, self._changes) if self.grids else {}

    def added_to(self, ranked: Explanation, inputs: NamedFiles) -> Explanation:
        if not self.grids:
            return ranked
        varied = load_by_split(inputs("varied"))
        ensembles = [its.predictor.combine(varied) for its in ensembles_of(self.rows, inputs)]
        parts, outputs = self.rows.design.rows, self.rows.samples.schema.task.outputs or ("",)
        copies = [
            its.values.reshape(-1, len(rows), len(outputs))
            for its, rows in zip(ensembles, parts, strict=True)
        ]
        weights = self.rows.samples.outcome.weights[np.concatenate(parts)]
        means = np.average(np.concatenate(copies, axis=1), axis=1, weights=weights)[1:]
        ends = np.cumsum([len(grid) for grid in self.grids.values()])
        dependence = [
            PartialDependence(
                column=column,
                kind=type_of(grid),
                values=[v.isoformat() if hasattr(v, "isoformat") else v for v in grid.to_pylist()],
                means=dict(zip(outputs, its.T.tolist(), strict=True)),
            )
            for (column, grid), its in zip(
                self.grids.items(), np.split(means, ends[:-1]), strict=True
            )
        ]
        notes = list(ranked.notes)
        if (used := len(np.unique(np.concatenate(parts)))) < ranked.samples:
            notes.append(f"Partial dependence is the mean over {used:,} rows, drawn at random.")
        return ranked.model_copy(update={"dependence": dependence, "notes": notes})

    def _changes(self, rows: HeldOutRows, part: int) -> list[Alteration]:
        count = len(rows.design.rows[part])
        return [
            Alteration(column, {column: pa.repeat(value, count)})
            for column, grid in self.grids.items()
            for value in grid
        ]


def _grid_of(column: pa.ChunkedArray) -> pa.Array:
    """Return the commonest levels, or quantiles from 5% to 95%. A date is its period's start."""
    if type_of(column) == "categorical":
        return nameable_levels(column)[:GRID_VALUES]
    if type_of(column) == "date":
        column = pa.chunked_array([periods_of(column).astype("datetime64[us]")], column.type)
    known = column.drop_null().combine_chunks().sort()
    counts = pc.value_counts(known)
    distinct = counts.field("values")
    if len(distinct) <= GRID_VALUES:
        return distinct
    grid = _quantiles(known)
    if 2 * len(grid) > GRID_VALUES:
        return grid
    # One value, such as zero, fills most quantiles, which would hide all that lies beyond them.
    commonest = distinct.take([np.argmax(counts.field("counts"))])
    others = known.filter(pc.not_equal(known, commonest[0]))
    return pa.concat_arrays([commonest, _quantiles(others, GRID_VALUES - 1)]).sort()


def _quantiles(ascending: pa.Array, count: int = GRID_VALUES) -> pa.Array:
    ranks = np.linspace(0.05, 0.95, count) * (len(ascending) - 1)
    return pc.unique(ascending.take(ranks.round().astype(np.intp)))
