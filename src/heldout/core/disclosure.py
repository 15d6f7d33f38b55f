"""What a report, an export or a stored fit may say of a column, without giving one row away."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.core.arrays import Floats

FEWEST_ROWS = 5
"""That a level needs in order to be named."""
MAX_LEVELS = 100
"""Of a column, that get a model's input each."""
RARE, OTHER = "(rare)", "(other)"
"""The pooled levels, in a model and in a report."""
_MANY_PERIODS, _MOST_PERIODS = 10, 255


def nameable_levels(column: pa.ChunkedArray) -> pa.Array:
    """Return the values that may be named, from the commonest down."""
    counts = pc.value_counts(column.drop_null())
    counts = counts.filter(pc.greater_equal(counts.field("counts"), FEWEST_ROWS))
    order = pc.sort_indices(counts, [("counts", "descending"), ("values", "ascending")])
    return counts.field("values").take(order)


def periods_of(dates: pa.ChunkedArray) -> np.ndarray:
    """Return each known date's year or, with few years, its month.

    With few months too, it is the day, provided that no day is rare.
    """
    known = np.asarray(dates.drop_null())
    years, months, days = (known.astype(f"datetime64[{unit}]") for unit in "YMD")
    for periods in (years, months):
        if len(np.unique(periods)) >= _MANY_PERIODS:
            return periods
    return days if (np.unique(days, return_counts=True)[1] >= FEWEST_ROWS).all() else months


def period_starts(times: Floats) -> Floats:
    """Return rising cut points with about equally many rows between them.

    Each is the mean time of several rows, rounded down by up to the usual length of a period.
    """
    known = np.sort(times[~np.isnan(times)])
    blocks = np.array_split(known, np.clip(len(known) // FEWEST_ROWS, 1, _MOST_PERIODS))
    # Without the shift, rounding would tell apart two blocks that hold one and the same time.
    means = np.unique([block[0] + (block - block[0]).mean() for block in blocks if len(block)])
    if len(means) < 2:
        return np.empty(0)
    step = 2 ** np.floor(np.log2(np.median(np.diff(means))))
    return np.asarray(np.unique(means // step) * step)
