"""What a report or an export may say of a column, without giving one row away."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

FEWEST_ROWS = 5
"""That a level needs in order to be named."""
OTHER = "(other)"
_MANY_PERIODS = 10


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
