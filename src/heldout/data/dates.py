"""Dates as people write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from heldout.arrays import Integers, Mask
from heldout.data.tables import Cells
from heldout.errors import HeldoutError

Dates = NDArray[np.datetime64]

NAMED_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_WEEKDAY = "(mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+"
_ORDINAL = "(st|nd|rd|th)"
DATE_LIKE = (
    rf"(?i)^({_WEEKDAY})?"
    r"(\d{4}-\d\d$|\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}($|[ T])|\d{4}[-/.]\d{1,2}[-/.]\d($|[ T])"
    rf"|\d{{1,2}}{_ORDINAL}?[-. /]*{NAMED_MONTH}[-., /]*\d\d"
    rf"|{NAMED_MONTH}[-. /]+(\d{{1,2}}{_ORDINAL}?[, ]+)?\d{{4}})"
)
# Before these are tried, the marks between day, month and year become single spaces.
_DAYS = [
    "%Y %m %d",
    *(
        order.format(year=year)
        for year in ("%Y", "%y")
        for order in ("%d %m {year}", "%m %d {year}", "%d %b {year}", "%b %d {year}")
    ),
    "%d%b%Y",
    "%b %Y",
]
# Two-digit years are read as 1969 to 2068, and a birth in 1950 must not become one in 2050.
_DOUBTFUL_CENTURY = np.datetime64("2040")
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
            _require_century(cells, name, dates[positions], date_format)
            return dates[positions]

    is_iso = values.str.match(r"\d{4}-\d\d(-\d|$)", na=False)
    iso = _parse(values.where(is_iso), "ISO8601")
    readings = _readings(values.where(~is_iso))
    if not readings:
        return iso[positions]
    (form, dates), *others = readings.items()
    for other_form, other in others:
        if (differ := dates.view(np.int64) != other.view(np.int64)).any():
            forms = " or ".join(
                f'"{_as_written(f, values[differ].iloc[0])}"' for f in (form, other_form)
            )
            raise cells.error(
                name,
                differ[positions],
                f"could have its day, month and year in two orders. Set data.date_format: {forms}.",
            )
    _require_century(cells, name, dates[positions], form)
    return np.where(np.isnat(iso), dates, iso)[positions]


def could_be_year_first(column: pa.ChunkedArray) -> bool:
    """Say whether every date, such as 21/03/15, also fits the order year, month, day."""
    if column.type != pa.string() or column.null_count == len(column):
        return False
    days = pc.unique(column.drop_null())
    if not pc.all(pc.match_substring_regex(days, r"^\d\d[/.]\d\d[/.]\d\d($|[ T])")).as_py():
        return False
    values = pd.Series(days.to_pylist(), dtype=object).str[:8].str.replace(".", "/")
    return not np.isnat(_parse(values, "%y/%m/%d")).any()


def are_among(dates: Dates, words: Iterable[str]) -> Mask:
    """Mark the dates that a config lists in ISO form. One without a time covers its whole day."""
    among = np.zeros(len(dates), bool)
    for word in words:
        if re.match(r"\d{4}-\d\d-\d\d", word):
            with suppress(ValueError, OverflowError):  # 0000-00-00 matches as text.
                when = datetime.fromisoformat(word)
                when = when.astimezone(UTC).replace(tzinfo=None) if when.tzinfo else when
                unit = "datetime64[us]" if ":" in word else "datetime64[D]"
                among |= dates.astype(unit) == np.datetime64(when)
    return among


def _require_century(cells: Cells, name: str, dates: Dates, form: str) -> None:
    if "%y" in form and (doubtful := dates >= _DOUBTFUL_CENTURY).any():
        raise cells.error(name, doubtful, "could be in either century. Write the years in full.")


def _readings(values: "pd.Series[str]") -> dict[str, Dates]:
    """Return the values under each form that reads the most of them."""
    if values.isna().all():
        return {}
    bare = values.str.replace(rf"(?i)^{_WEEKDAY}|(?<=\d){_ORDINAL}\b", "", regex=True)
    spaced = bare.str.replace(r"[-/., ]+|(?<=\d)T", " ", regex=True)
    spaced = spaced.str.replace(NAMED_MONTH, r"\1", regex=True, flags=re.IGNORECASE)
    probe = spaced.dropna().iloc[:200]
    # With dashes, 21-03-15 may also be 2021-03-15 cut short.
    year_first = ["%y %m %d"] if values.str.match(r"\d\d-\d\d-\d\d\b", na=False).any() else []
    readings = {}
    for day in _DAYS + year_first:
        fitting = [day + time for time in _TIMES if not np.isnat(_parse(probe, day + time)).all()]
        if fitting:
            readings[fitting[0]] = np.fmin.reduce([_parse(spaced, form) for form in fitting])
    fewest = min((np.isnat(dates).sum() for dates in readings.values()), default=0)
    return {form: dates for form, dates in readings.items() if np.isnat(dates).sum() == fewest}


def _as_written(form: str, example: str) -> str:
    """Put a date's own marks back into a form, so that the user can copy it."""
    for mark in re.findall(r"[-/., ]+", example):
        form = form.replace(" ", mark.replace(" ", "_"), 1)
    return form.replace("_", " ")


def _parse(values: "pd.Series[str]", form: str) -> Dates:
    values = values.mask(values.isin(["now", "today"]))  # pandas would look at the clock.
    try:
        parsed = pd.to_datetime(values, format=form, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise HeldoutError(f'data.date_format: {error}. An example: "%d/%m/%Y".') from None
    return parsed.dt.tz_localize(None).to_numpy("datetime64[us]")
