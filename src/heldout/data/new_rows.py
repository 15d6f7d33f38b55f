"""Rows to predict: the study's columns in any order, with or without labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.config.data import Dialect
from heldout.data.columns import ColumnReader
from heldout.data.inputs import LikeTheStudy
from heldout.data.reading import read_ids
from heldout.data.samples import Samples
from heldout.data.tables import read_cells
from heldout.findings import Finding
from heldout.ids import SAMPLE_ID


@dataclass(frozen=True)
class NewRows:
    table: pa.Table
    """In the order of the file."""
    findings: list[Finding]


def read_new_rows(path: Path, dialect: Dialect, study: Samples) -> NewRows:
    schema = study.schema
    cells = read_cells(path, dialect, schema.id or [*schema.inputs, SAMPLE_ID][0])
    reader = ColumnReader(cells, dialect)
    like = LikeTheStudy(reader, study, "A column of the study is missing")
    ids = read_ids(cells, schema.id and like.find(schema.id))
    columns = {**like.features(), SAMPLE_ID: ids}
    findings = [*cells.findings, *reader.findings]
    if schema.smiles is None:
        return NewRows(pa.table(columns), findings)

    from heldout.data.smiles import read_molecules  # RDKit is an extra.

    name, every_row = like.find(schema.smiles), np.ones(len(ids), bool)
    molecules = read_molecules(
        cells, name, ids, every_row, schema.invalid_smiles, schema.descriptors
    )
    table = pa.table(columns | {schema.smiles: molecules.smiles, **molecules.columns})
    return NewRows(table.filter(molecules.parsed), [*findings, *molecules.findings])
