"""Columns that hold an existing score. One that is no feature is still text."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from heldout.arrays import Floats
from heldout.config.data import Dialect
from heldout.data.columns import ColumnReader
from heldout.data.ids import first_ids
from heldout.data.names import ColumnFinder
from heldout.data.samples import SamplesFile
from heldout.data.tables import Cells
from heldout.errors import HeldoutError
from heldout.phrases import counted, quoted, some


def load_scores(path: Path, names: Sequence[str], dialect: Dialect, source: str) -> Floats:
    """Return (samples, names). `source` says in a message whose samples they are."""
    stored = SamplesFile(path)
    finder = ColumnFinder(stored.file.schema_arrow.names, source)
    columns = [finder.find(name, "A model's column") for name in names]
    samples = stored.load(columns)
    if targets := set(columns).intersection(samples.schema.outcomes):
        raise HeldoutError(f"A model's column, {quoted(min(targets))}, is the target itself.")
    reader, scores = ColumnReader(Cells(path, samples.table), dialect), []
    for name in columns:
        try:
            numbers = reader.numbers(name)
        except HeldoutError:
            values = some(pc.unique(reader.present(name).drop_null()).to_pylist())
            raise HeldoutError(
                f"A score must be a number in every row, and {quoted(name)} of {source} holds "
                f"{values}. Write grades as numbers, such as 1 to 5."
            ) from None
        if blanks := numbers.null_count:
            ids = first_ids(samples.ids.filter(numbers.is_null()))
            raise HeldoutError(
                f"The score {quoted(name)} is blank in {blanks:,} of the "
                f"{counted(len(samples), 'row')} of {source} ({ids}). All models are compared on "
                "the same rows, so fill those in or remove them."
            )
        scores.append(np.asarray(numbers))
    return np.column_stack(scores)
