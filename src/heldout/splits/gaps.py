"""`split.gap`: the time before a scored partition, from which nothing is learned."""

from bisect import bisect_left
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.durations import Duration, months_and_seconds
from heldout.config.split import Split
from heldout.core.arrays import Mask
from heldout.core.samples import type_of
from heldout.errors import HeldoutError
from heldout.phrases import counted, only_if, quoted

# A year and then a month or a week, perhaps with a day.
_CALENDAR_CODE = r"^(19|20)\d\d(0[1-9]|[1-4]\d|5[0-3])(\d\d)?$"


def too_late(times: pa.ChunkedArray, scored: Mask, gap: Duration = None) -> Mask:
    """Mark the rows that are not more than the gap earlier than all `scored` rows."""
    values = np.asarray(times)
    if not scored.any():
        return np.zeros(len(values), bool)
    edge = values[scored].min()
    if isinstance(gap, str):
        months, seconds = months_and_seconds(gap)
        try:
            earlier = pd.Timestamp(edge) - pd.DateOffset(months=months) - timedelta(seconds=seconds)
            edge = earlier.to_datetime64()
        except (OverflowError, ValueError):  # It reaches back beyond the calendar.
            edge = values.min()
    elif gap:
        # As floats, 0.4 - 0.1 is more than 0.3.
        edge -= gap + 2 * np.spacing(abs(edge) + gap)
    return np.asarray(values >= edge)


def times_in_a_gap(times: pa.ChunkedArray, gap: Duration) -> int:
    """Count the distinct times that a gap takes at the start of the data."""
    if not gap:
        return 0
    distinct = pa.chunked_array([np.unique(times)])
    places = np.arange(len(distinct))
    return bisect_left(
        places[1:], True, key=lambda at: not too_late(distinct, places == at, gap)[0]
    )


def check_gap(times: pa.ChunkedArray, split: Split) -> None:
    """Refuse a gap whose unit would have to be guessed."""
    gap, column = split.gap, quoted(split.column)
    if type_of(times) == "date":
        if not isinstance(gap, str):
            raise HeldoutError(
                f"split.gap: {column} holds dates, so {gap} could be days, months or another unit. "
                f"Name it, as in `gap: {gap} days`."
            )
    elif _are_calendar_codes(times):
        raise HeldoutError(
            f"split.gap: the numbers in {column} look like dates without their dashes, such as "
            f"{pc.min(times).as_py():.0f}, so their differences are no lengths of time. Save the "
            "column as dates, such as 2021-03-01, or number the periods 1, 2, 3 and so on."
        )
    elif isinstance(gap, str):
        raise HeldoutError(
            f"split.gap: {column} holds numbers, whose unit is unknown, so {quoted(gap)} has no "
            "meaning there. Give a plain number in that column's unit, or save the column as dates."
        )


def _are_calendar_codes(times: pa.ChunkedArray) -> bool:
    """From 202312 to 202401 is one month, and not 89. Within a year, such numbers do no harm."""
    distinct = pc.unique(times)
    are_codes = pc.all(pc.match_substring_regex(distinct.cast(pa.string()), _CALENDAR_CODE))
    return bool(are_codes.as_py() and np.ptp(np.asarray(distinct) // 100))


def no_room(times: pa.ChunkedArray, split: Split) -> HeldoutError:
    distinct = counted(len(pc.unique(times)), "distinct time")
    keys = [f"split.{key}" for key in ("inner_folds", "folds") if getattr(split, key)]
    return HeldoutError(
        f"split.gap is {split.gap}, which leaves too few times to train and tune on. "
        f"{quoted(split.column)} has {distinct}. Shorten the gap"
        + only_if(keys, f", remove {' or '.join(keys)},")
        + " or add earlier rows."
    )
