from datetime import date

import openpyxl
import pytest

from heldout.errors import HeldoutError
from tests.support.samples import as_values

ROWS = [
    ["id", "dose", "seen", "y"],
    ["007", 1.234, date(2021, 2, 1), True],
    [7, None, date(2021, 1, 2), False],
]
CSV = "id,dose,seen,y\n007,1.234,2021-02-01,true\n7,,2021-01-02,false\n"


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("book.xlsx")
    return "book.xlsx"


@pytest.mark.parametrize(
    ("sheets", "keys"),
    [
        ({"data": ROWS}, {}),
        ({"data": [["Dose study"], [], *([None, *row] for row in ROWS)]}, {}),
        ({"notes": [["From a registry"]], "blank": [], "data": ROWS}, {}),
        ({"old": ROWS[:2], "New": ROWS}, {"sheet": "new"}),
        ({"data": [["y", "a", "b", "c"], *ROWS]}, {"skip_rows": 1}),
        ({"data": ROWS[1:]}, {"columns": ROWS[0]}),
        ({"data": ROWS}, {"decimal": ","}),
    ],
)
def test_a_workbook_reads_like_the_csv(read, sheets, keys):
    assert as_values(read(path=workbook(**sheets), id="id", **keys)) == as_values(
        read(CSV, id="id")
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "tables in the sheets 'first', 'second'. Set data.sheet"),
        ({"sheet": "secnd"}, "no sheet 'secnd'. Did you mean 'second'"),
        ({"sheet": "blank"}, "book.xlsx is empty"),
        ({"sheet": "first", "columns": ["x", "y"]}, "4 columns, and data.columns has 2 names"),
    ],
)
def test_a_doubtful_sheet_is_refused(read, keys, message):
    with pytest.raises(HeldoutError, match=message):
        read(path=workbook(first=ROWS, second=ROWS, blank=[]), **keys)


def test_a_comma_in_a_cell_of_text_never_multiplies_numbers_by_a_thousand(read):
    path = workbook(data=[["answers", "dose", "y"], ["1,2", 1.234, 0], ["3", 2, 1]])
    with pytest.raises(HeldoutError, match=r"'dose'.*data.decimal"):
        read(path=path, exclude="answers")
    assert read(path=path, exclude="answers", decimal=".").table["dose"].to_pylist() == [1.234, 2]


def test_a_cell_that_is_merged_downwards_holds_for_each_of_its_rows(read):
    rows = [["Visits"], ["patient", "y"], ["a", 0], [None, 1], [None, 0], ["b", 1], [None, 0]]
    book = openpyxl.load_workbook(path := workbook(visits=rows))
    book.active.merge_cells("A3:A5")
    book.save(path)
    for keys in ({}, {"skip_rows": 1}):
        assert read(path=path, **keys).table["patient"].to_pylist() == [*"aaab", None]
