from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from heldout.errors import HeldoutError
from tests.support.samples import audit_of, external_of, plain, samples_of

RANDOM = np.random.default_rng(0)
LEVELS = RANDOM.gamma(3, 3, 200).round(1)
DAYS = [date(2020, 1, 1) + timedelta(3 * day) for day in range(200)]
BIRTHS = [date(1920, 2, 1) + timedelta(150 * day) for day in range(200)]


def found(samples):
    findings = [f for f in samples.schema.findings if f.check == "missing_code"]
    return {f.message.split()[0]: f.count for f in findings}


def with_codes(values, codes):
    cells = [*values, *(code for code, rows in codes.items() for _ in range(rows))]
    return samples_of(plain(len(cells), x=cells))


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (LEVELS, {"-200": 20}),
        (LEVELS - 10, {"-200": 3}),
        (LEVELS * 40 + 600, {"-200": 20}),
        (LEVELS, {"-999": 900}),
        (LEVELS, {"-9999": 1}),
        (LEVELS, {"999.9": 4}),
        (LEVELS, {"1e+20": 4}),
        (LEVELS, {"-999": 2, "9999": 5}),
        (np.arange(200) % 18, {"98": 3, "99": 7}),
        (np.arange(200) % 50, {"-1": 30}),
        (np.arange(200) % 5 + 1, {"9": 8}),
        (np.arange(200) % 5 + 1, {"7": 3, "9": 4}),
        (np.arange(200) % 31, {"77": 2, "99": 2}),
        (np.arange(200) % 2, {"-9": 8}),
        (DAYS, {"9999-12-31": 40}),
        (DAYS, {"0001-01-01": 1}),
        (DAYS, {"1970-01-01": 2, "2099-12-31": 3}),
        (DAYS, {"1899-12-30": 2, "1900-01-01": 3}),
        (BIRTHS, {"1900-01-01": 5}),
        (DAYS[:1] * 9, {"9999-12-31": 9}),
    ],
)
def test_a_code_is_named_with_its_count(values, codes):
    assert found(with_codes(values, codes)) == codes


@pytest.mark.parametrize(
    "values",
    [
        np.where(RANDOM.random(200) < 0.9, 0, 500 + LEVELS),
        RANDOM.negative_binomial(1, 0.01, 200),
        RANDOM.lognormal(20, 9, 200),
        RANDOM.poisson(6, 200) - 1,
        RANDOM.integers(88, 100, 200),
        np.minimum(RANDOM.integers(1200, size=200), 999),
        np.resize([-1, 0, 1], 200),
        np.resize([0, 3, 6, 9], 200),
        [date(year, 1, 1) for year in range(1900, 2000, 10)] * 5,
        [date(1970, 1, 1) + timedelta(day) for day in range(50)] * 2,
        BIRTHS,
    ],
)
def test_honest_values_are_no_code(values):
    assert found(with_codes(values, {})) == {}


def test_one_warning_covers_the_target_and_the_features():
    coded = np.where(np.arange(200) % 10, LEVELS, -200)
    columns = plain(x=coded[::-1], y=coded)
    (finding,) = samples_of(columns, task="regression").schema.findings
    assert (finding.columns, finding.count) == (["y", "x"], 40)
    for words in ("-200 ", "20 rows of the target 'y', 20 rows of 'x'", "data.missing"):
        assert words in finding.message
    mended = samples_of(columns, task="regression", missing=[-200])
    assert found(mended) == {}
    assert mended.outcome.values.mean() == pytest.approx(coded[coded > 0].mean())


def test_a_code_among_classes_is_named():
    columns = plain(y=np.resize([0, 1, 0, 1, -99], 200))
    assert found(samples_of(columns, task="multiclass")) == {"-99": 40}


def test_codes_in_an_external_set_are_named():
    study = samples_of(plain(x=LEVELS, y=LEVELS), task="regression")
    columns = plain(x=[*LEVELS[2:], -999, -999], y=[*LEVELS[1:], 9999])
    assert found(external_of(columns, study)) == {"-999": 2, "9999": 1}


def errors(columns, **data):
    return [f.columns for f in audit_of(columns, **data).findings if f.level == "error"]


def test_a_clear_code_stops_the_run_until_it_is_listed_or_declared_real():
    pressure = np.where(np.arange(200) % 20, 120 + LEVELS, -999)
    columns = plain(pressure=pressure, balance=np.arange(-1999, 2000, 20))
    assert errors(columns) == [["pressure"]]
    assert errors(columns, not_missing={"Pressure": -999}) == []
    assert errors(columns, missing={"pressure": [-999]}) == []
    table = samples_of(columns | {"z": ["NA", 1] * 100}, missing={"pressure": [-999]}).table
    assert [table[name].null_count for name in ("pressure", "balance", "z")] == [10, 0, 100]
    assert -999 in table["balance"].to_pylist()


def test_a_list_for_all_columns_can_stand_beside_those_for_one(read):
    table = read("a,b,y\n-,1,0\nNA,2,1\n", missing={"*": ["-"], "b": [2]}).table
    assert (table["a"].to_pylist(), table["b"].to_pylist()) == ([None, "NA"], [1, None])
    with pytest.raises(HeldoutError, match=r"data\.missing: table\.csv has no column 'c'"):
        read("a,b,y\n-,1,0\nNA,2,1\n", missing={"c": [2]})


@pytest.mark.parametrize(
    ("values", "code", "stops"),
    [
        (RANDOM.normal(120, 30, 180).round().clip(45), 0, True),
        (RANDOM.normal(32, 6, 199).round(1), 0, True),
        (RANDOM.integers(18, 90, 190), -1, True),
        (np.arange(190) % 5 + 1, 9, True),
        (DAYS[:190], "9999-12-31", True),
        (RANDOM.poisson(20, 100), 0, False),
        (np.append(RANDOM.normal(100, 20, 197).round(), 30), 0, False),
        (RANDOM.lognormal(5, 1, 180).round(2), 0, False),
        (RANDOM.integers(1, 60, 190), 0, False),
        (RANDOM.integers(0, 41_000, 190), 99_999, False),
    ],
)
def test_only_a_value_that_is_probably_no_measurement_stops_the_run(values, code, stops):
    cells = [*values, *[code] * (200 - len(values))]
    assert errors(plain(x=cells, other=np.arange(200) / 7)) == [["x"]] * stops


def test_a_salary_of_zero_gets_only_a_warning():
    table = plain(salary=[*range(40_000, 58_000, 100), *[0] * 20])
    assert (errors(table), found(samples_of(table))) == ([], {"0": 20})


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.xlsx"])
@pytest.mark.parametrize(
    "code", [datetime(9999, 12, 31), datetime(9999, 12, 31, 23, 59, 59), datetime(1900, 1, 1)]
)
def test_the_date_that_the_warning_names_can_be_listed_as_missing(read, name, code):
    real = [datetime(2020, 1, day, 8) for day in range(13, 21)]
    table = pd.DataFrame({"x": np.array([*real, code, code], "datetime64[us]"), "y": [0, 1] * 5})
    if name == "t.csv":
        table.to_csv(name, index=False, date_format="%d/%m/%Y %H:%M:%S")
    else:
        (table.to_parquet if "parquet" in name else table.to_excel)(name, index=False)
    assert found(read(path=name)) == {str(code.date()): 2}
    assert read(path=name, missing=[code.date()]).table["x"].to_pylist() == [*real, None, None]


def test_a_missing_date_with_a_time_covers_that_moment_alone(read_column):
    cells = ["1970-01-01T00:00:00Z", "1970-01-01T09:00:00Z", "0000-00-00"]
    missing = [datetime(1970, 1, 1), "0000-00-00"]
    assert read_column(cells, missing=missing) == [None, datetime(1970, 1, 1, 9), None]
