"""A user's DataFrame, read as the same rows in a Parquet file would be."""

from collections import Counter
from numbers import Number
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from heldout.config.data import Dialect
from heldout.data.parquet_tables import source_of
from heldout.data.spill import Spill
from heldout.data.tables import Cells
from heldout.data.text import all_trimmed
from heldout.errors import HeldoutError
from heldout.phrases import some

_IN_MESSAGES = Path("the DataFrame")


def frame_as_table(frame: pd.DataFrame, dialect: Dialect) -> pa.Table:
    """Return its columns, after any level of its index that has a name of its own."""
    columns: list[tuple[str, Any]] = [(str(name).strip(), its) for name, its in frame.items()]
    counts = Counter(name for name, _ in columns)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise HeldoutError(
            f"The DataFrame has several columns named {some(repeated)}. Rename them."
        )
    if not len(frame):
        raise HeldoutError("The DataFrame has no rows.")
    levels = [
        (str(name), frame.index.get_level_values(at))
        for at, name in enumerate(frame.index.names)
        if name is not None and str(name) not in counts
    ]
    return pa.table(
        {name: _as_array(values, dialect.decimal or ".") for name, values in [*levels, *columns]}
    )


def cells_of(frame: pd.DataFrame, dialect: Dialect) -> Cells:
    """Keep every row, even a blank one, so that results line up with the DataFrame."""
    table = frame_as_table(frame, dialect)
    source = source_of(table.schema, table)
    cells = Spill.of_columns(all_trimmed(source.columns))
    return Cells(_IN_MESSAGES, cells, codings=source.codings, codes=cells)


def _as_array(values: Any, decimal: str) -> pa.Array:
    if isinstance(values.dtype, pd.CategoricalDtype | pd.SparseDtype):
        values = values.astype(object)
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        # Mixed types, such as 3 and "unknown", become text, as in a CSV file.
        texts = [
            str(its).replace(".", decimal) if isinstance(its, Number) else str(its)
            for its in values
        ]
        return pa.array(texts, pa.string(), mask=pd.isna(values.to_numpy()))
