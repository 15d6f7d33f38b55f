"""An ensemble as a table: its predictions, and any conformal ranges or sets."""

from pathlib import Path

import pyarrow as pa

from heldout.core.predictions import Predictions
from heldout.ensemble.record import Choices
from heldout.errors import HeldoutError
from heldout.phrases import quoted
from heldout.storage.parquet import write_table
from heldout.storage.records import Provenance


def ensemble_table(ids: pa.ChunkedArray, ensemble: Predictions, choices: Choices) -> pa.Table:
    table = ensemble.to_table(ids)
    for name, column in choices.conformal.columns(ensemble) if choices.conformal else ():
        if name in table.column_names:
            raise HeldoutError(
                f"Two targets' classes would share the column {quoted(name)}. Rename a target."
            )
        table = table.append_column(name, pa.array(column))
    return table


def save_ensemble(
    path: Path, ids: pa.ChunkedArray, ensemble: Predictions, choices: Choices, made: Provenance
) -> None:
    header = ensemble.task.header() | {"provenance": made}
    write_table(path, ensemble_table(ids, ensemble, choices), header)
