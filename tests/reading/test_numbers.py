import random

import pytest

from heldout.errors import HeldoutError


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("1234.5", 1234.5),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1 234,5", 1234.5),
        ("1\u202f234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("1,234,567", 1234567),
        ("0,123", 0.123),
        ("1,5E-3", 0.0015),
        ("+.5", 0.5),
        ("\u22122", -2),
    ],
)
def test_a_number_reads_in_its_usual_spellings(read_column, cell, number):
    assert read_column([cell, "7"]) == [number, 7]


@pytest.mark.parametrize(("cell", "separator"), [("1,234", "\t"), ("1.234", ";")])
def test_a_mark_that_could_be_either_names_the_cell_and_the_key(read_column, cell, separator):
    with pytest.raises(HeldoutError, match=f"'x', data row 2: '{cell}' could.*data.decimal"):
        read_column(["7", cell], separator)


@pytest.mark.parametrize(("decimal", "number"), [(".", 1234), (",", 1.234)])
def test_the_decimal_key_settles_the_mark(read_column, decimal, number):
    assert read_column(["7", "1,234"], decimal=decimal) == [7, number]


@pytest.mark.parametrize(("other", "number"), [("0.5", 1234), ("0,5", 1.234)])
def test_another_column_settles_the_mark(read, other, number):
    assert read(f"x;z;y\n1,234;{other};0\n7;1;1\n").table["x"].to_pylist() == [number, 7]


def test_two_decimal_marks_in_one_column_are_refused(read_column):
    with pytest.raises(HeldoutError, match="data row 3: '3,5' is not a finite number"):
        read_column(["1.5", "2.5", "3,5"])


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "'."])
def test_random_numbers_survive_thousands_and_decimal_marks(read_column, marks):
    rng = random.Random(0)
    numbers = [round(rng.uniform(-1, 1) * 10 ** rng.randrange(9), 3) for _ in range(300)]
    cells = [f"{number:,.3f}".translate(str.maketrans(",.", marks)) for number in numbers]
    assert read_column(cells, ";") == numbers
