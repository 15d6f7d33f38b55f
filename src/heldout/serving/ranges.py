"""What the training rows covered, and the warning for new rows that lie outside it."""

import math
from collections.abc import Iterator, Mapping
from typing import Self

import numpy as np
import pyarrow as pa

from heldout.core.arrays import Floats
from heldout.core.disclosure import periods_of
from heldout.phrases import counted, quoted, some
from heldout.storage.records import Record

_MARGIN = 0.1
"""Of the range's width. Rows from the very same source often lie a little past its ends."""
_DAY = 86_400 * 10**6
_LISTED = 5


class Range(Record):
    """Of a number, or of a date in days."""

    low: float
    high: float

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> Self | None:
        """Round the ends outwards, so that they don't give the extreme rows' values away."""
        if not len(values := _numbers(column.drop_null())):
            return None
        if pa.types.is_timestamp(column.type):
            periods = periods_of(column)
            start, end = np.array([periods.min(), periods.max() + 1], "datetime64[D]").astype(float)
            return cls(low=start - 1, high=end)  # The days just outside, which no row can have.
        low, high = float(values.min()), float(values.max())
        if not 1e-300 < high - low < 1e300:
            return cls(low=low, high=high)
        step = 10.0 ** math.floor(math.log10(high - low) - 1)
        return cls(low=math.floor(low / step) * step, high=math.ceil(high / step) * step)


def outside_training(
    rows: pa.Table, ranges: Mapping[str, Range], never_missing: list[str]
) -> Iterator[str]:
    far = {name: found for name, its in ranges.items() if (found := _far(rows[name], its))}
    yield from (f"In {quoted(name)}, {found}" for name, found in list(far.items())[:_LISTED])
    if others := list(far)[_LISTED:]:
        yield f"The same holds for {counted(len(others), 'more column')}: {some(others)}."
    if blank := [name for name in never_missing if rows[name].null_count]:
        yield (
            f"Values are missing in {some(blank)}, where no training row lacked one, so the "
            "models have not learned what that means."
        )


def _far(column: pa.ChunkedArray, known: Range) -> str | None:
    values, margin = _numbers(column), _MARGIN * (known.high - known.low)
    far = values[(values < known.low - margin) | (values > known.high + margin)]
    if not len(far):
        return None
    is_date = pa.types.is_timestamp(column.type)
    low, high, example = (
        str(np.datetime64(math.floor(value), "D")) if is_date else f"{value:.10g}"
        for value in (known.low, known.high, far[0])
    )
    return (
        f"{counted(len(far), 'row lies', 'rows lie')} well outside the range of the training rows "
        f"(about {low} to {high}), such as {example}. Predictions there are untested."
    )


def _numbers(column: pa.ChunkedArray) -> Floats:
    if pa.types.is_timestamp(column.type):
        return np.asarray(column.cast(pa.int64()), np.float64) / _DAY
    return np.asarray(column, np.float64)
