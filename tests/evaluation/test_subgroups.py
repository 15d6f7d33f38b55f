from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from heldout.config.data import Dialect
from heldout.evaluation.subgroups import MAX_SLICES, subgroups_of


def sizes(values, codes=()):
    """Return each slice's size, having checked that every row is in exactly one."""
    slices = subgroups_of(pa.table({"x": values}), "x", Dialect(), list(codes))
    assert (np.sum(list(slices.values()), axis=0) == 1).all()
    return {name: rows.sum() for name, rows in slices.items()}


def test_each_value_is_a_slice_and_so_are_the_missing_ones():
    assert sizes(["f", "m", None, "F", "f", "NA"] * 5) == {"f": 15, "m": 5, "(missing)": 10}


def test_a_value_of_fewer_than_five_rows_is_pooled_and_unnamed():
    assert sizes(["clerk"] * 5 + ["judge"] * 4 + ["pope"]) == {"clerk": 5, "(other)": 5}
    assert sizes([f"name {row}" for row in range(30)]) == {"(other)": 30}
    assert sizes([datetime(1950, 3, day) for day in range(1, 9)]) == {"(other)": 8}


def test_a_column_without_any_value_is_one_slice():
    assert sizes(pa.array([None, None], pa.string())) == {"(missing)": 2}


def test_a_few_numbers_are_values():
    assert sizes([1.0, 2.0, 2.0] * 5) == {"1": 5, "2": 10}


@pytest.mark.parametrize("typed", [float, str])
def test_many_numbers_are_cut_into_quartiles(typed):
    found = sizes([*map(typed, range(100, 0, -1)), None])
    assert found == {"1 to 25": 25, "26 to 50": 25, "51 to 75": 25, "76 to 100": 25, "(missing)": 1}


@pytest.mark.parametrize(
    ("start", "step", "first"),
    [
        (1 / 3, 1 / 7, "0.333333 to 1.61905"),
        (12_345_678, 1, "12345678 to 12345687"),
        (1, 1e-8, "1 to 1.00000009"),
    ],
)
def test_a_quartiles_name_has_the_digits_that_it_needs(start, step, first):
    found = sizes([start + step * n for n in range(40)])
    assert (next(iter(found)), list(found.values())) == (first, [10] * 4)


@pytest.mark.parametrize(
    ("dates", "first"),
    [
        ([datetime(1950 + n, 3, 17) for n in range(40)], ("1950 to 1959", 10)),
        ([datetime(2020, 1, 1) + timedelta(n) for n in range(366)], ("2020-01 to 2020-03", 91)),
        ([datetime(2020, 1, 1) + timedelta(n) for n in range(40)], ("2020-01 to 2020-01", 31)),
        (
            [datetime(2020, 1, 1) + timedelta(hours=n) for n in range(8 * 24)],
            ("2020-01-01 to 2020-01-02", 48),
        ),
    ],
)
def test_dates_are_cut_between_periods_that_are_no_rows_own(dates, first):
    assert next(iter(sizes(dates).items())) == first


@pytest.mark.parametrize("common", [0.0, 99.0])
def test_a_value_that_fills_most_rows_does_not_swallow_the_rest(common):
    found = sizes([common] * 270 + [float(value) for value in range(1, 31)])
    assert found == {f"{common:g} to {common:g}": 270, "1 to 30": 30}


def test_codes_are_never_cut_into_quartiles():
    assert len(sizes([str(code) for code in range(30)] * 5, codes=["x"])) == 30


def test_the_rarest_values_are_pooled_past_the_limit():
    found = sizes([*(f"site {letter}" for letter in map(chr, range(0x4E00, 0x4E3C))), "z", "z"] * 5)
    assert (len(found), found["z"], found["(other)"]) == (MAX_SLICES + 1, 10, 55)


def test_a_value_spelled_like_the_missing_slice_loses_no_rows():
    assert sizes(["(missing)", None, "a"] * 5) == {"(missing)": 10, "a": 5}
