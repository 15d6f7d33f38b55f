"""The files that commands write. None replaces an input."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from heldout.errors import HeldoutError
from heldout.phrases import counted
from heldout.report.spreadsheets import defused
from heldout.storage.parquet import write_table

_FORMATS = (".csv", ".tsv", ".parquet")


def check_outputs(table: Path, others: Iterable[Path], inputs: Iterable[Path]) -> None:
    taken = list(inputs)
    for path in (table, *others):
        if any(_is_same(path, other) for other in taken):
            raise HeldoutError(
                f"{path} is also an input or another output, and would be overwritten. "
                "Choose another name."
            )
        if path.is_dir():
            raise HeldoutError(f"{path} is a folder. Name a file.")
        taken.append(path)
    if table.suffix.lower() not in _FORMATS:
        raise HeldoutError(f"--output is {table}. End the name in .csv, .tsv or .parquet.")


def write_output(path: Path, suffix: str, table: pa.Table, header: Mapping[str, Any]) -> list[str]:
    """Write a table in the format of `suffix`, and return what the user should know of it."""
    if suffix.lower() == ".parquet":
        write_table(path, table, header)
        return []
    marked = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        separator = "\t" if suffix.lower() == ".tsv" else ","
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerow(table.column_names)
        for batch in table.to_batches(max_chunksize=2**16):
            for row in zip(*batch.to_pydict().values(), strict=True):
                safe = tuple(defused(cell) if isinstance(cell, str) else cell for cell in row)
                marked += safe != row
                writer.writerow(safe)
    note = (
        f"In {counted(marked, 'row')}, text that a spreadsheet would run as a formula has a ' "
        "before it. A .parquet output keeps it unchanged."
    )
    return [note] if marked else []


def _is_same(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()
