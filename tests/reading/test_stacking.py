import pandas as pd
import pytest

from heldout.errors import HeldoutError


@pytest.fixture
def read_beside_train(read, write):
    def read_beside_train(test, **keys):
        files = {"train": write("x,z,y\n1,a,0\n2,b,1\n", "a.csv"), "test": write(test, "b.csv")}
        return read(path=files, **keys)

    return read_beside_train


def test_files_are_joined_by_column_name_and_say_their_partition(read_beside_train):
    samples = read_beside_train("Y;Z;X\n1;c;3,5\n")
    rows = samples.table.select(["sample_id", "x", "z", samples.schema.split_column]).to_pylist()
    assert [list(row.values()) for row in rows] == [
        ["test:1", 3.5, "c", "test"],
        ["train:1", 1, "a", "train"],
        ["train:2", 2, "b", "train"],
    ]


def test_files_may_differ_in_format(read, write):
    pd.DataFrame({"x": [0.5], "y": [1.0]}).to_parquet("b.parquet")
    samples = read(path={"train": write("x,y\n1,0\n2,1\n"), "test": "b.parquet"})
    assert samples.table["x"].to_pylist() == [0.5, 1, 2]
    assert samples.outcome.values.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("test", "keys", "message"),
    [
        ("x,z,y\n3,c,1\nfour,d,0\n", {}, "^b.csv, column 'x', data row 2: 'four'"),
        ("x,y\n3,1\n", {}, "b.csv lacks the columns 'z' of a.csv"),
        ("x,z,w,y\n3,c,d,1\n", {}, "a.csv lacks the columns 'w' of b.csv"),
        ("x,z,y\n3,a,1\n", {"id": "z"}, r"1 duplicate ID \('a'\)"),
    ],
)
def test_an_error_names_the_file_that_has_it(read_beside_train, test, keys, message):
    with pytest.raises(HeldoutError, match=message):
        read_beside_train(test, **keys)
