"""Dates and times of day, as people write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from heldout.core.arrays import Floats, Integers, Mask
from heldout.errors import HeldoutError
from heldout.reading.names import names_a_duration, names_a_time
from heldout.reading.tables import Cells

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
_YEAR_FIRST = "%y %m %d"
# Two-digit years are read as 1969 to 2068, and a birth in 1950 must not become one in 2050.
_DOUBTFUL_CENTURY = np.datetime64("2040")
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %I:%M %p", " %I:%M:%S %p"]
_MINUTE = np.timedelta64(1, "m")
# Z, +01:00, GMT+1, EST or JavaScript's "GMT+0100 (Central European Time)", after a time of day.
_ZONE = (
    r"^(?P<time>.*(?:\d:\d\d(?:[.,]\d+)?|T\d+|\d{12})(?: ?[AaPp][Mm])?)"
    r" ?(?=[-+A-Z])(?P<name>Z|[A-Z]{3,4})?"
    r" ?(?:(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?)?(?: \(.*\))?$"
)
CLOCK_LIKE = r"(?i)^\d\d?(:[0-5]\d(:[0-5]\d([.,]\d+)?)?|(:\d\d){0,2}[ \x{a0}\x{202f}]*[ap]\.?m\.?)$"
_HOUR = 3_600
_CLOCK = (
    r"(?i)^(?P<hour>\d\d?)(?:[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d(?:[.,]\d+)?))?)?"
    r"[ \x{a0}\x{202f}]*(?:(?P<half>[ap])\.?m\.?)?$"
)


class Written(NamedTuple):
    local: Dates
    """As on the clock where they were written."""
    offsets: Floats
    """How many minutes each is ahead of UTC, or NaN if its cell doesn't say."""
    order: str = ""

    @property
    def in_utc(self) -> Dates:
        return np.asarray(self.local - np.nan_to_num(self.offsets).astype(int) * _MINUTE)


def read_dates(
    cells: Cells, name: str, column: pa.ChunkedArray, date_format: str | None, order: str = ""
) -> Written:
    """Read a column's dates, with NaT where a cell is null or is not a date.

    Dates that fit two forms, such as 01/02/2020, are an error unless one has the study's `order`.
    """
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        utc = np.asarray(column.cast(pa.timestamp("us"), safe=False))
        if not getattr(column.type, "tz", None):
            return Written(utc, np.full(len(utc), np.nan))
        local = np.asarray(pc.local_timestamp(column).cast(pa.timestamp("us"), safe=False))
        return Written(local, (local - utc) / _MINUTE)

    column = column.cast(pa.string())
    distinct = pc.unique(column)
    positions: Integers = np.asarray(pc.index_in(column, distinct))
    values, offsets = _without_zones(pd.Series(distinct.to_pylist(), dtype=object))

    def written(dates: Dates, form: str = "") -> Written:
        if "%y" in form and (doubtful := dates[positions] >= _DOUBTFUL_CENTURY).any():
            raise cells.error(
                name, doubtful, "could be in either century. Write the years in full."
            )
        return Written(dates[positions], offsets[positions], _order_of(form))

    if date_format is not None:
        # The usual spellings of a zone have left the cells, and any other is still in them.
        for form in (re.sub(" ?(GMT|UTC)?(%[zZ]|Z)$", "", date_format), date_format):
            if not np.isnat(dates := _parse(values, form)).all():
                return written(dates, form)

    is_iso = values.str.match(r"\d{4}-\d\d(-\d|$)", na=False)
    iso = _parse(values.where(is_iso), "ISO8601")
    readings = _readings(values.where(~is_iso), order)
    if not readings:
        return written(iso)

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
    return written(np.where(np.isnat(iso), dates, iso), form)


def are_among(dates: Dates, words: Iterable[str]) -> Mask:
    """Mark the dates that a config lists in ISO form. One without a time covers its whole day."""
    among = np.zeros(len(dates), bool)
    for word in words:
        if re.match(r"\d{4}-\d\d-\d\d", word):
            with suppress(ValueError, OverflowError):  # 0000-00-00 matches as text.
                when = datetime.fromisoformat(word).replace(tzinfo=None)
                unit = "datetime64[us]" if ":" in word else "datetime64[D]"
                among |= dates.astype(unit) == np.datetime64(when)
    return among


def _without_zones(values: "pd.Series[str]") -> tuple["pd.Series[str]", Floats]:
    parts = values.str.extract(_ZONE)
    minutes = 60 * parts["hours"].astype(float) + parts["minutes"].astype(float).fillna(0)
    minutes = minutes.mask(parts["sign"] == "-", -minutes)
    is_utc = parts["name"].isin(["Z", "UTC", "GMT"]) & minutes.isna()
    return values.mask(parts["time"].notna(), parts["time"]), np.where(is_utc, 0.0, minutes)


def _order_of(form: str) -> str:
    return "".join(re.findall("%([dmy])", form.lower().partition("%h")[0].partition("%i")[0]))


def _readings(values: "pd.Series[str]", order: str) -> dict[str, Dates]:
    """Return the values under each form that reads the most of them, and is not ruled out."""
    if values.isna().all():
        return {}
    bare = values.str.replace(rf"(?i)^{_WEEKDAY}|(?<=\d){_ORDINAL}\b", "", regex=True)
    spaced = bare.str.replace(r"[-/., ]+|(?<=\d)T|(?<=[A-Za-z]\d{4}):", " ", regex=True)
    spaced = spaced.str.replace(NAMED_MONTH, r"\1", regex=True, flags=re.IGNORECASE)
    probe = spaced.dropna().iloc[:200]
    has_dashes = values.str.match(r"\d\d-\d\d-\d\d\b", na=False).any()
    year_first = [_YEAR_FIRST] if probe.str.match(r"\d\d \d\d \d\d\b").any() else []
    readings = {}
    for day in _DAYS + year_first:
        fitting = [day + time for time in _TIMES if not np.isnat(_parse(probe, day + time)).all()]
        if fitting:
            readings[fitting[0]] = np.fmin.reduce([_parse(spaced, form) for form in fitting])
    unread = {form: int(np.isnat(dates).sum()) for form, dates in readings.items()}
    fewest = min(unread.values(), default=0)
    # One or two typing errors must not turn all the other dates round.
    own = [form for form in unread if _order_of(form) == order and unread[form] <= fewest + 2]
    if own:
        return {(form := min(own, key=unread.__getitem__)): readings[form]}
    best = {form: dates for form, dates in readings.items() if unread[form] == fewest}
    # 15/03/21 always fits with its year first too, but its days then scatter over 30 years.
    spans = {form: np.ptp(dates[~np.isnat(dates)]) for form, dates in best.items()}
    year_last = {form: its for form, its in best.items() if not form.startswith(_YEAR_FIRST)}
    is_year_last = year_last and all(
        2 * min(map(spans.__getitem__, year_last)) <= spans[form]
        for form in best.keys() - year_last
    )
    return year_last if is_year_last and not has_dashes else best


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


def read_times(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the times of day, with null where a cell is null or is not one."""
    distinct = pc.unique(text)
    microseconds = pa.array(np.round(_seconds(distinct) * 1e6), from_pandas=True)
    times = microseconds.cast(pa.int64()).cast(pa.time64("us"))
    return pc.take(times, pc.index_in(text, distinct))


def could_be_times(values: pa.Array) -> bool:
    """Whether a clock can show each of a column's distinct values. 14.45 is left a number."""
    is_marked = pc.match_substring_regex(values, r"(?i):|m\.?$|^\d+\.\d\d\.\d\d$")
    return bool(pc.all(is_marked).as_py()) and not np.isnan(_seconds(values)).any()


def are_likely_times(name: str, values: pa.Array) -> bool:
    """Whether they are times of day: a clock can show them, and they are no named durations."""
    has_half = pc.any(pc.match_substring(values, "m", ignore_case=True)).as_py()
    return could_be_times(values) and (has_half or not names_a_duration(name))


def are_dotted_times(name: str, values: pa.Array) -> bool:
    """Whether values such as 18.00.00 are times of day, and too many for typos can't be dates."""
    if not are_likely_times(name, values):
        return False
    if _seconds(values).max() < 13 * _HOUR and not names_a_time(name):
        return False
    month, day = r"(0?[1-9]|1[0-2])", r"(0?[1-9]|[12]\d|3[01])"
    # A day of 00 stands for an unknown one.
    date = rf"^(\d+\.{month}|{month}\.{day}|00\.00)\."
    others: int = len(values) - pc.sum(pc.match_substring_regex(values, date)).as_py()
    return others == len(values) or others >= max(3, len(values) / 4)


def _seconds(values: pa.Array) -> Floats:
    """Return the seconds since midnight, or NaN."""
    parts = pc.extract_regex(values, _CLOCK).flatten()
    hour, minute, second = (_numbers(part) for part in parts[:3])
    half = np.asarray(pc.utf8_lower(parts[3]).fill_null(""))
    has_half = half != ""
    hours = np.where(has_half, hour % 12 + 12 * (half == "p"), hour)
    seconds = hours * _HOUR + np.nan_to_num(minute) * 60 + np.nan_to_num(second)
    fits = np.where(has_half, hour <= 12, ~np.isnan(minute) & (seconds <= 24 * _HOUR))
    return np.where(fits, seconds % (24 * _HOUR), np.nan)


def _numbers(digits: pa.Array) -> Floats:
    digits = pc.if_else(pc.equal(digits, ""), None, pc.replace_substring(digits, ",", "."))
    return np.asarray(digits.cast(pa.float64()))
