"""Excel workbooks, read as text like every other table."""

import datetime
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from heldout.config.data import Dialect
from heldout.errors import HeldoutError
from heldout.phrases import counted
from heldout.reading.formats.header import (
    ROWS_SEARCHED,
    choose_table,
    empty_file,
    find_header,
    tables_named,
)
from heldout.reading.formats.source import check_size


def read_workbook(path: Path, dialect: Dialect, expected: str) -> pa.Table:
    """Return one sheet's cells as strings. `expected` is a column that it has."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: _values(book, name, has_merges=path.suffix.lower() != ".ods")
                for name in tables_named(path, book.sheet_names, dialect.sheet, "sheet")
            }
    except (CalamineError, OSError) as error:
        raise HeldoutError(f"{path} can't be read as a workbook: {error}. Save it again.") from None

    found = {}
    for name, (values, merges) in sheets.items():
        rows = [[_text(cell, dialect) for cell in row] for row in values]
        skipped = dialect.skip_rows or 0
        if header := find_header(rows[skipped : skipped + ROWS_SEARCHED], dialect, expected):
            start = skipped + header.first_data_row
            # A patient's ID that is merged over several rows is stored in the first alone.
            for (top, left), (bottom, _) in merges:
                if start <= top < len(rows) and left < len(rows[top]):
                    for row in filter(any, rows[top + 1 : bottom + 1]):
                        row[left] = rows[top][left]
            found[name] = header, rows[start:]
    if not found:
        raise empty_file(path, dialect)
    names = [name for name, (header, _) in found.items() if header.recognised] or list(found)
    header, rows = found[choose_table(path, names, "sheet")]
    check_size(path, rows=len(rows), columns=header.width)
    if len(header.names) != header.width:
        raise HeldoutError(
            f"{path} has {counted(header.width, 'column')}, and data.columns has "
            f"{counted(len(header.names), 'name')}. Give every column a name."
        )
    columns = [pa.array([row[at] for row in rows], pa.string()) for at in range(header.width)]
    return pa.table(columns, names=header.names)


def _values(
    book: CalamineWorkbook, name: str, *, has_merges: bool
) -> tuple[Sequence[Sequence[object]], list[tuple[tuple[int, int], tuple[int, int]]]]:
    """Return a sheet's cells, and the corners of its merged ranges."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    return sheet.to_python(skip_empty_area=False), sheet.merged_cell_ranges if has_merges else []


def _text(cell: object, dialect: Dialect) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        # Excel stores the ID 7 as 7.0.
        return repr(cell).removesuffix(".0").replace(".", dialect.decimal or ".")
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    return str(cell)
