"""The read stage: from the files in `data.path` to samples."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.data import Data
from heldout.config.split import SplitColumns
from heldout.core.arrays import Mask
from heldout.core.ids import SAMPLE_ID, check_ids, order_of
from heldout.core.samples import Samples, is_reserved, type_of
from heldout.core.schema import MAX_IDS, Finding, Form, Schema
from heldout.core.task import Task, task_for
from heldout.errors import HeldoutError
from heldout.phrases import counted, quoted, some
from heldout.reading.columns import ColumnReader
from heldout.reading.configured import as_configured
from heldout.reading.folders import read_folder
from heldout.reading.formats.spill import Spill
from heldout.reading.images import read_images
from heldout.reading.missing_codes import missing_codes
from heldout.reading.near_copies import with_near_copies
from heldout.reading.outcomes import (
    check_follow_up,
    competing_words,
    other_words,
    read_events,
    read_times,
    read_weights,
    task_of,
    word_for_events,
)
from heldout.reading.roles import Roles, assign_roles, in_order
from heldout.reading.tables import Cells, read_cells
from heldout.reading.text import as_text
from heldout.reading.type_warnings import class_warnings, feature_warnings

FILE_PARTITION = "partition (file)"


def read_samples(data: Data, split: SplitColumns, wanted: list[str] | None = None) -> Samples:
    """Read the study's table. Molecules get the `wanted` descriptors, or else all."""
    cells = _read_files(data, split)
    roles = assign_roles(cells, data, split)
    reader = ColumnReader(cells, data)
    ids = read_ids(cells, roles.id)
    labels = _read_labels(reader, roles.targets, data)
    kept = labelled = has_any(labels)
    weights = {}
    if roles.weight:
        weights[roles.weight], kept = read_weights(reader, roles.weight, labelled)
    # A class or an event that stands for nobody is not one of the study's.
    counts = pa.array(kept | ~labelled)
    task = _task({name: column.filter(counts) for name, column in labels.items()}, data)
    events, event_word, competing = {}, None, []
    if roles.event and data.horizon:
        events[roles.event] = read_events(reader, roles.event, [])
        times, words = labels[roles.targets[0]].filter(counts), events[roles.event].filter(counts)
        found, where = pc.unique(words).to_pylist(), f"{cells.path}, column {quoted(roles.event)}"
        competing = competing_words(roles.event, found, data.competing)
        rest = other_words(where, found, competing)
        event_word = word_for_events(roles.event, rest, data.positive)
        check_follow_up(times, pc.equal(words, event_word), data.horizon, cells.path)

    typed = labels | events | _split_columns(reader, roles, split, kept)
    typed |= {name: cells.text(name) for name in roles.text}
    # A group or a site that is also a feature stays a name, even if it is a number.
    features = _features(reader, [name for name in roles.features if name not in typed], roles)
    typed |= features
    names = [*features, *(name for name in roles.features if name in typed)]
    types = {stored_name(name): type_of(typed[name]) for name in in_order(names)}
    forms = {
        name: form
        for name, form in sorted(reader.learned.items())
        if (name in typed or name in weights or form.items) and form != Form()
    }
    del features
    reader.findings += missing_codes(typed, labels, data)
    typed |= weights
    split_column = roles.split_column
    if isinstance(cells, Stack):
        split_column = FILE_PARTITION
        typed[split_column] = cells.partitions()
    findings, descriptors = [*reader.findings, *left_out(cells, ids, labelled, roles.targets)], []
    for name in roles.images:
        typed |= read_images(reader, name, kept, stored_name(name))
    if roles.smiles:
        from heldout.reading.molecules import read_molecules  # RDKit is an extra.

        molecules = read_molecules(cells, roles.smiles, ids, kept, data.invalid_smiles, wanted)
        typed |= {roles.smiles: molecules.smiles, **molecules.columns}
        kept, descriptors = kept & molecules.parsed, molecules.descriptors
        findings += molecules.findings

    schema = Schema(
        task=task,
        targets=[stored_name(name) for name in roles.targets],
        event=roles.event and stored_name(roles.event),
        event_word=event_word,
        competing=competing,
        more_horizons=data.more_horizons,
        weight=roles.weight and stored_name(roles.weight),
        id=roles.id,
        group=roles.group and stored_name(roles.group, roles.id),
        split_column=split_column and stored_name(split_column, roles.id),
        features=types,
        forms=forms,
        column_labels=cells.column_labels,
        text_labels=[
            stored_name(name)
            for name in roles.targets
            if cells.has_types and cells.table[name].type == pa.string()
        ],
        text=[stored_name(name, roles.id) for name in roles.text],
        images=[stored_name(name) for name in roles.images],
        smiles=roles.smiles and stored_name(roles.smiles),
        invalid_smiles=data.invalid_smiles,
        descriptors=descriptors,
        unlabelled=int((~labelled).sum()),
        findings=findings,
    )
    refuse_reserved_names(cells, schema)
    table = kept_table(reader, ids, typed, kept, roles.id)
    return Samples(with_near_copies(table, schema), schema)


def refuse_reserved_names(cells: Cells, schema: Schema) -> None:
    for name in (name for name in cells.table.column_names if is_reserved(name, schema)):
        raise HeldoutError(
            f"{cells.path} has a column {quoted(name)}, and heldout needs that name for a column "
            "that it computes. Rename yours, or delete it."
        )


def has_any(labels: Mapping[str, pa.ChunkedArray]) -> Mask:
    return np.asarray(np.logical_or.reduce([column.is_valid() for column in labels.values()]))


def read_ids(cells: Cells, column: str | None) -> pa.ChunkedArray:
    """Return the ID column as text or, without one, the row numbers from 1."""
    if column is not None:
        ids = cells.text(column)
        check_ids(ids, f"Column {quoted(column)} of {cells.path}")
        return ids
    if isinstance(cells, Stack):
        return pa.chunked_array([cells.row_names()])
    return pa.chunked_array([np.arange(1, len(cells.table) + 1)]).cast(pa.string())


def read_groups(reader: ColumnReader, name: str, labelled: Mask) -> pa.ChunkedArray:
    """Read a column of names. Like IDs they are text, so `NA` is a name."""
    groups = reader.unified(name, reader.cells.text(name))
    _refuse_blanks(reader.cells, name, groups, labelled)
    return groups


def kept_table(
    reader: ColumnReader,
    ids: pa.ChunkedArray,
    typed: dict[str, pa.ChunkedArray],
    kept: Mask,
    id_column: str | None,
) -> pa.Table:
    """Put the typed columns and, as text, all others in one table of the `kept` rows.

    This empties `typed` as it goes, so that no more than one column is in memory twice.
    """
    order = pa.array(order_of(ids.filter(kept))) if id_column else None
    rows = None if kept.all() else pa.array(kept)

    def arranged(column: pa.ChunkedArray) -> pa.ChunkedArray:
        column = column if rows is None else column.filter(rows)
        return column if order is None else column.take(order)

    cells, columns = reader.cells, {SAMPLE_ID: arranged(ids)}
    typed_as = {stored_name(name, id_column): name for name in typed}
    for name in dict.fromkeys([*cells.table.column_names, *typed_as]):
        if (stored := stored_name(name, id_column)) not in columns:
            own = typed_as.get(stored)
            columns[stored] = arranged(cells.text(name) if own is None else typed.pop(own))
    return pa.table(columns)


def stored_name(name: str, id_column: str | None = None) -> str:
    """Make room for our `sample_id` beside a column of that name that is not the ID."""
    return f"{name} (column)" if name == SAMPLE_ID != id_column else name


def left_out(
    cells: Cells, ids: pa.ChunkedArray, labelled: Mask, targets: list[str]
) -> list[Finding]:
    findings = [*cells.findings]
    if blank := int((~labelled).sum()):
        findings.append(
            Finding(
                check="unlabelled_rows",
                count=blank,
                columns=targets,
                ids=ids.filter(~labelled).sort()[:MAX_IDS].to_pylist(),
                message=f"Left out {counted(blank, 'row')} with no label in "
                f"{some(targets, 3)}. data.missing lists the words that count as none.",
            )
        )
    if cells.unnamed:
        findings.append(
            Finding(
                check="unnamed_columns",
                count=cells.unnamed,
                message=f"Left out {counted(cells.unnamed, 'column')} with no name, as a saved "
                "index has. To use a column, name it.",
            )
        )
    return findings


def _read_files(data: Data, split: SplitColumns) -> Cells:
    paths = {"": data.path} if isinstance(data.path, str) else data.path
    files = {
        key: read_folder(Path(file), data)
        if Path(file).is_dir()
        else read_cells(Path(file), data, data.targets[0], is_target=True)
        for key, file in paths.items()
    }
    files = as_configured(files, data, split)
    return files[""] if isinstance(data.path, str) else stack(files)


def _features(reader: ColumnReader, names: list[str], roles: Roles) -> dict[str, pa.ChunkedArray]:
    categorical, times = set(roles.categorical), set(roles.time_of_day)
    listed = {*categorical, *times, *roles.lists}
    plain = reader.plain_numbers(name for name in names if name not in listed)
    typed = {}
    for name in names:
        if name in categorical:
            typed[name] = reader.categories(name)
        elif name in times:
            typed[name] = reader.times(name)
        elif name not in plain and (items := reader.lists(name, must=name in roles.lists)):
            typed |= items
        else:
            typed[name] = plain[name] if name in plain else reader.infer(name)
            reader.findings += feature_warnings(name, typed[name])
    return typed


def _read_labels(
    reader: ColumnReader, targets: list[str], data: Data
) -> dict[str, pa.ChunkedArray]:
    if task_for(data.task).has_events:
        return {name: read_times(reader, name) for name in targets}
    if not task_for(data.task).has_classes:
        way_out = "For classes, set data.task to binary or multiclass."
        labels = {name: reader.numbers(name, way_out) for name in targets}
    else:
        declared = [word for word in data.missing_in(targets[0]) if word == data.positive]
        labels = {name: reader.categories(name, declared) for name in targets}
        for name, column in labels.items():
            reader.findings += class_warnings(name, column)
    return labels


def _task(labels: Mapping[str, pa.ChunkedArray], data: Data) -> Task:
    if task_for(data.task).has_events:
        return task_for(data.task, horizon=data.horizon)
    tasks = {
        stored_name(name): task_of(column, data.task, data.positive, name=name)
        for name, column in labels.items()
    }
    return task_for(data.task, targets=tasks) if len(tasks) > 1 else tasks.popitem()[1]


def _split_columns(
    reader: ColumnReader, roles: Roles, split: SplitColumns, labelled: Mask
) -> dict[str, pa.ChunkedArray]:
    typed = {}
    if roles.group is not None:
        typed[roles.group] = read_groups(reader, roles.group, labelled)
    name = roles.split_column
    if name is not None and split.column_is_time:
        typed[name] = reader.infer(name)
        if type_of(typed[name]) == "date" and name not in roles.features:
            typed[name] = reader.dates(name, in_utc=True)  # Only their order counts.
        if type_of(typed[name]) not in ("numeric", "date"):
            example = pc.drop_null(as_text(reader.present(name)))[0].as_py()
            raise HeldoutError(
                f"split.column: {quoted(name)} holds neither dates nor numbers, but "
                f"{quoted(example)}. Choose another column, or set data.date_format."
            )
        _refuse_blanks(reader.cells, name, typed[name], labelled)
    elif name is not None:
        typed[name] = read_groups(reader, name, labelled)
    return typed


def _refuse_blanks(cells: Cells, name: str, column: pa.ChunkedArray, labelled: Mask) -> None:
    if (blank := np.asarray(column.is_null()) & labelled).any():
        raise cells.error(
            name, blank, "does not say where the row belongs. Fill it in, or delete the row."
        )


@dataclass(frozen=True)
class Stack(Cells):
    """Several files as one, so that a column gets one type. Errors still name the file."""

    parts: dict[str, Cells] = field(default_factory=dict)

    def error(self, name: str, wrong: Mask, problem: str) -> HeldoutError:
        ends = np.cumsum([len(part.table) for part in self.parts.values()])
        pieces = zip(self.parts.values(), np.split(wrong, ends[:-1]), strict=True)
        part, its_wrong = next((part, mask) for part, mask in pieces if mask.any())
        return part.error(part.finder.matches(name)[0], its_wrong, problem)

    @property
    def sources(self) -> list[Cells]:
        return list(self.parts.values())

    def row_names(self) -> list[str]:
        return [
            f"{partition}:{row + 1}"
            for partition, part in self.parts.items()
            for row in range(len(part.table))
        ]

    def partitions(self) -> pa.ChunkedArray:
        return pa.chunked_array(
            [pa.repeat(partition, len(part.table)) for partition, part in self.parts.items()]
        )


def stack(parts: dict[str, Cells]) -> Stack:
    train = parts.get("train") or parts["validation"]
    for part in parts.values():
        for one, other in ((train, part), (part, train)):
            absent = [n for n in one.table.column_names if len(other.finder.matches(n)) != 1]
            if absent:
                raise HeldoutError(
                    f"{other.path} lacks the columns {some(absent)} of {one.path}. "
                    "Give every file in data.path the same columns."
                )

    table = Spill()
    for name in train.table.column_names:
        pieces = [part.table[part.finder.matches(name)[0]] for part in parts.values()]
        if len({piece.type for piece in pieces}) > 1:
            pieces = [as_text(piece) for piece in pieces]
        table.add(name, pa.chunked_array([chunk for piece in pieces for chunk in piece.chunks]))
    separators = {part.separator for part in parts.values()}
    return Stack(
        path=Path(" + ".join(str(part.path) for part in parts.values())),
        table=table,
        separator=";" if ";" in separators else train.separator,
        unnamed=max(part.unnamed for part in parts.values()),
        findings=[finding for part in parts.values() for finding in part.findings],
        codings=train.codings,
        has_types=train.has_types,
        is_folder=train.is_folder,
        column_labels=train.column_labels,
        parts=parts,
    )
