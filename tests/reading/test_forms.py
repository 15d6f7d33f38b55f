"""What reading learned from the study's table holds for every later file."""

from datetime import datetime
from pathlib import Path

import pytest

from heldout.config.data import Dialect
from heldout.errors import HeldoutError
from heldout.reading.new_rows import read_new_rows


@pytest.fixture
def later(read, write):
    """Read cells as the column `x` of new rows, after a study of the `trained` cells."""

    def later(trained, cells, separator="\t"):
        rows = "".join(f"{cell}\t{row % 2}\n" for row, cell in enumerate(trained * 2))
        study = read(f"x\ty\n{rows}")
        rows = "".join(f'"{cell}"{separator}a\n' for cell in cells)
        found = read_new_rows(Path(write(f"x{separator}note\n{rows}", "new.csv")), Dialect(), study)
        assert found.findings == []
        return found.table["x"].to_pylist()

    return later


@pytest.mark.parametrize(
    ("cells", "expected", "unit"),
    [
        (["12.5%", "4%", "NA"], [12.5, 4, None], "%"),
        (["$27,106", "-$5.50", "($1,200)", "0"], [27106, -5.5, -1200, 0], "$"),
        (["1 200,5 €", "3,25 €"], [1200.5, 3.25], "€"),
        (["USD 12", "USD 7"], [12, 7], "USD"),
        (["24.1 kg/m2", "30 kg/m2"], [24.1, 30], "kg/m2"),
        (["4.5 x10^9/L", "7 x10^9/L"], [4.5, 7], "x10^9/L"),
        (["60 mL/min/1.73m2", "90 mL/min/1.73m2"], [60, 90], "mL/min/1.73m2"),
        (["1 year", "3 years"], [1, 3], "year"),
    ],
)
def test_one_unit_throughout_is_dropped_and_recorded(read, cells, expected, unit):
    samples = read("x\ty\n" + "".join(f"{cell}\t{row % 2}\n" for row, cell in enumerate(cells)))
    assert samples.table["x"].to_pylist() == expected
    assert samples.schema.forms["x"].unit == unit


@pytest.mark.parametrize(
    ("frame", "odd", "message"),
    [
        ("{} kg", "150 lb", "'150 lb' is in another unit"),
        ("${}", "€5", "'€5' is in another unit"),
        ("{}%", "0.125", "'0.125' is in another unit"),
        ("{}", "5 mg", "'5 mg' has a unit"),
        ("{} mg", "<0.01 mg", "'<0.01 mg' is a detection limit"),
        ("{}", "<0.01", "'<0.01' is a detection limit"),
    ],
)
def test_mixed_units_and_limits_are_errors(read_column, frame, odd, message):
    with pytest.raises(HeldoutError, match=message):
        read_column([*(frame.format(n) for n in range(10, 40)), odd])


@pytest.mark.parametrize(
    "cells",
    [
        ["4th", "9th"],
        ["12B", "14B"],
        ["1980s", "1990s"],
        ["1. Yes", "2. No"],
        ["1) low", "2) high"],
    ],
)
def test_ranks_and_codes_are_no_amounts(read_column, cells):
    assert read_column(cells) == cells


def test_capitals_before_a_number_are_no_currency(read_column):
    assert read_column(["DRG 470", "DRG 871"]) == ["DRG 470", "DRG 871"]


def test_euros_can_have_a_point_between_their_thousands(read_column):
    with pytest.raises(HeldoutError, match="a decimal mark or a thousands mark"):
        read_column(["78.248 €", "950 €"])
    assert read_column(["78.248 €", "9.5 €"]) == [78.248, 9.5]


def test_spellings_of_yes_and_no_are_two_values(read_column):
    assert read_column(["True", "yes", "1", "True", "0", "No", "0"]) == [*["True"] * 4, *"000"]


@pytest.mark.parametrize(
    ("trained", "cells", "separator", "expected"),
    [
        (["True", "False"], ["1", "0", "yes", "N", "1.0", "FALSE"], ",", ["True", "False"] * 3),
        (["Y", "N"], ["true", "0"], ",", ["Y", "N"]),
        (["0", "1"], ["True", "no"], ",", [1, 0]),
        (["13/08/2022", "01/02/2022"], ["10/08/2022"], ",", [datetime(2022, 8, 10)]),
        (["08/13/2022", "01/02/2022"], ["10.08.22"], ",", [datetime(2022, 10, 8)]),
        (["0.1", "low", "high"], ["0,1"], ";", ["0.1"]),
        (["007", "x", "y"], ["7"], ",", ["007"]),
        (["1.5", "2.25"], ["1,234"], ";", [1.234]),
        (["1,5", "2,25"], ["1,234"], ",", [1.234]),
        (["1,5", "2,25"], ["1.234"], ",", [1.234]),
        (["1.200,5", "2,25"], ["1.234"], "\t", [1234]),
        (["1200", "35"], ["1,234"], ",", [1234]),
        (["$27,106.50", "$5"], ["$1,234"], ",", [1234]),
        (["12.5%", "4%"], ["12.5"], ",", [12.5]),
    ],
)
def test_one_new_row_is_read_as_the_studys_rows_were(later, trained, cells, separator, expected):
    assert later(trained, cells, separator) == expected


TOKYO, NAIVE, UTC = (
    [f"2023-03-{day}T12:00:00{zone}" for day in (11, 12)] for zone in ("+09:00", "", "Z")
)


@pytest.mark.parametrize(
    ("trained", "cells"), [(TOKYO, NAIVE), (NAIVE, TOKYO), (TOKYO, TOKYO), (UTC, UTC), (UTC, NAIVE)]
)
def test_the_same_local_time_is_the_same_value_with_or_without_its_offset(later, trained, cells):
    assert later(trained, cells) == [datetime(2023, 3, day, 12) for day in (11, 12)]


@pytest.mark.parametrize(
    ("trained", "cells", "message"),
    [
        (TOKYO, UTC, "is in UTC, and the study's times are in local time"),
        (NAIVE, UTC, "is in UTC"),
        (UTC, TOKYO, "is a local time, and the study's times are in UTC"),
        (["5 kg", "7 kg"], ["11 lb"], "another unit: the study's numbers have 'kg'"),
        (["0.5", "0.7"], ["50%"], "another unit: the study's numbers have none"),
        (["12.5%", "4%"], ["0.125"], "could be a share or a percentage"),
        (["1", "2"], ["yes"], "is not a finite number"),
        (["1.5", "2.25"], ["1,234"], "a decimal mark or a thousands mark"),
    ],
)
def test_a_new_row_that_may_be_on_another_scale_is_refused(later, trained, cells, message):
    with pytest.raises(HeldoutError, match=message):
        later(trained, cells, ",")


@pytest.mark.parametrize("trained", [["1,5", "2,25"], ["1.5", "2.25"], ["1", "2"]])
def test_a_point_among_semicolons_is_a_decimal_mark_only_if_the_study_had_one_there(
    later, read, write, trained
):
    with pytest.raises(HeldoutError, match="a decimal mark or a thousands mark"):
        later(trained, ["1.250"], ";")
    rows = read_new_rows(
        Path(write("x;z\n1.250;a\n", "n.csv")), Dialect(), read("x;y\n.5;0\n2;1\n")
    )
    assert rows.table["x"].to_pylist() == [1.25]


def test_one_mistyped_date_does_not_turn_the_others_round(later):
    trained, cells = ["13/08/2022", "01/02/2022"], ["01/02/2023", "03/04/2023", "03/13/2023"]
    with pytest.raises(HeldoutError, match="'03/13/2023' is not a date like the others"):
        later(trained, cells)
    assert later(trained, [*cells, "03/14/2023", "03/15/2023"])[0] == datetime(2023, 1, 2)


def test_a_study_that_recorded_no_offsets_still_gets_utc(read, write):
    study = read(f"x,y\n{TOKYO[0]},0\n{TOKYO[1]},1\n")
    study = type(study)(study.table, study.schema.model_copy(update={"forms": {}}))
    rows = read_new_rows(Path("table.csv"), Dialect(), study)
    assert rows.table["x"][0].as_py() == datetime(2023, 3, 11, 3)
