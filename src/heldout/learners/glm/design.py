"""The design matrix: a glm's inputs, from the typed columns. Nothing is compressed or clipped."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pyarrow as pa

from heldout.arrays import Floats
from heldout.data.preprocessing import Categorical, Date, Encoder, Numeric, Preprocessing, Scaling
from heldout.learners.glm.splines import knots_of, nonlinear_terms
from heldout.storage.records import Record

_DAY = 86_400 * 10**6


class Block(Record):
    """One column's inputs: as the study's encoder has them, and then a spline's nonlinear terms."""

    knots: list[float] = []
    centers: list[float]
    """The training mean of each input. The first is also what a missing number counts as."""
    scales: list[float]
    """The standard deviation of a number, and 1 for an indicator or a wave."""

    @classmethod
    def fit(cls, column: pa.ChunkedArray, encoder: Encoder, knot_count: int) -> Self:
        number, knots = Scaling(), []
        if is_number := isinstance(encoder, Numeric | Date):
            known = _numbers(column.drop_null(), encoder)
            number, knots = Scaling.fit(known), knots_of(known, knot_count) if knot_count else []
        inputs = _in_own_units(column, encoder, number.center, knots)
        scalings = [number] if is_number else []
        others = inputs[:, len(scalings) : encoder.width].mean(axis=0)
        scalings += [Scaling(center=mean) for mean in others]
        scalings += [Scaling.fit(term) for term in inputs[:, encoder.width :].T]
        centers, scales = [s.center for s in scalings], [s.scale for s in scalings]
        return cls(knots=knots, centers=centers, scales=scales)

    def inputs(self, column: pa.ChunkedArray, encoder: Encoder) -> Floats:
        inputs = _in_own_units(column, encoder, self.centers[0], self.knots)
        if isinstance(encoder, Categorical):
            inputs[~inputs.any(axis=1)] = self.centers  # An unseen level is the average level.
        return np.asarray((inputs - np.array(self.centers)) / np.array(self.scales))


def design_matrix(
    blocks: Mapping[str, Block], preprocessing: Preprocessing, rows: pa.Table, molecular: Floats
) -> Floats:
    parts = [its.inputs(rows[name], preprocessing.features[name]) for name, its in blocks.items()]
    return np.hstack([*parts, molecular])


def _in_own_units(
    column: pa.ChunkedArray, encoder: Encoder, if_missing: float, knots: list[float]
) -> Floats:
    if isinstance(encoder, Numeric):
        inputs = np.empty((len(column), encoder.width))
    else:
        written = np.zeros((len(column), encoder.width), np.float32)
        encoder.write(column, written)
        inputs = written.astype(np.float64)
    if isinstance(encoder, Numeric | Date):
        numbers = _numbers(column, encoder)
        inputs[:, 0] = np.where(np.isnan(numbers), if_missing, numbers)
        if isinstance(encoder, Numeric) and encoder.flags_missing:
            inputs[:, 1] = np.isnan(numbers)
    return np.hstack([inputs, nonlinear_terms(inputs[:, 0], knots)]) if knots else inputs


def _numbers(column: pa.ChunkedArray, encoder: Encoder) -> Floats:
    if isinstance(encoder, Date):
        return np.asarray(column.cast(pa.int64()), np.float64) / _DAY
    return np.asarray(column, np.float64)
