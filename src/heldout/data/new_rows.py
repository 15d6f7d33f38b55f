"""Rows to predict: the study's columns in any order, with or without labels."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.data import Dialect
from heldout.data.columns import ColumnReader
from heldout.data.findings import Finding
from heldout.data.ids import SAMPLE_ID
from heldout.data.inputs import LikeTheStudy, decoded_like
from heldout.data.reading import read_ids
from heldout.data.samples import Samples
from heldout.data.tables import Cells, read_cells
from heldout.errors import HeldoutError
from heldout.phrases import counted, quoted, some


@dataclass(frozen=True)
class NewRows:
    table: pa.Table
    """In the order of the file."""
    findings: list[Finding]
    dialect: Dialect | None = None
    """What they were read by, unless they are the study's own rows."""


def read_new_rows(path: Path, dialect: Dialect, study: Samples) -> NewRows:
    schema = study.schema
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
    columns = {**like.features(), SAMPLE_ID: ids}
    findings = [*cells.findings, *reader.findings, *_new_categories(columns, like, study)]
    if schema.smiles is None:
        return NewRows(pa.table(columns), findings, dialect)

    from heldout.data.molecules.reading import read_molecules  # RDKit is an extra.

    name, every_row = like.find(schema.smiles), np.ones(len(ids), bool)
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
        are_codes = pc.all(pc.match_substring_regex(values, r"^-?\d+$")).as_py()
        if are_codes and not any(word.lstrip("-").isdecimal() for word in like.words(name)):
            message = (
                f"{quoted(name)} holds numbers ({some(values.to_pylist(), 3)}), and the study has "
                f"words there ({some(like.words(name), 3)}), so every row has an unseen category. "
                "If the numbers are codes, export their labels."
            )
            findings.append(
                Finding(
                    check="codes_for_labels", count=len(values), columns=[name], message=message
                )
            )
        elif len(unseen := _unseen(columns[name], like.words(name))):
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
