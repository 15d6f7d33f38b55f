"""Times of day as people write them: 14:45, 14:45:30, 18.00.00 and 2:45 PM."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Floats
from heldout.data.hints import names_a_duration, names_a_time

CLOCK_LIKE = r"(?i)^\d\d?(:[0-5]\d(:[0-5]\d([.,]\d+)?)?|(:\d\d){0,2}[ \x{a0}\x{202f}]*[ap]\.?m\.?)$"
_HOUR = 3_600
_CLOCK = (
    r"(?i)^(?P<hour>\d\d?)(?:[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d(?:[.,]\d+)?))?)?"
    r"[ \x{a0}\x{202f}]*(?:(?P<half>[ap])\.?m\.?)?$"
)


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
