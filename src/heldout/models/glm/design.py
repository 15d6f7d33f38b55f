"""The design matrix: a glm's inputs, from the typed columns. Nothing is compressed or clipped."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
import pyarrow as pa

from heldout.core.arrays import Floats, Integers, Mask
from heldout.features.preprocessing import (
    Categorical,
    Date,
    Encoder,
    Numeric,
    Preprocessing,
    Scaling,
)
from heldout.storage.records import Record

_OUTER_QUANTILE = {3: 0.1, 7: 0.025}
_DAY = 86_400 * 10**6


class Block(Record):
    """One column's inputs: as the study's encoder has them, and then a spline's nonlinear terms."""

    knots: list[float] = []
    centers: list[float]
    """The training mean of each input. The first is also what a missing number counts as."""
    scales: list[float]
    """The standard deviation of a number, and 1 for an indicator or a wave."""
    is_imputed: bool = False
    """If so, a blank makes all of its inputs NaN, and an input that marks blanks has no use."""

    @classmethod
    def fit(
        cls, column: pa.ChunkedArray, encoder: Encoder, knot_count: int, *, imputes: bool
    ) -> Self:
        if is_imputed := imputes and column.null_count < len(column):
            column = column.drop_null()
        number, knots = Scaling(), []
        if is_number := isinstance(encoder, Numeric | Date):
            known = _numbers(column.drop_null(), encoder)
            number = Scaling.of_days(known) if isinstance(encoder, Date) else Scaling.fit(known)
            knots = knots_of(known, knot_count) if knot_count else []
        inputs = _in_own_units(column, encoder, number.center, knots)
        scalings = [number] if is_number else []
        others = inputs[:, len(scalings) : encoder.width].mean(axis=0)
        if isinstance(encoder, Categorical):
            others /= others.sum()  # A few rows may have no input.
        scalings += [Scaling(center=mean) for mean in others]
        scalings += [Scaling.fit(term) for term in inputs[:, encoder.width :].T]
        centers, scales = [s.center for s in scalings], [s.scale for s in scalings]
        return cls(knots=knots, centers=centers, scales=scales, is_imputed=is_imputed)

    def inputs(self, column: pa.ChunkedArray, encoder: Encoder) -> Floats:
        inputs = _in_own_units(column, encoder, self.centers[0], self.knots)
        if isinstance(encoder, Categorical):
            # An unseen level is the average level.
            inputs[inputs @ self.centers == 0] = self.centers
        if self.is_imputed:
            inputs[np.asarray(column.is_null())] = np.nan
        return np.asarray((inputs - np.array(self.centers)) / np.array(self.scales))


class Imputer(Record):
    """For predicting: each input's linear regression on the inputs of the other columns."""

    intercepts: list[float]
    slopes: list[list[float]]

    def fill(self, inputs: Floats) -> None:
        """Give each row's gaps the values that satisfy all of their regressions at once."""
        intercepts, slopes = np.array(self.intercepts), np.array(self.slopes)
        inputs = inputs[:, : len(intercepts)]
        for gaps, rows in rows_by_pattern(np.isnan(inputs)):
            of_known = intercepts[gaps] + inputs[rows][:, ~gaps] @ slopes[gaps][:, ~gaps].T
            among_gaps = np.eye(gaps.sum()) - slopes[gaps][:, gaps]
            inputs[np.ix_(rows, gaps)] = np.linalg.solve(among_gaps, of_known.T).T


def rows_by_pattern(is_missing: Mask) -> list[tuple[Mask, Integers]]:
    """Return each pattern that has gaps, and its rows."""
    found = defaultdict(list)
    for row in np.flatnonzero(is_missing.any(axis=1)):
        found[is_missing[row].tobytes()].append(row)
    return [(is_missing[rows[0]], np.array(rows)) for rows in found.values()]


def spans_of(blocks: Mapping[str, Block]) -> dict[str, slice]:
    """Return the positions of each column's inputs."""
    ends = accumulate((len(block.centers) for block in blocks.values()), initial=0)
    return {name: slice(*pair) for name, pair in zip(blocks, pairwise(ends), strict=True)}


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


def knots_of(values: Floats, count: int) -> list[float]:
    """Return no knots if there are too few distinct values, as there may be in one fold."""
    distinct, outer = np.unique(values), _OUTER_QUANTILE.get(count, 0.05)
    if len(distinct) < count:
        return []
    shares = np.linspace(outer, 1 - outer, count)
    knots = np.quantile(values, shares)
    if not np.diff(knots).all():  # A common value, such as zero, took several of them.
        knots = np.quantile(distinct, shares)
    return [float(knot) for knot in knots]


def nonlinear_terms(values: Floats, knots: list[float]) -> Floats:
    """Return two terms fewer than there are knots, in the units of the values."""
    span = knots[-1] - knots[0]
    x, t = (values[:, None] - knots[0]) / span, (np.array(knots) - knots[0]) / span
    # Past the last knot the cubes cancel. Continuing with the slope there loses no digits.
    past = np.maximum(np.minimum(x, 1) - t, 0)
    cubes = past**3 + 3 * past**2 * np.maximum(x - 1, 0)
    return np.asarray(span * (cubes[:, :-2] - cubes[:, [-2]] * (1 - t[:-2]) / (1 - t[-2])))
