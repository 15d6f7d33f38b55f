"""A further test set, read with the study's types, classes and spellings."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.data import Dialect
from heldout.data.columns import ColumnReader, type_of
from heldout.data.reading import labelled_table, left_out, read_groups, read_ids, stored_name
from heldout.data.samples import Samples
from heldout.data.tables import read_cells
from heldout.errors import HeldoutError
from heldout.ids import SAMPLE_ID
from heldout.phrases import quoted, some


def read_external(path: Path, dialect: Dialect, study: Samples) -> Samples:
    schema = study.schema
    cells = read_cells(path, dialect, schema.target)
    reader = ColumnReader(cells, dialect)

    def find(name: str) -> str:
        name = SAMPLE_ID if name == stored_name(SAMPLE_ID) else name
        found = cells.finder.find(name, "data.external")
        if found != name and found in study.schema.features:
            raise HeldoutError(
                f"data.external: {path} has the column {quoted(found)} but not {quoted(name)}, "
                "and the study uses both. Add it."
            )
        return found

    def words(name: str) -> list[str]:
        known: list[str] = pc.unique(study.table[name].drop_null()).to_pylist()
        return known

    id_column = schema.id and find(schema.id)
    ids = read_ids(cells, id_column)
    labels = _labels(reader, find(schema.target), study)
    typed = {schema.target: labels}
    if schema.group:
        groups = read_groups(reader, find(schema.group), labels)
        typed[schema.group] = reader.unified(schema.group, groups, words(schema.group))
    for name, kind in schema.features.items():
        if kind == "categorical":
            typed.setdefault(name, reader.categories(find(name), words(name)))
        else:
            typed[name] = (reader.dates if kind == "date" else reader.numbers)(find(name))

    times = _times(reader, study)
    if times is not None:
        typed[str(schema.split_column)] = times

    # The study's spelling of each column takes the place of this file's.
    respelled = {find(name) for name in typed} - typed.keys()
    table = labelled_table(reader, ids, typed, labels, id_column)
    table = table.drop_columns([n for n in respelled - {SAMPLE_ID} if n in table.column_names])
    findings = [*reader.findings, *left_out(cells, ids, labels, schema.target)]
    changes = {
        "split_column": None if times is None else schema.split_column,
        "unlabelled": labels.null_count,
        "findings": findings,
    }
    return Samples(table, schema.model_copy(update=changes))


def _times(reader: ColumnReader, study: Samples) -> pa.ChunkedArray | None:
    """Return the study's time column if this file has it in full, for the bootstrap's blocks."""
    if study.times is None:
        return None
    read = reader.dates if type_of(study.times) == "date" else reader.numbers
    names = reader.cells.finder.matches(str(study.schema.split_column))
    return times if names and not (times := read(names[0])).null_count else None


def _labels(reader: ColumnReader, name: str, study: Samples) -> pa.ChunkedArray:
    task = study.schema.task
    if task.kind == "regression":
        labels = reader.numbers(name)
    else:
        labels = reader.categories(name, task.classes)
        unknown = pc.and_not(labels.is_valid(), pc.is_in(labels, pa.array(task.classes)))
        if pc.any(unknown).as_py():
            raise reader.cells.error(
                name,
                np.asarray(unknown),
                f"is not one of the study's classes, {some(task.classes)}. Correct the label.",
            )
    if labels.null_count == len(labels):
        raise HeldoutError(
            f"{reader.cells.path} has no labels in {quoted(name)}, so it can't be scored. "
            "Remove it from data.external."
        )
    return labels
