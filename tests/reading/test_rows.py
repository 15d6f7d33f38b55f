import gzip
from pathlib import Path

import pytest

from heldout.config.data import Dialect
from heldout.errors import HeldoutError
from heldout.reading.new_rows import read_new_rows

FULL = 'y,a,b,site\n0,1,2,"north, upper"\n1,3,4,\n0,5,6,south\n1,7,,\n0,8,,\n1,9,,\n'
SHORT = FULL.replace(",,\n", "\n").replace(",\n", "\n")


@pytest.mark.parametrize(
    ("content", "name", "keys"),
    [
        (SHORT, "table.csv", {}),
        ("A title\n\n" + SHORT.replace("\n", "\r\n\r\n"), "table.csv", {}),
        (SHORT.encode("utf-16"), "table.csv", {"encoding": "utf-16"}),
        (gzip.compress(SHORT.encode(), mtime=0), "table.csv.gz", {}),
    ],
)
def test_dropped_trailing_cells_are_blanks_with_a_warning(read, content, name, keys):
    samples = read(content, name, **keys)
    assert samples.table == read(FULL).table
    (finding,) = samples.schema.findings
    assert (finding.check, finding.level, finding.count) == ("short_rows", "warning", 4)
    assert "4 rows with fewer cells than its header, first in data row 2" in finding.message


def test_short_rows_far_down_a_file_keep_their_place(read):
    rows = [f"{n % 2},{n}" + ("" if 200_000 <= n < 200_016 else ",1") for n in range(200_020)]
    table = read("y,a,b\n" + "\n".join(rows)).table
    assert table["a"].to_pylist() == list(range(200_020))
    assert table["b"].to_pylist() == [1] * 200_000 + [None] * 16 + [1] * 4


def test_short_rows_are_reported_for_each_partition_and_for_new_rows(read, write):
    study = read(path={"train": write(FULL, "a.csv"), "test": write(SHORT, "b.csv")})
    rows = read_new_rows(Path("b.csv"), Dialect(), study)
    for findings in (study.schema.findings, rows.findings):
        assert [each.message[:16] for each in findings] == ["b.csv has 4 rows"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SHORT + "0,1", "ends in a row of 2 cells.*cut off"),
        (FULL + "0,1,2\n", "ends in a row of 3 cells.*cut off"),
        (SHORT + '0,1,2,"nor', "not closed.*cut off"),
        (SHORT + "Source: a registry\nExported in May\n", "a row of 1 cell .* remove notes"),
        (SHORT + "0,1,2,north,upper\n", "a row of 5 cells among rows of 4"),
        ("y,a,note,b\n0,1,one\ntwo,2\n1,3,c,4\n0,5,d,6\n", "two short rows that add up to one"),
        ("y,weight, kg,age\n0,70,31\n1,80,45\n", "4 names in its header, and no row with as many"),
    ],
)
def test_rows_that_are_short_for_another_reason_are_refused(read, content, message):
    with pytest.raises(HeldoutError, match=message):
        read(content)


@pytest.mark.parametrize("tail", ["\r\n,,,", "\r\n,,,\r\n", "\n"])
def test_a_short_last_row_is_whole_if_other_rows_are_short_and_it_has_ended(read, tail):
    assert read(f"{SHORT}0,1{tail}").table == read(f"{FULL}0,1,,\n").table
