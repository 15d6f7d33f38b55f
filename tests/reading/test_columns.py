import pytest

from heldout.errors import HeldoutError


@pytest.mark.parametrize("cell", ["unknown", "1.2.3", "inf", "#DIV/0!"])
def test_a_stray_word_among_numbers_is_named(read_column, cell):
    message = f"table.csv, column 'x', data row 2: '{cell}' is not a finite number.*data.missing"
    with pytest.raises(HeldoutError, match=message):
        read_column(["1", cell, "3"])


@pytest.mark.parametrize("cell", ["<0.01", "< 5", ">1000", "≤2", "<LOD", "BLQ"])
def test_a_detection_limit_is_to_become_a_number_and_not_a_missing_value(read_column, cell):
    with pytest.raises(HeldoutError, match=f"'{cell}' is a detection limit.*a number") as raised:
        read_column(["1", cell, "3"])
    assert "data.missing" not in str(raised.value)


def test_a_detection_limit_that_is_listed_as_missing_gets_a_warning(read):
    samples = read("x,y\n<0.01,0\n2,1\n<0.01,1\n", missing=["<0.01"])
    assert samples.table["x"].to_pylist() == [None, 2, None]
    assert [(f.check, f.count) for f in samples.schema.findings] == [("limit_as_missing", 2)]


@pytest.mark.parametrize("spelling", ["{}.5", "2021-01-{}"])
def test_a_word_in_most_cells_does_not_turn_quantities_into_categories(read_column, spelling):
    cells = [spelling.format(n) for n in range(10, 25)] + ["not measured"] * 80
    with pytest.raises(HeldoutError, match=r"row 16 \(and 79 more\): 'not measured'"):
        read_column(cells)
    assert read_column(cells, missing="not measured").count(None) == 80


def test_a_stray_word_after_the_first_block_of_the_file_is_named(read):
    with pytest.raises(HeldoutError, match="data row 300001: 'p9'"):
        read("x,y\n" + "0.123456789012345,0\n" * 300_000 + "p9,1\n")


@pytest.mark.parametrize("cells", [["1st", "2nd", "3rd"], ["None", "-", "mild"], ["a", "b", "1"]])
def test_a_few_words_are_categories(read_column, cells):
    assert read_column(cells * 3) == cells * 3


def test_listed_codes_stay_text(read_column):
    assert read_column(["01", "1", "3+"], categorical="x") == ["01", "1", "3+"]


@pytest.mark.parametrize("cell", ["-999", "-999.0", "-999.0000", "-999,00", "-9.99e2"])
def test_a_missing_code_is_missing_however_it_is_spelled(read_column, cell):
    assert read_column([cell, "5"], missing=[-999]) == [None, 5]


def test_a_missing_code_is_no_class(read):
    samples = read("x,y\n1,0.0\n2,1.0\n3,-9.0\n", task="multiclass", missing=[-9])
    assert samples.schema.task.classes == ("0", "1")


def test_a_list_of_missing_words_replaces_the_default(read_column):
    assert read_column(["NA", "EU", "-"], missing=["-"]) == ["NA", "EU", None]
