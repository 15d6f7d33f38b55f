"""The one place where a user's file or DataFrame becomes a table of cells."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Number
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.data import Dialect
from heldout.core.arrays import Mask
from heldout.core.schema import Finding
from heldout.errors import HeldoutError
from heldout.phrases import counted, fold_name, quoted, some, tidy
from heldout.reading.formats.delimited import read_delimited
from heldout.reading.formats.header import ROWS_SEARCHED, STARTS_A_VALUE
from heldout.reading.formats.parquet import read_parquet, source_of
from heldout.reading.formats.source import Coding, Source, ValueLabels, check_size
from heldout.reading.formats.spill import Spill
from heldout.reading.formats.workbooks import read_workbook
from heldout.reading.names import ColumnFinder
from heldout.reading.text import all_trimmed
from heldout.reading.text import as_text as as_text
from heldout.storage.files import require_file

_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_OTHER_FORMATS = ".7z .arrow .bz2 .feather .h5 .json .jsonl .npz .pkl .por .rds .xz .zip .zst"
_FRACTION = re.compile(r"-?\d+([.,]\d+)?")
_SURVEY = re.compile(r'\{"ImportId".*|(Open-Ended )?Response')
"""What Qualtrics and SurveyMonkey write below the columns' names."""
_MOST_HEADER_ROWS = 3
_NO_COLUMN = "(no column)"
SAMPLE = "sample"
_IN_MESSAGES = Path("the DataFrame")


class SamplesInColumnsError(HeldoutError):
    """`heldout init` sets the key that it asks for."""


@dataclass(frozen=True)
class Cells:
    """A table before typing. Text is trimmed, and a blank cell is null.

    Text files and workbooks give only columns of text.
    """

    path: Path
    table: Spill | pa.Table
    separator: str | None = None
    unnamed: int = 0
    """How many columns had values but no name, such as the index that pandas writes."""
    findings: list[Finding] = field(default_factory=list)
    index: str | None = None
    """The column that was made from a named RangeIndex."""
    codings: dict[str, Coding] = field(default_factory=dict)
    """What the codes stand for, in the columns that have some."""
    codes: Spill = field(default_factory=Spill)
    """The table as it is stored, with no column decoded."""
    has_types: bool = False
    is_folder: bool = False
    """Whether it lists a folder of images."""
    column_labels: dict[str, str] = field(default_factory=dict)

    @property
    def sources(self) -> list["Cells"]:
        """The files that its rows come from, in their order."""
        return [self]

    @cached_property
    def finder(self) -> ColumnFinder:
        return ColumnFinder(self.table.column_names, self.path)

    def text(self, name: str) -> pa.ChunkedArray:
        return as_text(self.table[name])

    def decoding(self, names: Iterable[str]) -> Self:
        """Return the cells with labels or dates in these columns, and with codes in the others."""
        if not self.codings:
            return self
        return replace(self, table=self.codes.changed((n, self._decoded(n)) for n in names))

    def _decoded(self, name: str) -> pa.ChunkedArray:
        coding, column = self.codings[name], self.codes[name]
        return coding.decode(as_text(column) if isinstance(coding, ValueLabels) else column)

    def error(self, name: str, wrong: Mask, problem: str) -> HeldoutError:
        """Return an error that points at the first wrong cell of a column."""
        rows = np.flatnonzero(wrong)
        value = self.text(name)[int(rows[0])].as_py()
        more = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
        return HeldoutError(
            f"{self.path}, column {quoted(name)}, data row {rows[0] + 1}{more}: "
            f"{'a blank cell' if value is None else quoted(value)} {problem}"
        )


def read_cells(path: Path, dialect: Dialect, expected: str, *, is_target: bool = False) -> Cells:
    """Read a file in any format. `expected`, a column that it has, finds the header.

    A column is given by its value labels if all of its values have one.
    """
    require_file(path)
    check_size(path)
    source = _read_source(path, dialect, _NO_COLUMN if dialect.transpose else expected)
    if dialect.transpose:
        source = replace(
            source, columns=_transposed(path, source, expected), codings={}, index=None
        )
    table, unnamed, findings = Spill(), 0, [*source.findings]
    for name, column in all_trimmed(source.columns):
        if name:
            table.add(name, column)
        else:
            unnamed += column.null_count < len(column)
    if is_target and not dialect.transpose:
        _refuse_samples_in_columns(path, table, expected)
    repeated = [name for name, count in Counter(table.column_names).items() if count > 1]
    if repeated and dialect.transpose:
        raise HeldoutError(f"{path} has several rows named {some(repeated)}. Rename them.")
    if repeated:
        raise HeldoutError(
            f"{path} has several columns named {some(repeated)}. Rename them or, if the file "
            "has no header, set data.columns."
        )
    if len(table):
        is_data = pc.and_not(_is_filled(table), _repeats_header(table))
        if notes := _rows_of_the_header(table, dialect):
            is_data = pc.and_(is_data, pa.array(np.arange(len(table)) >= notes))
            message = (
                f"In {path}, the {counted(notes, 'line')} below the columns' names held labels or "
                "units, and no sample."
            )
            first = (as_text(column[:1])[0].as_py() for column in table.columns)
            examples = f"The first has {some([*filter(None, first)], 3)}."
            findings.append(
                Finding(check="header_rows", count=notes, message=message, examples=examples)
            )
        if not pc.all(is_data).as_py():
            table = Spill.of_columns((n, table[n].filter(is_data)) for n in table.column_names)
    if not len(table):
        raise HeldoutError(f"{path} has no rows below its header. Export the table again.")
    _refuse_totals(path, table)
    # The index comes last, since it would make a blank row look filled.
    index = None
    if source.index and not ColumnFinder(table.column_names, path).matches(source.index[0]):
        index, rows = source.index
        values = pa.chunked_array([np.arange(rows.start, rows.stop, rows.step)])
        table.add(index, values.filter(is_data))

    codings = source.codings
    cells = Cells(
        path, table, source.separator, unnamed, findings, index, codings, table, source.has_types
    )
    return replace(cells, column_labels=source.column_labels).decoding(
        n for n, coding in codings.items() if isinstance(coding, ValueLabels) and coding.is_complete
    )


def _read_source(path: Path, dialect: Dialect, expected: str) -> Source:
    match path.suffix.lower():
        case ".parquet" | ".pq":
            return read_parquet(path)
        case ".xlsx" | ".xlsm" | ".xlsb" | ".xls" | ".ods":
            sheet = read_workbook(path, dialect, expected)
            return Source(zip(sheet.column_names, sheet.columns, strict=True))
        case ".dta" | ".sav" | ".zsav" | ".sas7bdat" | ".xpt":
            # Few jobs need its library.
            from heldout.reading.formats.statistical import read_statistical

            return read_statistical(path, dialect, expected)
        case suffix if suffix in _OTHER_FORMATS.split():
            raise HeldoutError(
                f"{path} is a {suffix} file. Save the table as CSV or TSV (also .gz), Parquet "
                "or xlsx."
            )
        case _:
            return read_delimited(path, dialect, expected)


def _transposed(path: Path, source: Source, expected: str) -> Iterator[tuple[str, pa.ChunkedArray]]:
    """The header becomes the column `sample`, unless it is the target's row."""
    lines = [[name, *as_text(column).to_pylist()] for name, column in source.columns]
    check_size(path, rows=len(lines), columns=len(lines[0]))
    for at, (name, *cells) in enumerate(zip(*lines, strict=True)):
        name = tidy(name or "") if at or fold_name(name) == fold_name(expected) else SAMPLE
        yield name, pa.chunked_array([cells], pa.string())


def _refuse_samples_in_columns(path: Path, table: Spill, expected: str) -> None:
    """The expected name then starts a row. If that was taken for the header, it holds labels."""
    if len(table.column_names) < 3 or not len(table):
        return
    first, *others = table.column_names
    names = as_text(table[0])
    are_classes = 2 * len(set(others)) <= len(others)
    if fold_name(first) == fold_name(expected):
        # A spectrum's columns are named by numbers too, but its target then lies below.
        is_turned = are_classes or (
            all(map(_FRACTION.fullmatch, others))
            and not any(_FRACTION.fullmatch(its or "") for its in names[:ROWS_SEARCHED].to_pylist())
        )
    else:
        is_turned = expected not in others and bool(pc.any(pc.equal(names, expected)).as_py())
    if is_turned and (are_classes or len(pc.unique(names)) == len(table)):
        raise SamplesInColumnsError(
            f"In {path}, {quoted(expected)} names a row, so the samples seem to lie in columns. "
            "Set data.transpose: true."
        )


def _rows_of_the_header(table: Spill, dialect: Dialect) -> int:
    """Count the rows that go on with the header, as Qualtrics' questions or a row of units do.

    Such a row has words above columns of numbers, and no cell that is like one below.
    """
    columns = []
    for name in table.column_names:
        cells = as_text(table[name][:ROWS_SEARCHED]).to_pylist()
        if _is_a_value(cells[0] or ""):
            return 0  # Most tables end the search here, at their first number.
        columns.append((cells, {None, *dialect.missing_in(name)}))

    def is_header(row: int, end: int) -> bool:
        filled = [
            (cells[row], {*cells[end:]} - missing)
            for cells, missing in columns
            if cells[row] not in missing
        ]
        of_a_survey = (_SURVEY.fullmatch(cell) and cell not in below for cell, below in filled)
        if sum(map(bool, of_a_survey)) >= 2:
            return True
        above_numbers = sum(
            bool(below) and all(map(STARTS_A_VALUE.match, below)) for _, below in filled
        )
        is_new = not any(
            _is_a_value(cell) or _shape(cell) in map(_shape, below) for cell, below in filled
        )
        cells = sum(bool(cells[row]) for cells, _ in columns)
        return is_new and above_numbers >= min(2, cells) > 0 and len(columns) > 1

    # The last of them decides: Qualtrics' questions are known by the import IDs below them.
    ends = range(min(_MOST_HEADER_ROWS, len(table) - 1), 0, -1)
    return next((end for end in ends if is_header(end - 1, end)), 0)


def _shape(cell: str) -> str:
    """P1 is like P20, and 01JAN2020 like 15MAR2021. A word is only like itself."""
    is_word = not re.search(r"\d", cell)
    return cell if is_word else re.sub(r"[^\W\d]+", "a", re.sub(r"\d+([.,]\d+)*", "0", cell))


def _is_a_value(cell: str) -> bool:
    """Not so a numbered question, or a unit such as 10^9/L."""
    return bool(STARTS_A_VALUE.match(cell)) and not re.search(r"[^\W\d]{3}|[\^*]|/[^\W\d]", cell)


def _is_filled(table: Spill) -> pa.ChunkedArray:
    filled = pa.chunked_array([pa.repeat(False, len(table))])
    for column in table.columns:
        filled = pc.or_(filled, column.is_valid())
        if pc.all(filled).as_py():
            break
    return filled


def _repeats_header(table: Spill) -> pa.ChunkedArray:
    """Find the headers that joining files end to end leaves among the rows."""
    repeats = pa.chunked_array([pa.repeat(len(table.column_names) > 1, len(table))])
    for name in table.column_names:
        if not pc.any(repeats).as_py():
            break
        repeats = pc.and_(repeats, pc.equal(as_text(table[name]), name).fill_null(False))
    return repeats


def _refuse_totals(path: Path, table: Spill) -> None:
    first = next(column for column in table.columns if column[-1].is_valid)
    word = first[-1].as_py()
    if isinstance(word, str) and _TOTAL.fullmatch(word):
        is_only_there = pc.sum(pc.equal(first, word)).as_py() == 1
        if is_only_there:
            raise HeldoutError(
                f"The last row of {path} starts with {quoted(word)}, so it sums up the table "
                "and is no sample. Delete that row."
            )


def frame_as_table(frame: pd.DataFrame, dialect: Dialect) -> pa.Table:
    """Return its columns, after any level of its index that has a name of its own."""
    columns: list[tuple[str, Any]] = [(str(name).strip(), its) for name, its in frame.items()]
    counts = Counter(name for name, _ in columns)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise HeldoutError(
            f"The DataFrame has several columns named {some(repeated)}. Rename them."
        )
    if not len(frame):
        raise HeldoutError("The DataFrame has no rows.")
    levels = [
        (str(name), frame.index.get_level_values(at))
        for at, name in enumerate(frame.index.names)
        if name is not None and str(name) not in counts
    ]
    return pa.table(
        {name: _as_array(values, dialect.decimal or ".") for name, values in [*levels, *columns]}
    )


def cells_of(frame: pd.DataFrame, dialect: Dialect) -> Cells:
    """Keep every row, even a blank one, so that results line up with the DataFrame."""
    table = frame_as_table(frame, dialect)
    source = source_of(table.schema, table)
    cells = Spill.of_columns(all_trimmed(source.columns))
    return Cells(_IN_MESSAGES, cells, codings=source.codings, codes=cells)


def _as_array(values: Any, decimal: str) -> pa.Array:
    if isinstance(values.dtype, pd.CategoricalDtype | pd.SparseDtype):
        values = values.astype(object)
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        # Mixed types, such as 3 and "unknown", become text, as in a CSV file.
        texts = [
            str(its).replace(".", decimal) if isinstance(its, Number) else str(its)
            for its in values
        ]
        return pa.array(texts, pa.string(), mask=pd.isna(values.to_numpy()))
