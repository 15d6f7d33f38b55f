"""Averaging as a function for a user's own script. It takes mappings and DataFrames."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
import pyarrow as pa

from heldout.arguments import NOT_A_NUMBER, is_iterable, require
from heldout.core.ids import SAMPLE_ID
from heldout.core.predictions import Identified, align, average, score_columns, value_columns
from heldout.core.task import Task, task_for
from heldout.errors import HeldoutError
from heldout.phrases import some

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["ensemble_predictions"]

Id = TypeVar("Id")


@overload
def ensemble_predictions(
    tables: Iterable[Mapping[Id, float]], weights: Sequence[float] | None = None
) -> dict[Id, float]: ...
@overload
def ensemble_predictions(
    tables: Iterable["pd.DataFrame"], weights: Sequence[float] | None = None
) -> "pd.DataFrame": ...
def ensemble_predictions(tables: Iterable[Any], weights: Sequence[float] | None = None) -> Any:
    """Return the weighted mean of several models' predictions for the same samples.

    Each table maps IDs to probabilities, or is a DataFrame with the columns of a prediction
    file. The result has the form of the first table, sorted by ID as text.
    """
    require("tables", tables, is_iterable, "a list of mappings or DataFrames")
    tables = list(tables)
    ids, members = align([_identified(t, f"table {n}") for n, t in enumerate(tables, start=1)])
    mean = average(members, weights)
    if not isinstance(tables[0], Mapping):
        return mean.to_table(ids).to_pandas()
    keys = {str(key): key for key in tables[0]}
    return dict(zip(map(keys.get, ids.to_pylist()), mean.values[:, 0].tolist(), strict=True))


def _identified(table: Any, source: str) -> Identified:
    import pandas as pd  # Slow to import, and the stages never come here.

    if isinstance(table, Mapping):
        ids: Any = list(table)
        columns: Mapping[str, Any] = {"probability": list(table.values())}
    elif isinstance(table, pd.DataFrame):
        is_indexed = SAMPLE_ID in table.index.names and SAMPLE_ID not in table
        frame = table.reset_index() if is_indexed else table
        if SAMPLE_ID not in frame:
            raise HeldoutError(f"{source} has no column 'sample_id'. Rows are joined by it.")
        ids, columns = frame[SAMPLE_ID], {str(name): frame[name] for name in frame}
    else:
        raise HeldoutError(f"{source} is a {type(table).__name__}. Give a mapping or a DataFrame.")

    try:
        if isinstance(ids, list):
            ids = [None if pd.isna(key) else str(key) for key in ids]
        else:
            ids = ids.astype("string")
    except (TypeError, ValueError) as error:
        raise HeldoutError(f"{source} holds an ID that can't be taken as text: {error}.") from None
    task = _task_of_columns(columns, source)
    try:
        numbers = {
            name: np.asarray(columns[name], np.float64)
            for name in [*value_columns(task), *score_columns(task)]
            if name in columns
        }
        arrow = pa.table({SAMPLE_ID: pa.array(ids, pa.string()), **numbers})
    except NOT_A_NUMBER as error:
        raise HeldoutError(f"{source} holds a value that is not a number: {error}.") from None
    return Identified.from_table(arrow, task, source)


def _task_of_columns(names: Iterable[str], source: object) -> Task:
    """Return the task that a table declares by using the standard column names."""
    names = list(names)
    classes = [n.removeprefix("probability_") for n in names if n.startswith("probability_")]
    if "probability" in names:
        return task_for("binary")
    if len(classes) > 1:
        return task_for("multiclass", classes=sorted(classes))
    if "prediction" in names:
        return task_for("regression")
    raise HeldoutError(
        f"{source} has the columns {some(names, 10)}. Predictions are in 'probability', in "
        "'probability_<class>' for each class, or in 'prediction' for regression."
    )
