"""Columns that are read and audited in blocks must give what each gives alone."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from heldout.audit.splits import audit_split
from heldout.config.data import Dialect
from heldout.config.split import Split
from heldout.errors import HeldoutError
from heldout.reading.columns import ColumnReader
from heldout.reading.new_rows import read_new_rows
from heldout.reading.tables import read_cells
from heldout.reading.text import in_blocks
from heldout.splits.methods import make_split

KINDS = [
    ["1.5", "-2.25", "0.1", "3", "1e-3", "2.5E+10"],
    ["1,5", "-2,25", "0,1", "3", "1,5e3"],
    ["1", "20", "-0", "007", "9007199254740993", "123456789012345678901234567890"],
    ["1.234", "2.500", "17"],
    ["1,234", "2,500", "17"],
    ["2021-03-15", "2020-01-02"],
    ["20210315", "20200102"],
    ["low", "High", "high"],
    ["", "NA"],
]
STRAYS = [
    *("", "NA", "nan", "NAN", "-999", "-999.0", "-999,0", "-9.99e2", "9999", "-0.0", "-0,0"),
    *("inf", "-Infinity", "1e999", "1e-999", "+1", ".5", "5.", "1 234", "\u22121", "0x10"),
    *("word", "<0.01", "$86", "2021-03", "1.2.2020", " 7 ", "7\0", ' "7"', '  "8"', "1,5", "1.5"),
]
DIALECTS = [
    {},
    {},
    {"missing": ["NA", "-999"]},
    {"missing": ["NA", "<0.01"]},
    {"decimal": ","},
    {"decimal": "."},
    {"date_format": "%Y%m%d"},
]


@pytest.fixture
def alone(monkeypatch):
    def alone(work):
        with monkeypatch.context() as patched:
            patched.setattr("heldout.reading.text._BLOCK_CELLS", 0)
            patched.setattr("heldout.reading.formats.spill._FEW_ROWS", 0)
            return work()

    return alone


def exactly(table):
    """Unlike ==, repr tells -0.0 from 0.0."""
    return table.schema, repr(table.to_pydict())


def outcome(read_column, name):
    try:
        return exactly(pa.table({name: read_column(name)}))
    except HeldoutError as error:
        return str(error)


def check_plain_numbers(path, dialect, alone):
    """Return the columns that were read in blocks."""
    cells = read_cells(path, dialect, "x0")
    single = alone(lambda: read_cells(path, dialect, "x0"))
    names = cells.table.column_names
    assert [repr(cells.table[n].to_pylist()) for n in names] == [
        repr(single.table[n].to_pylist()) for n in names
    ]
    plain, reader = ColumnReader(cells, dialect).plain_numbers(names), ColumnReader(single, dialect)
    for read_column in (reader.infer, reader.numbers):
        expected = alone(lambda: [outcome(read_column, name) for name in plain])  # noqa: B023
        assert [outcome(plain.get, name) for name in plain] == expected
    assert not reader.findings
    return list(plain)


def test_awkward_text_is_read_in_blocks_as_it_is_alone(tmp_path, alone):
    random, path, taken = np.random.default_rng(0), tmp_path / "table.csv", 0
    for _ in range(150):
        kinds = random.choice(len(KINDS), 2)
        columns = [random.choice(KINDS[kind], 8).tolist() for kind in random.choice(kinds, 6)]
        for stray in random.integers(len(STRAYS), size=random.integers(5)):
            columns[random.integers(6)][random.integers(8)] = STRAYS[stray]
        rows = [[f"x{n}" for n in range(7)], *zip(*columns, "12345678", strict=True)]
        separator = random.choice([";", "\t"])
        path.write_text("".join(separator.join(row) + "\n" for row in rows), encoding="utf-8")
        taken += len(check_plain_numbers(path, Dialect(**random.choice(DIALECTS)), alone))
    assert taken > 250


@pytest.mark.parametrize("missing", [[], ["-999", "0.1", "9007199254740992"]])
def test_stored_types_are_read_in_blocks_as_they_are_alone(tmp_path, alone, missing):
    reals = [0.1, -0.0, np.nan, None, -999.0]
    arrays = [
        pa.array(reals),
        pa.array([np.inf, 1, 2, 3, 4]),
        pa.array(reals, pa.float32()),
        pa.array([2**53 + 1, -(2**63), 0, None, -999]),
        pa.array([2**64 - 1, 1, 0, None, 2], pa.uint64()),
        pa.array(["1.5", " 2", "", None, "-999"], pa.large_string()),
        pa.array([True, False, None, True, True]),
        pa.array([1, 2, 3, None, 5], pa.timestamp("ms")),
        pa.array([1, 2, 3, None, 5], pa.duration("s")),
        pa.array([[1], [2], [], None, [5]]),
        pa.array(["a", "b", "a", None, "b"]).dictionary_encode(),
        pa.nulls(5),
    ]
    columns = [column for array in arrays for column in (array, array[::-1])]
    pq.write_table(pa.table({f"x{n}": c for n, c in enumerate(columns)}), tmp_path / "t.parquet")
    plain = check_plain_numbers(tmp_path / "t.parquet", Dialect(missing=missing), alone)
    assert plain == [f"x{n}" for n in (0, 1, *range(4, 12))]


def test_a_cell_in_quotes_changes_no_other_column(tmp_path):
    (path := tmp_path / "table.csv").write_text('a,b,c\n1, "x",  "y"\n')
    table = read_cells(path, Dialect(), "a").table
    assert [table[name][0].as_py() for name in "bc"] == ["x", '"y"']


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_a_wide_study_is_the_same_in_blocks_and_alone(read, tmp_path, alone, monkeypatch, task):
    random, rows = np.random.default_rng(0), np.arange(300)
    values = random.normal(size=(300, 40)) * 10.0 ** random.integers(-3, 9, 40)
    values[random.random(values.shape) < np.linspace(0, 0.03, 40)] = np.nan
    y = random.normal(size=50)[rows % 50]
    y = y > 0 if task == "binary" else y
    table = pd.DataFrame(values).add_prefix("gene")
    table = table.assign(y=y, gene3=y * 2, gene7=rows % 50, gene11=rows, gene12=np.nan, gene13=0)
    table = table.assign(gene20=np.where(rows % 9, random.random(300), -999), gene30=rows % 3)
    table = table.assign(gene31=np.where(rows % 2, "a", "b"), gene32=np.where(rows > 220, "a", "b"))
    table.assign(part=np.where(rows < 220, "train", np.where(rows < 280, "val", "test"))).to_csv(
        "table.csv", index=False
    )
    split = Split(method="column", column="part")

    def study():
        samples = read(path="table.csv", task=task, split=dict(split.columns))
        new = read_new_rows(tmp_path / "table.csv", Dialect(), samples)
        audit = audit_split(samples, make_split(samples, split), split)
        return exactly(samples.table), samples.schema, exactly(new.table), new.findings, audit

    monkeypatch.setattr("heldout.reading.text._BLOCK_CELLS", 2_000)
    *_, audit = found = study()
    assert found == alone(study)
    checks = {finding.check for finding in audit.findings}
    assert checks >= {"target_leak", "possible_group", "identifier", "shift", "missing_code"}
    for name, summary in audit.partitions["train"].features.items():
        column = table[name][:220]
        if "mean" in summary:
            expected = [column.mean(), column.std(ddof=0), *column.quantile([0, 0.5, 1])]
            assert list(summary.values()) == pytest.approx(expected)


def test_a_long_column_is_not_copied_and_the_next_is_not_loaded():
    column = pa.chunked_array([np.zeros(40_000)])
    columns = iter([("a", column), ("b", column)])
    assert next(in_blocks(columns)).cells is column
    assert next(columns)[0] == "b"
