"""Subgroups of samples, by any column."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.data import Dialect
from heldout.core.arrays import Integers, Mask
from heldout.core.disclosure import FEWEST_ROWS, OTHER, nameable_levels, periods_of
from heldout.core.samples import type_of
from heldout.errors import HeldoutError
from heldout.phrases import natural_order
from heldout.reading.columns import ColumnReader
from heldout.reading.names import ColumnFinder
from heldout.reading.tables import Cells

MAX_SLICES = 50
_MAX_DISTINCT_QUANTITIES = 20


def subgroups_of(table: pa.Table, name: str, dialect: Dialect, codes: list[str]) -> dict[str, Mask]:
    """Return the rows of each value or, for a quantity with many values, of each quartile.

    Columns in `codes` are never quantities. Rare values, and any past `MAX_SLICES`, are pooled.
    """
    reader = ColumnReader(Cells(Path("the samples"), table), dialect)
    is_time = type_of(table[name]) == "time-of-day"
    column = table[name] if is_time else reader.present(name)
    is_many = len(pc.unique(column)) > _MAX_DISTINCT_QUANTITIES
    if is_many and not is_time and not ColumnFinder(codes, "").matches(name):
        with suppress(HeldoutError):  # A column with no role was never checked, and may be mixed.
            column = reader.infer(name)
    if is_many and type_of(column) != "categorical":
        slices = _quartiles(column)
    else:
        slices = _levels(reader.categories(name))
    is_known = np.asarray(column.is_valid())
    slices = {label: rows for label, rows in slices.items() if rows.sum() >= FEWEST_ROWS}
    rest = is_known & ~np.logical_or.reduce(list(slices.values()), initial=False)
    for label, rows in ((OTHER, rest), ("(missing)", ~is_known)):
        if rows.any():  # The column itself may spell a value this way.
            slices[label] = rows | slices.get(label, False)
    return slices


def sites_of(table: pa.Table, name: str, dialect: Dialect) -> pa.ChunkedArray:
    """Return each row's site as text, whatever type the column has as a feature."""
    return ColumnReader(Cells(Path("the samples"), table), dialect).categories(name)


def _levels(column: pa.ChunkedArray) -> dict[str, Mask]:
    kept = sorted(nameable_levels(column)[:MAX_SLICES].to_pylist(), key=natural_order)
    return {level: np.asarray(pc.equal(column, level).fill_null(False), bool) for level in kept}


def _quartiles(column: pa.ChunkedArray) -> dict[str, Mask]:
    kind, is_known = type_of(column), np.asarray(column.is_valid())
    values = periods_of(column) if kind == "date" else np.asarray(column.drop_null())
    quartile = np.full(len(column), -1)
    quartile[is_known] = equal_parts(values, 4)
    parts = [quartile == number for number in np.unique(quartile[is_known])]
    ends = [end(values[rows[is_known]]) for rows in parts for end in (np.min, np.max)]
    names = _shortened(list(map(float, ends))) if kind == "numeric" else list(map(str, ends))
    return {f"{names[2 * at]} to {names[2 * at + 1]}": rows for at, rows in enumerate(parts)}


def equal_parts(values: np.ndarray, parts: int) -> Integers:
    """Number at most `parts` consecutive ranges of about equal size. Equal values never part."""
    _, ranks, rows = np.unique(values, return_inverse=True, return_counts=True)
    middles = (rows.cumsum() - rows / 2) / len(values)
    return np.unique((middles * parts).astype(np.intp), return_inverse=True)[1][ranks]


def _shortened(numbers: list[float]) -> list[str]:
    """Write six digits, or as many more as keep whole parts whole and different numbers apart."""
    for digits in range(max(6, len(f"{max(map(abs, numbers), default=0):.0f}")), 17):
        texts = [f"{number:.{digits}g}" for number in numbers]
        if len(set(texts)) == len(set(numbers)):
            return texts
    return [repr(number) for number in numbers]
