"""The design matrix: a glm's inputs, from the typed columns. Nothing is compressed or clipped.

It has a block for each factor, then any molecules' inputs, and then the interactions' products.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
import pyarrow as pa

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.disclosure import FEWEST_ROWS
from heldout.features.preprocessing import (
    Categorical,
    Date,
    Encoder,
    Numeric,
    Preprocessing,
    Scaling,
)
from heldout.models.formulas.syntax import Expression, Factor, columns_of
from heldout.models.formulas.values import values_of
from heldout.models.glm.weighting import quantiles, weighted_scaling
from heldout.phrases import listed
from heldout.storage.records import Record

_OUTER_QUANTILE = {3: 0.1, 7: 0.025}
_DAY = 86_400 * 10**6


class Computed(Record):
    """A factor such as `log(psa)`. It is then a numeric column like any other."""

    expression: Expression
    encoder: Numeric
    is_flagged_elsewhere: bool = False
    """Whether it has blanks, and another factor of its columns has the input that marks them."""


class Block(Record):
    """One factor's inputs: as its encoder has them, and then a spline's nonlinear terms."""

    computed: Computed | None = None
    """None if the factor is the column of its name."""

    knots: list[float] = []
    centers: list[float]
    """The training mean of each input. The first is also what a missing number counts as."""
    scales: list[float]
    """The standard deviation of a number, and 1 for an indicator or a wave."""
    is_imputed: bool = False
    """If so, a blank makes all of its inputs NaN, and an input that marks blanks has no use."""

    @classmethod
    def fit(
        cls,
        column: pa.ChunkedArray,
        weights: Floats,
        encoder: Encoder,
        knot_count: int,
        *,
        imputes: bool,
    ) -> Self:
        of_known = weights[np.asarray(column.is_valid())] if column.null_count else weights
        if is_imputed := imputes and column.null_count < len(column):
            column, weights = column.drop_null(), of_known
        number, knots = Scaling(), []
        if is_number := isinstance(encoder, Numeric | Date):
            known = (numbers := _numbers(column, encoder))[~np.isnan(numbers)]
            are_few_dates = isinstance(encoder, Date) and len(known) < FEWEST_ROWS
            number = Scaling.of_days(known) if are_few_dates else weighted_scaling(known, of_known)
            knots = knots_of(known, of_known, knot_count) if knot_count else []
        scalings = [number] if is_number else []
        if knots or encoder.width > len(scalings):
            inputs = _in_own_units(column, encoder, number.center, knots)
            others = np.einsum("i,ij", weights, inputs[:, len(scalings) : encoder.width])
            others /= weights.sum()
            if isinstance(encoder, Categorical):
                others /= others.sum()  # A few rows may have no input.
            scalings += [Scaling(center=mean) for mean in others]
            scalings += [weighted_scaling(term, weights) for term in inputs[:, encoder.width :].T]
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


@dataclass(frozen=True)
class Design:
    blocks: Mapping[str, Block]
    interactions: Sequence[Sequence[str]]
    preprocessing: Preprocessing

    @classmethod
    def fit(
        cls,
        factors: Sequence[Factor],
        interactions: Sequence[Sequence[str]],
        preprocessing: Preprocessing,
        rows: pa.Table,
        weights: Floats,
        not_imputed: Collection[str],
    ) -> Self:
        blocks, flagged = {}, {frozenset([its.name]) for its in factors if its.is_a_column}
        not_imputed = set(not_imputed)  # Or each of many columns would search them all.
        for factor in factors:
            name, columns, computed = factor.name, frozenset(columns_of(factor.expression)), None
            imputes = columns.isdisjoint(not_imputed)
            if factor.is_a_column:
                column, encoder = rows[name], preprocessing.features[name]
            else:
                column = _computed(factor.expression, rows, name)
                needs_flag = bool(column.null_count) and not imputes
                is_second = needs_flag and columns in flagged
                encoder = Numeric(scaling=Scaling(), flags_missing=needs_flag and not is_second)
                computed = Computed(
                    expression=factor.expression, encoder=encoder, is_flagged_elsewhere=is_second
                )
                flagged.add(columns)
            block = Block.fit(column, weights, encoder, factor.knots or 0, imputes=imputes)
            blocks[name] = block.model_copy(update={"computed": computed})
        return cls(blocks, interactions, preprocessing)

    def encoder(self, name: str) -> Encoder:
        computed = self.blocks[name].computed
        return computed.encoder if computed else self.preprocessing.features[name]

    def column(self, name: str, rows: pa.Table) -> pa.ChunkedArray:
        computed = self.blocks[name].computed
        return _computed(computed.expression, rows, name) if computed else rows[name]

    @cached_property
    def sources(self) -> dict[str, str]:
        """The column of each factor, or its columns as a message names them."""
        return {
            name: listed(sorted(columns_of(its.computed.expression))) if its.computed else name
            for name, its in self.blocks.items()
        }

    @cached_property
    def spans(self) -> dict[str, slice]:
        """The positions of each factor's inputs."""
        ends = accumulate((len(block.centers) for block in self.blocks.values()), initial=0)
        return {name: slice(*pair) for name, pair in zip(self.blocks, pairwise(ends), strict=True)}

    @cached_property
    def missing_together(self) -> dict[str, slice]:
        """The positions of the inputs that come from each of the `sources`."""
        found: dict[str, slice] = {}
        for name, span in self.spans.items():
            found[self.sources[name]] = slice(found.get(self.sources[name], span).start, span.stop)
        return found

    def multiplied(self, name: str) -> list[int]:
        """Return the positions of the inputs that enter an interaction: all but a number's flag."""
        encoder, span = self.encoder(name), self.spans[name]
        inputs = [] if isinstance(encoder, Categorical) else encoder.columns(name)
        flags = [at for at, its in enumerate(inputs, span.start) if its.kind == "missing"]
        return [at for at in range(span.start, span.stop) if at not in flags]

    def main_effects(self, rows: pa.Table, molecular: Floats) -> Floats:
        """Return the inputs that come before the products. What is to be imputed is NaN."""
        blocks = self.blocks.items()
        parts = [its.inputs(self.column(name, rows), self.encoder(name)) for name, its in blocks]
        return np.hstack([*parts, molecular])

    def with_products(self, main_effects: Floats) -> Floats:
        products = [self.product(names, main_effects) for names in self.interactions]
        return np.hstack([main_effects, *products]) if products else main_effects

    def product(self, names: Iterable[str], main_effects: Floats) -> Floats:
        """Multiply each input of one factor by each of the next. They are centred already."""
        found = np.ones((len(main_effects), 1))
        for name in names:
            found = pairwise_products(found, main_effects[:, self.multiplied(name)])
        return found


def pairwise_products(left: Floats, right: Floats) -> Floats:
    return (left[:, :, None] * right[:, None]).reshape(len(left), -1)


def _computed(expression: Expression, rows: pa.Table, name: str) -> pa.ChunkedArray:
    values = values_of(expression, rows, name)
    return pa.chunked_array([pa.array(values, mask=np.isnan(values))])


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


def knots_of(values: Floats, weights: Floats, count: int) -> list[float]:
    """Return no knots if there are too few distinct values, as there may be in one fold."""
    distinct, outer = np.unique(values), _OUTER_QUANTILE.get(count, 0.05)
    if len(distinct) < count:
        return []
    shares = np.linspace(outer, 1 - outer, count)
    knots = quantiles(values, weights, shares)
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
