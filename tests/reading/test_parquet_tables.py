import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from heldout.config.data import Dialect
from heldout.reading.new_rows import read_external, read_new_rows

FILE = "table.parquet"
MONTHS = pd.PeriodIndex(["2021-01", "2021-03", "1969-12"], freq="M")
STARTS = [datetime(2021, 1, 1), datetime(2021, 3, 1), datetime(1969, 12, 1)]
ORDINALS = [612, 614, -1]


@pytest.fixture
def indexed():
    index = pd.RangeIndex(10, 18, 2, name="visit")
    pd.DataFrame({"x": [1, None, 3, 4], "y": [0, None, 1, 0]}, index=index).to_parquet(FILE)


@pytest.fixture
def monthly():
    pd.DataFrame({"month": MONTHS, "y": [0, 1, 0]}).to_parquet(FILE)


def test_a_named_range_index_is_left_out_and_reported_unless_the_config_names_it(read, indexed):
    samples = read(path=FILE)
    assert samples.table == read("x,y\n1,0\n3,1\n4,0\n").table
    (finding,) = samples.schema.findings
    assert finding.message.startswith("Left out 'visit', the index that pandas saved")


def test_a_named_range_index_gives_the_ids_of_a_study_and_of_new_rows(read, indexed):
    study = read(path=FILE, id="Visit")
    assert study.ids.to_pylist() == ["10", "14", "16"]
    assert (list(study.schema.features), study.schema.findings) == (["x"], [])
    assert read_new_rows(Path(FILE), Dialect(), study).table["sample_id"] == study.ids


@pytest.mark.parametrize(
    "keys", [{"features": ["visit"]}, {"split": {"column": "visit", "column_is_time": True}}]
)
def test_a_named_range_index_can_be_a_feature_or_the_time(read, indexed, keys):
    assert read(path=FILE, **keys).table["visit"].to_pylist() == [10, 14, 16]


def test_only_one_partition_need_have_the_index(read, write, indexed):
    samples = read(path={"train": FILE, "test": write("x,y\n5,1\n")})
    assert list(samples.schema.features) == ["x"]


def test_an_index_does_not_hide_a_column_of_its_name(read):
    frame = pd.DataFrame({"id": ["a", "b"], "y": [0, 1]}).rename_axis("ID")
    frame.to_parquet(FILE)
    assert read(path=FILE, id="ID").ids.to_pylist() == ["a", "b"]


def test_an_index_that_no_longer_fits_the_rows_is_ignored(read, indexed):
    pq.write_table(pq.read_table(FILE).take([0, 2]), FILE)
    assert read(path=FILE).schema.findings == []


@pytest.mark.parametrize(
    ("frequency", "start"),
    [
        ("Y", datetime(2021, 1, 1)),
        ("Q-JAN", datetime(2021, 5, 1)),
        ("W", datetime(2021, 5, 10)),
        ("D", datetime(2021, 5, 12)),
        ("h", datetime(2021, 5, 12, 9)),
    ],
)
def test_a_period_is_the_date_on_which_it_starts(read, frequency, start):
    periods = pd.PeriodIndex(["2021-05-12 09:30", None], freq=frequency)
    pd.DataFrame({"when": periods, "y": [0, 1]}).to_parquet(FILE)
    assert read(path=FILE).table["when"].to_pylist() == [start, None]


def test_a_period_is_a_date_before_pandas_has_registered_its_type(monthly):
    script = (
        "from heldout.reading.samples import *;"
        f"print(read_samples(Data(path='{FILE}', target='y', task='binary'), SplitColumns())"
        ".table['month'].to_pylist())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == f"{STARTS}\n"


@pytest.mark.parametrize(
    "keys", [{"id": "month"}, {"categorical": "month"}, {"split": {"group": "month"}}]
)
def test_a_period_that_serves_as_a_name_keeps_its_number(read, monthly, keys):
    assert set(read(path=FILE, **keys).table["month"].to_pylist()) == set(map(str, ORDINALS))


@pytest.mark.parametrize(
    ("cells", "keys", "values"),
    [
        (ORDINALS, {}, ORDINALS),
        (ORDINALS, {"categorical": "month"}, list(map(str, ORDINALS))),
        (MONTHS, {}, STARTS),
    ],
)
def test_a_study_reads_periods_with_the_type_that_it_recorded(read, monthly, cells, keys, values):
    study = read("month,y\n{},0\n{},1\n{},0\n".format(*cells), **keys)
    assert read_new_rows(Path(FILE), Dialect(), study).table["month"].to_pylist() == values
    assert read_external(Path(FILE), Dialect(), study).table["month"].to_pylist() == values
