import pytest

from heldout.errors import HeldoutError
from tests.support.samples import as_values

CLEAN = "dose,city,y\n-1.5,New York,0\n20,NA,1\n3,Bern,1\n"
ALIGNED = 'dose   city        y\n-1.5   "New York"  0\n20     NA          1\n3      Bern        1\n'
FROM_R = '"dose" "city" "y"\n"1" -1.5 "New York" 0\n"2" 20 NA 1\n"7" 3 "Bern" 1\n'
FROM_R_WITH_TABS = FROM_R.replace(" ", "\t").replace("New\tYork", "New York")

SAME_TABLE = {
    "aligned left": ALIGNED,
    "indented, with trailing spaces": "  " + ALIGNED.replace("\n", "  \n  "),
    "CRLF and a byte-order mark": "\ufeff" + ALIGNED.replace("\n", "\r\n"),
    "title": "Doses, 2021\n\n" + ALIGNED,
    "rule under the header": ALIGNED.replace("y\n", "y\n----   ----        --\n"),
    "decimal comma": ALIGNED.replace("-1.5", "-1,5").replace("20", "20,0").replace("3 ", "3,0"),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_columns_aligned_with_spaces_read_like_the_csv(read, content):
    assert as_values(read(content, "table.txt")) == as_values(read(CLEAN))


def test_aligned_columns_need_no_header(read):
    assert read(ALIGNED.split("\n", 1)[1], columns=["dose", "city", "y"]) == read(CLEAN)


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (FROM_R, {}),
        (FROM_R, {"separator": " "}),
        (FROM_R_WITH_TABS, {}),
        (FROM_R_WITH_TABS.replace('"', ""), {}),
        (FROM_R_WITH_TABS.replace("\t", ","), {}),
    ],
)
def test_the_row_names_of_write_table_are_left_out_and_reported(read, content, keys):
    samples = read(content, **keys)
    assert samples.table == read(CLEAN).table
    assert [(each.check, each.count) for each in samples.schema.findings] == [
        ("unnamed_columns", 1)
    ]


def test_a_quote_that_r_escaped_stays_in_its_cell(read):
    assert read(FROM_R.replace("Bern", r"5\" disk")).table["city"][2].as_py() == '5" disk'


def test_a_separator_after_each_row_does_not_make_row_names(read):
    assert read("x\ty\n5\t0\t\n6\t1\t\n").table["x"].to_pylist() == [5, 6]


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (ALIGNED.replace("NA", "  "), {}, "a row of 2 cells among rows of 3: '20 1'. Write NA"),
        (ALIGNED.replace('"', ""), {}, "a row of 4 cells .* holds a space in quotes"),
        (ALIGNED.replace('York"', "York"), {}, "a quote that is not closed"),
        (ALIGNED, {"separator": " "}, "leave data.separator out"),
        ("n seen y\n1 2021-01-01 10:00 0\n2 2021-01-02 11:00 1\n", {}, "4 cells in a row"),
        ("n,x,y\n1,0,5,0\n2,1,5,1\n", {}, "4 cells in a row.*add a name for that column"),
        ("x\ty\na\t1\t0\na\t2\t1\n", {}, "3 cells in a row, and its header has 2 names"),
        ("body y\tseen\n0\t2021-01-01 10:00\n1\t2021-01-02 11:00\n", {}, "has no column 'y'"),
    ],
)
def test_cells_are_never_moved_to_make_rows_fit(read, content, keys, message):
    with pytest.raises(HeldoutError, match=message):
        read(content, **keys)


ARFF = "% A note\n@RELATION doses\n@attribute x numeric\n@attribute y {0,1}\n@data\n1.5,0\n2,1\n"


@pytest.mark.parametrize("name", ["doses.arff", "doses.txt"])
def test_arff_is_named_with_a_way_out(read, name):
    with pytest.raises(HeldoutError, match=r"is in Weka's ARFF format.*Save it as CSV"):
        read(ARFF, name)


def test_the_rows_of_arff_can_be_read_as_a_file_without_a_header(read):
    samples = read(ARFF, "doses.arff", skip_rows=5, columns=["x", "y"])
    assert samples.table["x"].to_pylist() == [1.5, 2]
