"""Rows to predict and external sets: other files, read with the study's types and spellings."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.data import Dialect
from heldout.core.arrays import Mask
from heldout.core.ids import SAMPLE_ID
from heldout.core.samples import Samples, computed_columns, type_of
from heldout.core.schema import Finding
from heldout.core.task import Task
from heldout.errors import HeldoutError
from heldout.phrases import counted, quoted, some
from heldout.reading.columns import ColumnReader
from heldout.reading.folders import read_folder_like
from heldout.reading.formats.source import Coding, Periods
from heldout.reading.images import read_images
from heldout.reading.missing_codes import missing_codes
from heldout.reading.near_copies import with_near_copies
from heldout.reading.outcomes import (
    check_follow_up,
    other_words,
    read_events,
    read_times,
    read_weights,
)
from heldout.reading.samples import (
    has_any,
    kept_table,
    left_out,
    read_groups,
    read_ids,
    refuse_reserved_names,
    stored_name,
)
from heldout.reading.tables import Cells, read_cells


def decoded_like(study: Samples, cells: Cells) -> Cells:
    """Give each column by its codes or by what they stand for, as the study has it."""
    schema = study.schema
    used = [*schema.inputs, *schema.outcomes, schema.id, schema.group, schema.split_column]
    names = {found: name for name in used if name for found in cells.finder.matches(name)}
    return cells.decoding(
        found
        for found, coding in cells.codings.items()
        if (_was_decoded(study, names[found], coding) if found in names else coding.is_complete)
    )


def _was_decoded(study: Samples, name: str, coding: Coding) -> bool:
    # A study may be loaded without the columns whose type its schema gives.
    schema, is_loaded = study.schema, name in study.table.column_names
    kind = schema.features.get(name) or (type_of(study.table[name]) if is_loaded else "categorical")
    if kind not in ("numeric", "categorical"):
        return True  # Codes are never dates.
    if isinstance(coding, Periods):
        return False
    if name == schema.id:
        return False
    if kind == "numeric" or coding.are_quantities:
        return coding.are_quantities
    if name in schema.text or not is_loaded:
        return True
    return coding.are_among(pc.unique(study.table[name].drop_null()).to_pylist())


class LikeTheStudy:
    """Finds and types a file's columns. Messages start with `key`."""

    def __init__(self, reader: ColumnReader, study: Samples, key: str) -> None:
        self._reader, self._study, self._key = reader, study, key
        self._inputs = set(study.schema.sources)

    def find(self, name: str) -> str:
        cells = self._reader.cells
        name = SAMPLE_ID if name == stored_name(SAMPLE_ID) else name
        found = cells.finder.find(name, self._key)
        if found != name and found in self._inputs:
            raise HeldoutError(
                f"{self._key}: {cells.path} has the column {quoted(found)} but not "
                f"{quoted(name)}, and the study uses both. Add it."
            )
        return found

    def words(self, name: str) -> list[str]:
        known: list[str] = pc.unique(self._study.table[name].drop_null()).to_pylist()
        return known

    def features(self) -> dict[str, pa.ChunkedArray]:
        """Return the features and the columns of text, under the study's names."""
        reader, schema = self._reader, self._study.schema
        typed = {name: reader.cells.text(self.find(name)) for name in schema.text}
        lists = schema.lists
        kinds = {name: kind for name, kind in schema.features.items() if name not in lists}
        numeric = (name for name, kind in kinds.items() if kind == "numeric")
        plain = reader.plain_numbers(
            n for name in numeric for n in reader.cells.finder.matches(name)
        )
        for name, kind in kinds.items():
            known = self.words(name) if kind == "categorical" else []
            found = self.find(name)
            is_plain = kind == "numeric" and found in plain
            typed[name] = plain[found] if is_plain else reader.as_type(found, kind, known)
        for name in dict.fromkeys(lists.values()):
            own = (feature for feature, column in lists.items() if column == name)
            typed.update(zip(own, reader.lists(self.find(name), must=True).values(), strict=True))
        return typed

    def images(self, wanted: Mask, *, absolute: bool) -> dict[str, pa.ChunkedArray]:
        typed: dict[str, pa.ChunkedArray] = {}
        for name in self._study.schema.images:
            typed |= read_images(self._reader, self.find(name), wanted, name, absolute=absolute)
        return typed


@dataclass(frozen=True)
class NewRows:
    table: pa.Table
    """In the order of the file."""
    findings: list[Finding]
    dialect: Dialect | None = None
    """What they were read by, unless they are the study's own rows."""


def read_new_rows(path: Path, dialect: Dialect, study: Samples) -> NewRows:
    schema = study.schema
    if path.is_dir():
        cells = read_folder_like(path, schema, has_labels=False)
        return type_new_rows(cells, dialect, study, cells.text(schema.images[0]))
    first = [*schema.sources, SAMPLE_ID][0]
    if dialect.transpose:
        with suppress(HeldoutError):  # They may well come the usual way round.
            plain = dialect.model_copy(update={"transpose": False})
            finder = read_cells(path, plain, first).finder
            # One name alone can start a row that was taken for the header.
            names = [*filter(None, [schema.id]), *schema.sources]
            if sum(bool(finder.matches(name)) for name in names) >= min(2, len(names)):
                dialect = plain
    cells = read_cells(path, dialect, schema.id or first)
    return type_new_rows(cells, dialect, study)


def type_new_rows(
    cells: Cells, dialect: Dialect, study: Samples, ids: pa.ChunkedArray | None = None
) -> NewRows:
    """Without `ids`, the cells must have sound ones in the study's ID column, if there is one."""
    schema, cells = study.schema, decoded_like(study, cells)
    reader = ColumnReader(cells, dialect, schema.forms)
    like = LikeTheStudy(reader, study, "A column of the study is missing")
    ids = read_ids(cells, schema.id and like.find(schema.id)) if ids is None else ids
    every_row = np.ones(len(ids), bool)
    # A model may run in another working folder.
    columns = {**like.features(), **like.images(every_row, absolute=True), SAMPLE_ID: ids}
    findings = [*cells.findings, *reader.findings, *_new_categories(columns, like, study)]
    if schema.smiles is None:
        return NewRows(pa.table(columns), findings, dialect)

    from heldout.reading.molecules import read_molecules  # RDKit is an extra.

    name = like.find(schema.smiles)
    molecules = read_molecules(
        cells, name, ids, every_row, schema.invalid_smiles, schema.descriptors
    )
    table = pa.table(columns | {schema.smiles: molecules.smiles, **molecules.columns})
    return NewRows(table.filter(molecules.parsed), [*findings, *molecules.findings], dialect)


def _new_categories(
    columns: dict[str, pa.ChunkedArray], like: LikeTheStudy, study: Samples
) -> list[Finding]:
    """Warn of unknown categories. Stata and SPSS may export codes in place of their labels."""
    findings = []
    for name in (name for name, kind in study.schema.features.items() if kind == "categorical"):
        if not like.words(name):  # No model uses it, or each of its categories was too rare.
            continue
        values = pc.unique(columns[name].drop_null())
        are_codes = pc.all(pc.match_substring_regex(values, r"^-?\d{1,2}$")).as_py()
        # A single one may be a level that was too rare to be stored.
        are_codes = are_codes and len(values) > 1
        if are_codes and not any(word.lstrip("-").isdecimal() for word in like.words(name)):
            raise HeldoutError(
                f"{quoted(name)} holds numbers ({some(values.to_pylist(), 3)}), and the study has "
                f"words there ({some(like.words(name), 3)}). If the numbers are codes, export "
                "their labels. If they are new categories, write a word such as other."
            )
        if len(unseen := _unseen(columns[name], like.words(name))):
            message = (
                f"In {quoted(name)}, {counted(len(unseen), 'row has', 'rows have')} a category "
                f"that was absent or too rare in training ({some(pc.unique(unseen).to_pylist(), 3)}"
                f"), so the models know nothing about it. They know {some(like.words(name))}."
            )
            findings.append(
                Finding(
                    check="unseen_categories", count=len(unseen), columns=[name], message=message
                )
            )
    return findings


def _unseen(column: pa.ChunkedArray, known: list[str]) -> pa.ChunkedArray:
    values = column.drop_null()
    return values.filter(pc.invert(pc.is_in(values, pa.array(known, pa.string()))))


def read_external(path: Path, dialect: Dialect, study: Samples) -> Samples:
    schema = study.schema
    if path.is_dir():
        cells = read_folder_like(path, schema, has_labels=True)
    else:
        cells = decoded_like(study, read_cells(path, dialect, schema.targets[0], is_target=True))
    refuse_reserved_names(cells, schema)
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
    weights, weight = {}, schema.weight
    if weight and cells.finder.matches(weight):
        weights[weight], kept = read_weights(reader, like.find(weight), labelled)
    elif weight:
        message = f"{path} has no column {quoted(weight)}, so each of its rows counts once."
        reader.findings.append(Finding(check="no_weights", count=1, message=message))
        weight = None
    typed = labels | like.features() | like.images(kept, absolute=False)
    if schema.event:
        known = pc.unique(study.table[schema.event]).to_pylist()
        typed[schema.event] = words = read_events(reader, like.find(schema.event), known)
        where = f"{path}, column {quoted(schema.event)}, and the study"
        other_words(where, [*known, *pc.unique(words).to_pylist()], schema.competing)
        times, horizon = labels[schema.targets[0]], schema.task.settings()["horizon"]
        check_follow_up(times, pc.equal(words, schema.event_word), horizon, path)
    if schema.group:
        groups = read_groups(reader, like.find(schema.group), kept)
        typed[schema.group] = reader.unified(schema.group, groups, like.words(schema.group))
    if (times := _times(reader, study)) is not None:
        typed[str(schema.split_column)] = times
    # The study's spelling of each column takes the place of this file's.
    used = {*typed, *weights, *schema.inputs} - schema.lists.keys() - computed_columns(schema)
    respelled = {like.find(name) for name in used} - used

    findings = [*reader.findings, *left_out(cells, ids, labelled, schema.targets)]
    findings += missing_codes(typed, labels, dialect)
    if schema.smiles:
        from heldout.reading.molecules import read_molecules  # RDKit is an extra.

        molecules = read_molecules(
            cells,
            like.find(schema.smiles),
            ids,
            kept,
            schema.invalid_smiles,
            schema.descriptors,
        )
        typed |= {schema.smiles: molecules.smiles, **molecules.columns}
        kept, findings = kept & molecules.parsed, findings + molecules.findings

    table = kept_table(reader, ids, typed | weights, kept, id_column)
    table = table.drop_columns([n for n in respelled - {SAMPLE_ID} if n in table.column_names])
    changes = {
        "split_column": None if times is None else schema.split_column,
        "weight": weight,
        "unlabelled": int((~labelled).sum()),
        "findings": findings,
    }
    return Samples(with_near_copies(table, schema), schema.model_copy(update=changes))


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
