"""A date is read as `strftime` wrote it, or refused. It is never another date."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

from hypothesis import given
from hypothesis import strategies as st

from heldout.errors import HeldoutError
from tests.support.properties import seeded

DAYS = [
    *(
        order.replace(" ", mark)
        for order in ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y")
        for mark in "-/."
    ),
    *("%y-%m-%d", "%d-%b-%y", "%d-%b-%Y", "%d%b%Y", "%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y"),
]
# Each with the fields that it leaves out.
TIMES = {
    "": ("hour", "minute", "second", "microsecond"),
    " %H:%M": ("second", "microsecond"),
    " %I:%M %p": ("second", "microsecond"),
    " %H:%M:%S": ("microsecond",),
    " %I:%M:%S %p": ("microsecond",),
    " %H:%M:%S.%f": (),
}
OFFSETS = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))


def moments(first, last):
    years = st.datetimes(datetime(first, 1, 1), datetime(last, 12, 31))
    return st.lists(years, min_size=2, max_size=5)


@st.composite
def columns(draw):
    """Return dates, their cells in one form, and that form."""
    day, time = draw(st.sampled_from(DAYS)), draw(st.sampled_from(list(TIMES)))
    dates = draw(moments(1969, 2039) if "%y" in day else moments(1700, 2200))
    dates = [date.replace(**dict.fromkeys(TIMES[time], 0)) for date in dates]
    days = [date.strftime(day) for date in dates]
    if "%y" not in day and day != "%d%b%Y" and draw(st.booleans()):
        days = [re.sub(r"\b0", "", text) for text in days]
    cells = [text + date.strftime(time) for text, date in zip(days, dates, strict=True)]
    return dates, cells, day + time


@seeded
@given(columns())
def test_with_the_format_key_every_form_is_read(read_column, column):
    dates, cells, form = column
    assert read_column(cells, date_format=form) == dates


@seeded
@given(columns())
def test_without_the_key_a_form_is_read_or_refused(read_column, column):
    dates, cells, _ = column
    with suppress(HeldoutError):
        assert read_column(cells) == dates


@seeded
@given(moments(1700, 2200), st.data())
def test_a_feature_keeps_its_local_time_and_a_splits_time_becomes_utc(read, dates, data):
    local = [date.replace(tzinfo=UTC).astimezone(data.draw(OFFSETS)) for date in dates]
    rows = "".join(f"{it.isoformat()},{it.isoformat()},{n % 2}\n" for n, it in enumerate(local))
    table = read(f"x,when,y\n{rows}", split={"column": "when", "column_is_time": True}).table
    assert table["x"].to_pylist() == [date.replace(tzinfo=None) for date in local]
    assert table["when"].to_pylist() == dates
