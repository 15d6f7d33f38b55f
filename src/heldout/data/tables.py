"""The one place where a user's file becomes a table of cells."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from heldout.arrays import Mask
from heldout.config.data import Dialect
from heldout.data.delimited import read_delimited
from heldout.data.limits import check_size
from heldout.data.names import ColumnFinder
from heldout.data.source import Source
from heldout.data.spill import Spill
from heldout.data.workbooks import read_workbook
from heldout.errors import HeldoutError
from heldout.files import require_file
from heldout.findings import Finding
from heldout.phrases import quoted, some

_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())
_OTHER_FORMATS = ".7z .arrow .bz2 .dta .feather .h5 .json .jsonl .npz .pkl .rds .sav .xz .zip .zst"


@dataclass(frozen=True)
class Cells:
    """A table before typing. Text is trimmed, and a blank cell is null.

    Only Parquet files give columns that aren't text.
    """

    path: Path
    table: Spill | pa.Table
    separator: str | None = None
    unnamed: int = 0
    """How many columns had values but no name, such as the index that pandas writes."""
    findings: list[Finding] = field(default_factory=list)

    @cached_property
    def finder(self) -> ColumnFinder:
        return ColumnFinder(self.table.column_names, self.path)

    def text(self, name: str) -> pa.ChunkedArray:
        return as_text(self.table[name])

    def error(self, name: str, wrong: Mask, problem: str) -> HeldoutError:
        """Return an error that points at the first wrong cell of a column."""
        rows = np.flatnonzero(wrong)
        value = self.text(name)[int(rows[0])].as_py()
        more = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
        return HeldoutError(
            f"{self.path}, column {quoted(name)}, data row {rows[0] + 1}{more}: "
            f"{'a blank cell' if value is None else quoted(value)} {problem}"
        )


def read_cells(path: Path, dialect: Dialect, expected: str) -> Cells:
    """Read a CSV, TSV, Parquet or xlsx file. `expected`, a column that it has, finds the header."""
    require_file(path)
    check_size(path)
    match path.suffix.lower():
        case ".parquet" | ".pq":
            source = Source(_read_parquet(path))
        case ".xlsx" | ".xlsm" | ".xlsb" | ".xls" | ".ods":
            sheet = read_workbook(path, dialect, expected)
            source = Source(zip(sheet.column_names, sheet.columns, strict=True))
        case suffix if suffix in _OTHER_FORMATS.split():
            raise HeldoutError(
                f"{path} is a {suffix} file. Save the table as CSV or TSV (also .gz), Parquet "
                "or xlsx."
            )
        case _:
            source = read_delimited(path, dialect, expected)

    table, unnamed = Spill(), 0
    for name, column in source.columns:
        if name:
            table.add(name, _trimmed(column))
        else:
            unnamed += _trimmed(column).null_count < len(column)
    repeated = [name for name, count in Counter(table.column_names).items() if count > 1]
    if repeated:
        raise HeldoutError(
            f"{path} has several columns named {some(repeated)}. Rename them or, if the file "
            "has no header, set data.columns."
        )
    if len(table):
        filled = reduce(pc.or_, (column.is_valid() for column in table.columns))
        is_data = pc.and_not(filled, _repeats_header(table))
        if not pc.all(is_data).as_py():
            table = Spill.of_columns((n, table[n].filter(is_data)) for n in table.column_names)
    if not len(table):
        raise HeldoutError(f"{path} has no rows below its header. Export the table again.")
    _refuse_totals(path, table)
    return Cells(path, table, source.separator, unnamed, source.findings)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type):
        # pandas stores whole numbers as floats beside a blank, and Arrow would write 1e+10.
        is_whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))
        whole = pc.if_else(is_whole, column, None).cast(pa.int64())
        return pc.coalesce(whole.cast(pa.string()), column.cast(pa.string()))
    if getattr(column.type, "extension_name", None) != "arrow.uuid":
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):  # Lists, records, raw bytes.
            return column.cast(pa.string())
    values = [None if value is None else str(value) for value in column.to_pylist()]
    return pa.chunked_array([values], pa.string())


def _read_parquet(path: Path) -> Iterator[tuple[str, pa.ChunkedArray]]:
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            check_size(path, rows=file.metadata.num_rows, columns=file.metadata.num_columns)
            table = Spill.of_batches(file.schema_arrow, file.iter_batches())
    except (pa.ArrowInvalid, OSError) as error:
        raise HeldoutError(f"{path} can't be read as Parquet: {error} Save it again.") from None
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    return zip(map(str.strip, names), table.columns, strict=True)


def _trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_floating(column.type):
        column = column.cast(pa.float32()) if column.type == pa.float16() else column
        return pc.if_else(pc.is_nan(column), None, column)
    if column.type not in _TEXT_TYPES:
        return column
    column = as_text(column)
    if pc.any(pc.ends_with(column, "\0")).as_py():
        column = pc.utf8_rtrim(column, "\0")  # Padding of fixed-width exports.
    if pc.any(pc.starts_with(column, ' "')).as_py():
        # After `, ` the CSV reader takes quotes for part of the text.
        column = pc.replace_substring_regex(column, r'^ +"(.*)" *$', r"\1")
    column = pc.utf8_trim_whitespace(column)
    blank = pc.equal(column, "")
    return pc.if_else(blank, None, column) if pc.any(blank).as_py() else column


def _repeats_header(table: Spill) -> pa.ChunkedArray:
    """Find the headers that joining files end to end leaves among the rows."""
    repeats = pa.chunked_array([pa.repeat(len(table.column_names) > 1, len(table))])
    for name in table.column_names:
        if pc.any(repeats).as_py():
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
