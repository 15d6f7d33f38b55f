import uuid
from datetime import datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from heldout.errors import HeldoutError


@pytest.fixture
def read_parquet(read):
    def read_parquet(x, **keys):
        pq.write_table(pa.table({"x": x, "z": [1, 2], "y": [0, 1]}), "table.parquet")
        return read(path="table.parquet", **keys)

    return read_parquet


def test_parquet_reads_like_the_csv_of_the_same_frame(read):
    frame = pd.DataFrame(
        {
            "count": [1, 2, 3],
            "dose": [0.1, float("nan"), 2.5],
            "city": pd.Categorical(["Lyon", None, "Bern"]),
            "seen": pd.to_datetime(["2021-01-13", None, "2021-03-01"]),
            "y": [1.0, 0.0, None],
        },
        index=[9, 4, 7],
    )
    frame.to_parquet("table.parquet")
    from_parquet, from_csv = read(path="table.parquet"), read(frame.to_csv())
    assert from_parquet.schema == from_csv.schema
    assert from_parquet.table.to_pydict() == from_csv.table.to_pydict()


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (pa.array([True, None]), ["true", None]),
        (pa.array([Decimal("1.50"), None]), [1.5, None]),
        (pa.array([b"a", b"b"]), ["a", "b"]),
        (pa.array([" a ", "NA"], pa.large_string()), ["a", None]),
        (pa.array([0, None], pa.timestamp("ns", "Asia/Tokyo")), [datetime(1970, 1, 1, 9), None]),
    ],
)
def test_parquet_types_keep_their_values(read_parquet, column, values):
    assert read_parquet(column).table["x"].to_pylist() == values


@pytest.mark.parametrize(
    ("column", "ids"),
    [
        (pa.array([2**53, 2**53 + 1]), ["9007199254740992", "9007199254740993"]),
        (pa.array([1e10, 123456789012.0]), ["10000000000", "123456789012"]),
        (pa.array([b"p1", b"p2"]), ["p1", "p2"]),
    ],
)
def test_parquet_ids_are_spelled_as_in_a_csv(read_parquet, column, ids):
    assert read_parquet(column, id="x").ids.to_pylist() == ids


@pytest.mark.skipif(not hasattr(pa, "uuid"), reason="this pyarrow has no UUID type")
def test_parquet_uuids_are_ids(read_parquet):
    ids = [uuid.UUID(int=1), uuid.UUID(int=2)]
    column = pa.array([each.bytes for each in ids], pa.uuid())
    assert read_parquet(column, id="x").ids.to_pylist() == list(map(str, ids))


def test_a_missing_code_is_found_in_single_precision(read_parquet):
    samples = read_parquet(pa.array([-99.9, 2], pa.float32()), missing=[-99.9, "--5"])
    assert samples.table["x"].to_pylist() == [None, 2]


def test_a_column_of_vectors_is_refused_as_a_feature(read_parquet):
    with pytest.raises(HeldoutError, match=r"'x' of table.parquet holds vectors.*data.exclude"):
        read_parquet([[0.1, 0.2], [0.3, 0.4]])


@pytest.mark.parametrize("column", [[[1], [2]], pa.array([b"\xff", b"a"], pa.large_binary())])
def test_an_excluded_column_may_hold_anything(read_parquet, column):
    assert read_parquet(column, exclude="x").schema.features == {"z": "numeric"}


def test_an_unnamed_index_is_left_out_and_reported(read):
    schema = read(",x,y\n0,5,0\n1,6,1\n").schema
    assert list(schema.features) == ["x"]
    assert [(each.check, each.count) for each in schema.findings] == [("unnamed_columns", 1)]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("x,x,y\n1,2,0\n3,4,1\n", "a.csv", "several columns named 'x'"),
        ("n,y\na,0\nb,1\nTotal,1\n", "a.csv", "last row of a.csv starts with 'Total'"),
        ("n,y\na,0\nb,1\nAverage,0.5\n", "a.csv", "last row of a.csv starts with 'Average'"),
        ("x,y\n1,0\n", "a.parquet", "a.parquet can't be read as Parquet"),
        ("x,y\n1,0\n", "a.xlsx", "a.xlsx can't be read as a workbook"),
        ("PK", "a.csv.zip", r"is a \.zip file. Save the table as CSV"),
    ],
)
def test_a_file_that_is_no_table_of_samples_is_refused(read, content, name, message):
    with pytest.raises(HeldoutError, match=message):
        read(content, name)


def test_a_category_named_total_may_end_the_table(read_column):
    assert read_column(["total", "partial", "total"]) == ["total", "partial", "total"]


def test_a_missing_file_says_where_paths_start(read):
    with pytest.raises(HeldoutError, match=r"no file absent.csv.*a relative path starts at"):
        read(path="absent.csv")
