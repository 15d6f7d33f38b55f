import pytest


@pytest.mark.parametrize("cell", ["SÃO PAULO", "São  Paulo", "Sa\u0303o Paulo", "São Paulo\u200b"])
def test_a_word_takes_its_most_common_spelling(read_column, cell):
    assert read_column([cell, "São Paulo", "São Paulo"]) == ["São Paulo"] * 3


def test_joining_letter_cases_is_reported(read):
    (finding,) = read("x,y\nred,0\nred,1\nRED,1\n").schema.findings
    assert finding.columns == ["x"]
    assert "'RED' is read as 'red'" in finding.examples
    assert "data.match_case" in finding.message


def test_match_case_keeps_genotypes_apart(read_column):
    assert read_column(["AA", "Aa", "aa"], match_case=True) == ["AA", "Aa", "aa"]


def test_a_code_saved_as_a_float_is_the_same_code(read_column):
    assert read_column(["1", "1.0", "01"], categorical="x") == ["1", "1", "01"]
