"""Subgroups of samples, by any column."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Mask
from heldout.config.data import Dialect
from heldout.data.columns import ColumnReader, type_of
from heldout.data.names import ColumnFinder
from heldout.data.tables import Cells
from heldout.errors import HeldoutError
from heldout.evaluation.dependence import equal_parts

MAX_SLICES = 50
_MAX_DISTINCT_QUANTITIES = 20


def slices_of(table: pa.Table, name: str, dialect: Dialect, codes: list[str]) -> dict[str, Mask]:
    """Return the rows of each value or, for a quantity with many values, of each quartile.

    Columns in `codes` are never quantities. Past `MAX_SLICES`, the smallest are pooled.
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
    if column.null_count:
        _add(slices, "(missing)", np.asarray(column.is_null()))
    return slices


def _levels(column: pa.ChunkedArray) -> dict[str, Mask]:
    counts = pc.value_counts(column.drop_null())
    order = pc.sort_indices(counts, [("counts", "descending"), ("values", "ascending")])
    kept = counts.field("values").take(order[:MAX_SLICES])
    slices = {level: _rows(pc.equal(column, level)) for level in sorted(kept.to_pylist())}
    if len(counts) > MAX_SLICES:
        _add(slices, "(other)", _rows(pc.and_not(column.is_valid(), pc.is_in(column, kept))))
    return slices


def _quartiles(column: pa.ChunkedArray) -> dict[str, Mask]:
    is_known = np.asarray(column.is_valid())
    quartile = np.full(len(column), -1)
    quartile[is_known] = equal_parts(np.asarray(column.drop_null()), 4)
    parts = [quartile == number for number in np.unique(quartile[is_known])]
    ends = [end for rows in parts for end in pc.min_max(column.filter(rows)).values()]
    if type_of(column) == "date":
        names = [str(end.cast(pa.string())).removesuffix(" 00:00:00.000000") for end in ends]
    elif type_of(column) == "time-of-day":
        names = [end.as_py().isoformat() for end in ends]
    else:
        names = _shortened([end.as_py() for end in ends])
    return {f"{names[2 * at]} to {names[2 * at + 1]}": rows for at, rows in enumerate(parts)}


def _shortened(numbers: list[float]) -> list[str]:
    """Write six digits, or as many more as keep whole parts whole and different numbers apart."""
    for digits in range(max(6, len(f"{max(map(abs, numbers), default=0):.0f}")), 17):
        texts = [f"{number:.{digits}g}" for number in numbers]
        if len(set(texts)) == len(set(numbers)):
            return texts
    return [repr(number) for number in numbers]


def _add(slices: dict[str, Mask], name: str, rows: Mask) -> None:
    """Join a value that the column itself spells this way, and don't replace it."""
    slices[name] = rows | slices.get(name, False)


def _rows(matches: pa.ChunkedArray) -> Mask:
    return np.asarray(matches.fill_null(False), bool)
