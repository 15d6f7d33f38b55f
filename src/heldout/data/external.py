"""A further test set, read with the study's types, classes and spellings."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.data import Dialect
from heldout.data.columns import ColumnReader, type_of
from heldout.data.events import check_follow_up, read_events, read_times
from heldout.data.ids import SAMPLE_ID
from heldout.data.inputs import LikeTheStudy, decoded_like
from heldout.data.missing_codes import missing_codes
from heldout.data.reading import has_any, kept_table, left_out, read_groups, read_ids
from heldout.data.samples import Samples
from heldout.data.tables import read_cells
from heldout.errors import HeldoutError
from heldout.phrases import some
from heldout.tasks.task import Task


def read_external(path: Path, dialect: Dialect, study: Samples) -> Samples:
    schema = study.schema
    cells = decoded_like(study, read_cells(path, dialect, schema.targets[0], is_target=True))
    reader = ColumnReader(cells, dialect, schema.forms)
    like = LikeTheStudy(reader, study, "data.external")

    id_column = schema.id and like.find(schema.id)
    ids = read_ids(cells, id_column)
    labels = {name: _labels(reader, like.find(name), task) for name, task in schema.tasks.items()}
    kept = labelled = has_any(labels)
    if not labelled.any():
        raise HeldoutError(
            f"{path} has no labels in {some(labels)}, so it can't be scored. "
            "Remove it from data.external."
        )
    typed = labels | like.features()
    if schema.event:
        known = pc.unique(study.table[schema.event]).to_pylist()
        typed[schema.event] = words = read_events(reader, like.find(schema.event), known)
        times, horizon = labels[schema.targets[0]], schema.task.settings()["horizon"]
        check_follow_up(times, pc.equal(words, schema.event_word), horizon, path)
    if schema.group:
        groups = read_groups(reader, like.find(schema.group), labelled)
        typed[schema.group] = reader.unified(schema.group, groups, like.words(schema.group))
    if (times := _times(reader, study)) is not None:
        typed[str(schema.split_column)] = times
    # The study's spelling of each column takes the place of this file's.
    used = {*typed, *schema.inputs} - schema.lists.keys()
    respelled = {like.find(name) for name in used} - used

    findings = [*reader.findings, *left_out(cells, ids, labelled, schema.targets)]
    findings += missing_codes(typed, labels, dialect)
    if schema.smiles:
        from heldout.data.molecules.reading import read_molecules  # RDKit is an extra.

        molecules = read_molecules(
            cells,
            like.find(schema.smiles),
            ids,
            labelled,
            schema.invalid_smiles,
            schema.descriptors,
        )
        typed |= {schema.smiles: molecules.smiles, **molecules.columns}
        kept, findings = labelled & molecules.parsed, findings + molecules.findings

    table = kept_table(reader, ids, typed, kept, id_column)
    table = table.drop_columns([n for n in respelled - {SAMPLE_ID} if n in table.column_names])
    changes = {
        "split_column": None if times is None else schema.split_column,
        "unlabelled": int((~labelled).sum()),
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


def _labels(reader: ColumnReader, name: str, task: Task) -> pa.ChunkedArray:
    if task.has_events:
        return read_times(reader, name)
    if not task.has_classes:
        return reader.numbers(name)
    labels = reader.categories(name, task.classes)
    unknown = pc.and_not(labels.is_valid(), pc.is_in(labels, pa.array(task.classes)))
    if pc.any(unknown).as_py():
        raise reader.cells.error(
            name,
            np.asarray(unknown),
            f"is not one of the study's classes, {some(task.classes)}. Correct the label.",
        )
    return labels
