"""Dates as people write them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from heldout.arrays import Integers
from heldout.data.tables import Cells
from heldout.errors import HeldoutError

Dates = NDArray[np.datetime64]

_NAMED_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE_LIKE = (
    r"(?i)^(\d{4}-\d\d$|\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}($|[ T])|\d{4}[-/.]\d{1,2}[-/.]\d($|[ T])"
    rf"|\d{{1,2}}[-. /]+{_NAMED_MONTH}[-., /]+\d\d|{_NAMED_MONTH}[-. /]+(\d{{1,2}}[, ]+)?\d{{4}})"
)
# Before these are tried, the marks between day, month and year become single spaces.
_DAYS = [
    "%Y %m %d",
    *(
        order.format(year=year)
        for year in ("%Y", "%y")
        for order in ("%d %m {year}", "%m %d {year}", "%d %b {year}", "%b %d {year}")
    ),
    "%b %Y",
]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %I:%M %p", " %I:%M:%S %p"]


def read_dates(cells: Cells, name: str, column: pa.ChunkedArray, date_format: str | None) -> Dates:
    """Return a column's dates, with NaT where a cell is null or is not a date.

    Times with an offset become UTC. Dates that fit two forms, such as 01/02/2020, are an error.
    """
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return np.asarray(column.cast(pa.timestamp("us"), safe=False))
    column = column.cast(pa.string())
    distinct = pc.unique(column)
    positions: Integers = np.asarray(pc.index_in(column, distinct))
    values = pd.Series(distinct.to_pylist(), dtype=object)
    if date_format is not None:
        dates = _parse(values, date_format)
        if not np.isnat(dates).all():
            return dates[positions]

    is_iso = values.str.match(r"\d{4}-\d\d(-\d|$)", na=False)
    iso = _parse(values.where(is_iso), "ISO8601")
    readings = _readings(values.where(~is_iso))
    if len(readings) > 1 and (differ := _differ(*readings[:2])).any():
        raise cells.error(
            name,
            differ[positions],
            'could be day first or month first. Set data.date_format, such as "%d/%m/%Y" '
            'or "%m/%d/%Y".',
        )
    return (np.where(np.isnat(iso), readings[0], iso) if readings else iso)[positions]


def _readings(values: "pd.Series[str]") -> list[Dates]:
    """Return the values under each form that reads the most of them."""
    if values.isna().all():
        return []
    spaced = values.str.replace(r"[-/., ]+|(?<=\d)T", " ", regex=True)
    spaced = spaced.str.replace(_NAMED_MONTH, r"\1", regex=True, flags=re.IGNORECASE)
    probe = spaced.dropna().iloc[:200]
    readings = []
    for day in _DAYS:
        fitting = [day + time for time in _TIMES if not np.isnat(_parse(probe, day + time)).all()]
        if fitting:
            readings.append(np.fmin.reduce([_parse(spaced, form) for form in fitting]))
    fewest = min((np.isnat(dates).sum() for dates in readings), default=0)
    return [dates for dates in readings if np.isnat(dates).sum() == fewest]


def _differ(first: Dates, second: Dates) -> NDArray[np.bool_]:
    return np.asarray(first.view(np.int64) != second.view(np.int64))


def _parse(values: "pd.Series[str]", form: str) -> Dates:
    try:
        parsed = pd.to_datetime(values, format=form, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise HeldoutError(f'data.date_format: {error}. An example: "%d/%m/%Y".') from None
    return parsed.dt.tz_localize(None).to_numpy("datetime64[us]")
