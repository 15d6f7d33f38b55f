"""Headers of several rows, and tables whose samples lie in columns."""

import csv
import io
from pathlib import Path

import openpyxl
import pytest

from heldout.config.data import Dialect
from heldout.errors import HeldoutError
from heldout.reading.new_rows import read_new_rows

NAMES = ["id", "age", "dose", "town", "y"]
ROWS = [[f"p{n}", 30 + n, n / 4, "AB"[n % 2], n % 2] for n in range(8)]
QUESTIONS = [
    "Response ID",
    "1. How old are you?",
    "Your dose, in mg",
    "Where?",
    "Would you return?",
]
IMPORT_IDS = [f'{{"ImportId":"QID{n}"}}' for n in range(5)]


def saved(rows, name="table.csv"):
    if name.endswith("xlsx"):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(name)
    else:
        csv.writer(text := io.StringIO()).writerows(rows)
        Path(name).write_text(text.getvalue())
    return name


either_format = pytest.mark.parametrize("name", ["table.csv", "table.xlsx"])


@either_format
@pytest.mark.parametrize(
    "extra",
    [
        [QUESTIONS, IMPORT_IDS],
        [QUESTIONS],
        [[None, "Open-Ended Response", None, "Response", "Response"]],
        [[None, "years", "10^9/L", None, None]],
        [[None, None, "(mg)", None, None]],
        [QUESTIONS, [None, "years", "mg", None, None]],
    ],
)
def test_rows_of_questions_or_units_are_part_of_the_header(read, name, extra):
    samples = read(path=saved([NAMES, *extra, *ROWS], name), id="id")
    assert samples.table == read(path=saved([NAMES, *ROWS]), id="id").table
    assert [(f.check, f.count) for f in samples.schema.findings] == [("header_rows", len(extra))]


@pytest.mark.parametrize(
    "first",
    [["p9", "old", 1, "A", 0], ["p9", "old", "some", "A", 0], ["p9", "<18", "<1", "C", None]],
)
def test_a_first_sample_with_wrong_cells_is_no_part_of_the_header(read, first):
    with pytest.raises(HeldoutError, match="column 'age', data row 1"):
        read(path=saved([NAMES, first, *ROWS]), id="id")


@either_format
@pytest.mark.parametrize(
    "header",
    [
        [[None, "Before", None, "After", None], ["y", "size", "tone", "size", "tone"]],
        [["y", "Before", None, "After", None], [None, "size", "tone", "size", "tone"]],
        [[None, "Before", "Before", "After", "After"], ["y", "size", "tone", "size", "tone"]],
        [["A title"], [], [None, "Before", None, "After"], ["y", "size", "tone", "size", "tone"]],
    ],
)
def test_an_upper_row_tells_repeated_names_apart(read, name, header):
    path = saved([*header, [0, 1, 2, 3, 4], [1, 5, 6, 7, 8]], name)
    expected = {"Before size": 1, "Before tone": 2, "After size": 3, "After tone": 4}
    assert read(path=path).table.drop_columns(["sample_id", "y"]).to_pylist()[0] == expected
    assert read(path=path, target="after size", task="regression").outcome.values.tolist() == [3, 7]


@pytest.mark.parametrize("cell", ["0{}JAN2019", "{}0 months"])
def test_a_first_sample_whose_values_have_letters_is_kept(read, cell):
    rows = [
        [f"P{n}", cell.format(n), cell.format(9 - n), "yes" if n > 1 else "no"] for n in range(1, 9)
    ]
    assert len(read(path=saved([["id", "first", "last", "y"], *rows]), id="id")) == 8


def test_new_rows_of_a_spectrum_are_not_taken_for_samples_in_columns(read):
    rows = [[f"s{n}", n, n / 2, n % 2] for n in range(4)]
    study = read(path=saved([["id", 400, 402, "y"], *rows]), id="id")
    path = saved([["id", 400, 402], *(row[:-1] for row in rows)], "new.csv")
    assert read_new_rows(Path(path), Dialect(), study).table["402"].equals(study.table["402"])


@pytest.mark.parametrize("name", ["{}_s_at", "{}"])
def test_samples_in_columns_are_found_where_genes_have_numbers_for_names(read, name):
    lines = [[name.format(1000 + gene), *range(gene, gene + 4)] for gene in range(5)]
    with pytest.raises(HeldoutError, match="samples seem to lie in columns"):
        read(path=saved([["gene", *"abcd"], ["y", 0, 1, 0, 1], *lines]))


def test_a_title_does_not_join_a_sound_header(read):
    assert read(path=saved([["Doses", None, "2021"], NAMES, *ROWS])).table.column_names[1:] == NAMES


@either_format
@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("place", [0, 1, 250])
def test_samples_in_columns_are_named_and_then_read(read, name, task, place):
    labels = [n % 2 if task == "binary" else n + 0.5 for n in range(6)]
    lines = [[f"G{gene}", *(gene + n / 8 for n in range(6))] for gene in range(250)]
    lines.insert(place, ["y", *labels])
    path = saved([["gene", *"abcdef"], *lines], name)
    with pytest.raises(HeldoutError, match=r"samples seem to lie in columns.*data\.transpose"):
        read(path=path, task=task)
    study = read(path=path, task=task, transpose=True, id="sample")
    assert (study.ids.to_pylist(), study.outcome.values.tolist()) == (list("abcdef"), labels)
    assert study.table["G3"].to_pylist() == [3 + n / 8 for n in range(6)]

    plain = saved(zip(["sample", *"abcdef"], *lines, strict=True), "plain.csv")
    for other in (path, plain):
        rows = read_new_rows(Path(other), Dialect(transpose=True), study).table
        assert rows["G3"].equals(study.table["G3"])
