"""The read stage: from the files in `data.path` to samples."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.data import Data
from heldout.data.columns import ColumnReader, type_of
from heldout.data.labels import task_of
from heldout.data.roles import Roles, SplitColumns, assign_roles
from heldout.data.samples import Samples, Schema
from heldout.data.stacking import Stack, stack
from heldout.data.tables import Cells, read_cells
from heldout.errors import HeldoutError
from heldout.findings import MAX_IDS, Finding
from heldout.ids import SAMPLE_ID, check_ids
from heldout.phrases import counted, quoted

FILE_PARTITION = "partition (file)"


def read_samples(data: Data, split: SplitColumns) -> Samples:
    cells = _read_files(data)
    roles = assign_roles(cells, data, split)
    reader = ColumnReader(cells, data)
    ids = read_ids(cells, roles.id)

    if data.task == "regression":
        labels = reader.numbers(roles.target, "For classes, set data.task to binary or multiclass.")
    else:
        declared = [data.positive] if isinstance(data.positive, str) else []
        labels = reader.categories(roles.target, [w for w in declared if w in data.missing])
    task = task_of(labels, data.task, data.positive, name=roles.target)

    typed = {roles.target: labels} | _split_columns(reader, roles, split, labels)
    for name in roles.features:
        # A group or a site that is also a feature stays a name, even if it is a number.
        if name not in typed:
            typed[name] = (
                reader.categories(name) if name in roles.categorical else reader.infer(name)
            )
    split_column = roles.split_column
    if isinstance(cells, Stack):
        split_column = FILE_PARTITION
        typed[split_column] = cells.partitions()

    schema = Schema(
        task=task,
        target=stored_name(roles.target),
        id=roles.id,
        group=roles.group and stored_name(roles.group, roles.id),
        split_column=split_column and stored_name(split_column, roles.id),
        features={stored_name(name): type_of(typed[name]) for name in roles.features},
        unlabelled=labels.null_count,
        findings=[*reader.findings, *left_out(cells, ids, labels, roles.target)],
    )
    return Samples(labelled_table(reader, ids, typed, labels, roles.id), schema)


def read_ids(cells: Cells, column: str | None) -> pa.ChunkedArray:
    """Return the ID column as text or, without one, the row numbers from 1."""
    if column is not None:
        ids = cells.text(column)
        check_ids(ids, f"Column {quoted(column)} of {cells.path}")
        return ids
    if isinstance(cells, Stack):
        return pa.chunked_array([cells.row_names()])
    return pa.chunked_array([np.arange(1, len(cells.table) + 1)]).cast(pa.string())


def read_groups(reader: ColumnReader, name: str, labels: pa.ChunkedArray) -> pa.ChunkedArray:
    """Read a column of names. Like IDs they are text, so `NA` is a name."""
    groups = reader.unified(name, reader.cells.text(name))
    _refuse_blanks(reader.cells, name, groups, labels)
    return groups


def labelled_table(
    reader: ColumnReader,
    ids: pa.ChunkedArray,
    typed: dict[str, pa.ChunkedArray],
    labels: pa.ChunkedArray,
    id_column: str | None,
) -> pa.Table:
    """Put the typed columns and, as text, all others in one table of the labelled rows."""
    cells = reader.cells
    typed = {stored_name(name, id_column): column for name, column in typed.items()}
    columns = {SAMPLE_ID: ids}
    for name in dict.fromkeys([*cells.table.column_names, *typed]):
        if (stored := stored_name(name, id_column)) not in columns:
            columns[stored] = typed[stored] if stored in typed else cells.text(name)
    table = pa.table(columns)
    if labels.null_count:
        table = table.filter(labels.is_valid())
    return table.sort_by(SAMPLE_ID) if id_column else table


def stored_name(name: str, id_column: str | None = None) -> str:
    """Make room for our `sample_id` beside a column of that name that is not the ID."""
    return f"{name} (column)" if name == SAMPLE_ID != id_column else name


def left_out(
    cells: Cells, ids: pa.ChunkedArray, labels: pa.ChunkedArray, target: str
) -> list[Finding]:
    findings = []
    if labels.null_count:
        findings.append(
            Finding(
                check="unlabelled_rows",
                count=labels.null_count,
                columns=[target],
                ids=ids.filter(labels.is_null()).sort()[:MAX_IDS].to_pylist(),
                message=f"Left out {counted(labels.null_count, 'row')} with no label in "
                f"{quoted(target)}. data.missing lists the words that count as none.",
            )
        )
    if cells.unnamed:
        findings.append(
            Finding(
                check="unnamed_columns",
                count=cells.unnamed,
                message=f"Left out {counted(cells.unnamed, 'column')} with no name, as a saved "
                "row index has. To use a column, name it.",
            )
        )
    return findings


def _read_files(data: Data) -> Cells:
    if isinstance(data.path, str):
        return read_cells(Path(data.path), data, data.target)
    return stack(
        {key: read_cells(Path(file), data, data.target) for key, file in data.path.items()}
    )


def _split_columns(
    reader: ColumnReader, roles: Roles, split: SplitColumns, labels: pa.ChunkedArray
) -> dict[str, pa.ChunkedArray]:
    typed = {}
    if roles.group is not None:
        typed[roles.group] = read_groups(reader, roles.group, labels)
    name = roles.split_column
    if name is not None and split.column_is_time:
        typed[name] = reader.infer(name)
        if type_of(typed[name]) == "categorical":
            example = pc.drop_null(typed[name])[0].as_py()
            raise HeldoutError(
                f"split.column: {quoted(name)} holds neither dates nor numbers, but "
                f"{quoted(example)}. Choose another column, or set data.date_format."
            )
        _refuse_blanks(reader.cells, name, typed[name], labels)
    elif name is not None:
        typed[name] = read_groups(reader, name, labels)
    return typed


def _refuse_blanks(
    cells: Cells, name: str, column: pa.ChunkedArray, labels: pa.ChunkedArray
) -> None:
    if (blank := np.asarray(pc.and_(column.is_null(), labels.is_valid()))).any():
        raise cells.error(
            name, blank, "does not say where the row belongs. Fill it in, or delete the row."
        )
