"""The test predictions of all folds in one file: each row by the models that never saw it."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from heldout.core.ids import SAMPLE_ID
from heldout.storage.parquet import read_header, read_table, write_table
from heldout.storage.records import Provenance


def pool_folds(path: Path, ensembles: Sequence[Path], repeats: int, provenance: Provenance) -> None:
    tables = []
    for split, ensemble in enumerate(ensembles):
        table = read_table(ensemble)
        table = table.append_column("split", pa.repeat(split, len(table)))
        if repeats > 1:
            repeat = split * repeats // len(ensembles)
            table = table.append_column("repeat", pa.repeat(repeat, len(table)))
        tables.append(table)
    header = read_header(ensembles[0]) | {"provenance": provenance}
    write_table(path, pa.concat_tables(tables).sort_by(SAMPLE_ID), header)
