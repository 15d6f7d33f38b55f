import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from heldout.errors import HeldoutError
from heldout.reading.formats.source import check_size


def test_too_many_columns_are_refused(read):
    with pytest.raises(HeldoutError, match="more than 50,000 columns"):
        read("y" + ",x" * 50_000 + "\n0" + ",1" * 50_000, separator=",")


def test_too_many_rows_are_refused(read):
    million = pa.table({"y": pa.nulls(10**6, pa.bool_())})
    with pq.ParquetWriter("table.parquet", million.schema) as writer:
        for _ in range(51):
            writer.write(million)
    with pytest.raises(HeldoutError, match="more than 50,000,000 rows"):
        read(path="table.parquet")


def test_rows_times_columns_have_their_own_limit(tmp_path):
    check_size(tmp_path, rows=2_000_000, columns=1000)
    with pytest.raises(HeldoutError, match="more than 2,000,000,000 cells"):
        check_size(tmp_path, rows=2_000_001, columns=1000)


def test_a_thousand_classes_are_the_most(read):
    content = "x,y\n" + "".join(f"1,{n}\n" for n in range(1000))
    assert len(read(content, task="multiclass").schema.task.classes) == 1000
    with pytest.raises(HeldoutError, match="1,001 different labels, and the limit is 1,000"):
        read(content + "1,1000\n", task="multiclass")


def test_a_temporary_folder_that_fails_is_named_and_the_file_is_not_blamed(read, monkeypatch):
    monkeypatch.setattr("heldout.reading.formats.spill._IN_MEMORY_BYTES", 1)
    with monkeypatch.context() as patched:
        patched.setattr("tempfile.tempdir", "/absent")
        with pytest.raises(HeldoutError, match=r"unpacked in /absent .* set TMPDIR"):
            read("x,y\n1,0\n2,1\n")
