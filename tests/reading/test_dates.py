import random
from datetime import datetime, timedelta

import pytest

from heldout.errors import HeldoutError


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%d-%b-%y",
        "%d%b%Y",
        "%d %B %Y",
        "%b %d, %Y",
        "%A, %B %d, %Y",
        "%Y-%m-%dT%H:%M:%S",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
    ],
)
def test_random_dates_survive_a_common_spelling(read_column, form):
    rng = random.Random(0)
    times = [datetime(1990, 1, 1) + timedelta(seconds=rng.randrange(10**9)) for _ in range(40)]
    cells = [time.strftime(form) for time in times]
    assert read_column(cells) == [datetime.strptime(cell, form) for cell in cells]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("August 3rd, 2021", datetime(2021, 8, 3)),
        ("2021-03", datetime(2021, 3, 1)),
        ("2021-03-01T01:00+02:00", datetime(2021, 3, 1, 1)),
        ("2023/03/11 1:05:00 PM GMT+1", datetime(2023, 3, 11, 13, 5)),
        ("2023/03/11 12:00:00 AM EST", datetime(2023, 3, 11)),
        ("Sat Mar 11 2023 09:30:00 GMT-0500 (Eastern Standard Time)", datetime(2023, 3, 11, 9, 30)),
        ("05/05/2021", datetime(2021, 5, 5)),
    ],
)
def test_a_date_with_one_meaning_is_read(read_column, cell, expected):
    assert read_column([cell, "NA"]) == [expected, None]


@pytest.mark.parametrize(
    ("cell", "forms"),
    [
        ("01/02/2020", '"%d/%m/%Y" or "%m/%d/%Y"'),
        ("01.02.2020 10:30", '"%d.%m.%Y %H:%M" or "%m.%d.%Y %H:%M"'),
        ("21-03-15", '"%d-%m-%y" or "%y-%m-%d"'),
    ],
)
def test_a_date_with_two_meanings_offers_both_formats(read_column, cell, forms):
    with pytest.raises(HeldoutError, match=f"'{cell}' could .* data.date_format: {forms}"):
        read_column([cell, cell])


@pytest.mark.parametrize(
    ("cell", "form", "expected"),
    [
        ("01/02/2020", "%d/%m/%Y", datetime(2020, 2, 1)),
        ("01/02/2020", "%m/%d/%Y", datetime(2020, 1, 2)),
        ("20200102", "%Y%m%d", datetime(2020, 1, 2)),
        ("2020-01-02", "%d/%m/%Y", datetime(2020, 1, 2)),
    ],
)
def test_date_format_settles_the_form(read_column, cell, form, expected):
    assert read_column([cell, cell], date_format=form) == [expected] * 2


def test_date_format_leaves_numbers_alone(read_column):
    assert read_column(["1.5", "2020"], date_format="%d/%m/%Y") == [1.5, 2020]


@pytest.mark.parametrize("keys", [{}, {"date_format": "%m/%d/%y"}])
def test_a_birth_in_1950_does_not_move_to_2050(read_column, keys):
    with pytest.raises(HeldoutError, match="data row 2: '1/20/50' could be in either century"):
        read_column(["3/25/80", "1/20/50"], **keys)


@pytest.mark.parametrize("cell", ["2021-02-30", "soon", "today"])
def test_a_cell_that_is_no_date_is_named(read_column, cell):
    with pytest.raises(HeldoutError, match=f"data row 3: '{cell}' is not a date"):
        read_column(["2021-01-13", "2021-01-14", cell])


def test_day_first_and_month_first_in_one_column_are_refused(read_column):
    with pytest.raises(HeldoutError, match="data row 3: '01/15/2021' is not a date"):
        read_column(["13/01/2021", "14/01/2021", "01/15/2021"])


def test_a_date_format_with_an_unknown_directive_is_named(read_column):
    with pytest.raises(HeldoutError, match=r"data.date_format: 'Q' is a bad directive"):
        read_column(["2021-01-13", "2021-01-14"], date_format="%Q")


@pytest.mark.parametrize("mark", "/.")
def test_dates_that_fit_better_with_their_year_first_are_ambiguous(read_column, mark):
    cells = [day.replace("/", mark) for day in ("21/03/15", "22/11/30")]
    with pytest.raises(HeldoutError, match=r"two orders.*data\.date_format"):
        read_column(cells)
    assert read_column(cells, date_format=mark.join(["%y", "%m", "%d"]))[0] == datetime(2021, 3, 15)
    assert read_column(["15/03/21", "30/11/22"])[0] == datetime(2021, 3, 15)


@pytest.mark.parametrize("zone", ["GMT+1", "UTC+01:00", "+0100"])
def test_an_offset_east_of_greenwich_is_earlier_in_utc(read, zone):
    rows = f"1,2023/03/11 12:00:00 PM {zone},0\n2,2023/03/11 11:30:00 AM GMT-3,1\n"
    table = read(f"x,when,y\n{rows}", split={"column": "when", "column_is_time": True}).table
    assert table["when"].to_pylist() == [datetime(2023, 3, 11, 11), datetime(2023, 3, 11, 14, 30)]


def test_short_dates_that_are_as_likely_with_their_year_first_are_refused(read_column):
    with pytest.raises(HeldoutError, match="two orders"):
        read_column(["05/03/28", "24/11/02", "14/07/15"])


@pytest.mark.parametrize(
    ("cell", "date_format"),
    [("02JAN2023:12:30:00", None), ("20230102123000+0100", "%Y%m%d%H%M%S%z")],
)
def test_times_from_sas_and_hl7_are_read(read_column, cell, date_format):
    assert read_column([cell] * 2, date_format=date_format) == [datetime(2023, 1, 2, 12, 30)] * 2
