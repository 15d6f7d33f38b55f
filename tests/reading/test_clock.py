from datetime import datetime, time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from heldout.config.data import Dialect
from heldout.core.samples import load_samples
from heldout.errors import HeldoutError
from heldout.evaluation.subgroups import subgroups_of
from heldout.features.preprocessing import Preprocessing
from heldout.reading.new_rows import read_new_rows
from heldout.study.opening import content_digest
from tests.support.samples import audit_of, external_of, plain, samples_of

HOURS = [f"{hour:02}:45" for hour in range(24)]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("14:45", time(14, 45)),
        ("7:05:09", time(7, 5, 9)),
        ("14:45:30.25", time(14, 45, 30, 250_000)),
        ("18.00.00", time(18)),
        ("14.45", time(14, 45)),
        ("2:45 PM", time(14, 45)),
        ("12:10 a.m.", time(0, 10)),
        ("12pm", time(12)),
        ("24:00", time(0)),
        ("NA", None),
    ],
)
def test_a_listed_column_is_a_time_of_day(read_column, cell, expected):
    assert read_column([cell, "09:00"], time_of_day="X") == [expected, time(9)]


@pytest.mark.parametrize("cell", ["25:10", "24:01", "12:60", "14", "14.5", "13:00 PM", "noon"])
def test_what_no_clock_shows_is_refused(read_column, cell):
    with pytest.raises(HeldoutError, match=f"data row 2: '{cell}' is not a time of day"):
        read_column(["09:00", cell], time_of_day="x")


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx"])
def test_a_files_own_times_are_times(read, name):
    times = [time(0), time(23, 59, 1)]
    table = pd.DataFrame({"x": times, "y": [0, 1]})
    (table.to_parquet if "parquet" in name else table.to_excel)(name, index=False)
    assert read(path=name).table["x"].to_pylist() == times


def test_clock_times_need_no_key(read_column):
    assert read_column(["2:45 PM", "9 am", "NA"]) == [time(14, 45), time(9), None]
    assert read_column(HOURS) == [time(hour, 45) for hour in range(24)]
    with pytest.raises(HeldoutError, match="'late' is not a time of day"):
        read_column([*HOURS, "late"])


def test_a_column_cannot_be_listed_as_both(read_column):
    with pytest.raises(ValueError, match="categorical or time_of_day, not both"):
        read_column(HOURS, time_of_day="x", categorical="x")


def test_dotted_times_that_cannot_be_dates_need_no_key(read_column):
    assert read_column([f"{hour:02}.00.00" for hour in range(24)]) == [*map(time, range(24))]


def test_dotted_dates_stay_dates(read_column):
    cells = ["13.05.21", "01.02.20"]
    assert read_column(cells) == [datetime(2021, 5, 13), datetime(2020, 2, 1)]
    with pytest.raises(HeldoutError, match=r"two orders.*data\.time_of_day"):
        read_column(["01.02.03", "04.05.06"])
    with pytest.raises(HeldoutError, match=r"'13\.13\.21' is not a date"):
        read_column([*cells, "13.13.21"])


def test_a_time_of_day_cannot_order_a_split(read):
    with pytest.raises(HeldoutError, match=r"neither dates nor numbers, but '18\.00\.00'"):
        read("t,y\n18.00.00,0\n19.00.00,1\n", split={"column": "t", "column_is_time": True})


def test_models_see_the_end_of_the_day_next_to_its_start():
    samples = samples_of(plain(4, x=["23:59", "00:00", "06:00", None]), time_of_day="x")
    fitted = Preprocessing.model_validate_json(Preprocessing.fit(samples).model_dump_json())
    assert [c.name or c.kind for c in fitted.columns()] == ["day sine", "day cosine", "missing"]
    expected = [[0, 1, 0], [0, 1, 0], [1, 0, 0], [0, 0, 1]]
    np.testing.assert_allclose(fitted.transform(samples.table), expected, atol=0.005)


@pytest.mark.parametrize(
    ("keys", "cells", "expected"),
    [
        ({"categorical": "x"}, HOURS, "01:45"),
        ({"categorical": "x"}, [f"{hour:02}.45.00" for hour in range(24)], "01.45.00"),
        ({"time_of_day": "x"}, HOURS, time(1, 45)),
    ],
)
def test_other_rows_get_the_type_that_the_study_recorded(write, keys, cells, expected):
    samples_of(plain(24, x=cells), **keys).save(Path("samples.parquet"), {})
    study = load_samples(Path("samples.parquet"))
    rows = read_new_rows(Path(write(f"x\n{cells[1]}\n")), Dialect(), study)
    assert rows.table["x"].to_pylist() == [expected]
    assert external_of(plain(24, x=cells), study).table["x"][1].as_py() == expected


def test_a_look_rests_on_the_times_themselves():
    first, again, other = (
        samples_of(plain(24, x=cells), time_of_day="x") for cells in (HOURS, HOURS, HOURS[::-1])
    )
    assert content_digest(first) == content_digest(again) != content_digest(other)


def test_times_are_summarised_and_are_no_identifier():
    cells = [f"{minute // 60:02}:{minute % 60:02}" for minute in range(200)]
    audit = audit_of(plain(t=cells), time_of_day="t")
    assert audit.findings == []
    assert min(p.features["t"]["min"] for p in audit.partitions.values()) == "00:00:00"


def test_subgroups_of_times_are_quartiles():
    table = samples_of(plain(24, x=HOURS), time_of_day="x").table
    slices = subgroups_of(table, "x", Dialect(), [])
    assert (len(slices), slices["00:45:00 to 05:45:00"].sum()) == (4, 6)
