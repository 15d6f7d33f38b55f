"""Whether a fitted estimator keeps training rows, as nearest neighbours do."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial, update_wrapper
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from joblib import parallel_config
from scipy import sparse

from heldout.models.estimator.nested import is_a, parts_of
from heldout.models.learner import Predictor

# Some of these keep only a few rows, or a value for each row, which a search could miss.
_KEEPERS = (
    *("NeighborsBase", "KNNImputer", "KernelDensity", "BaseLabelPropagation", "BaseLibSVM"),
    *("GaussianProcessClassifier", "GaussianProcessRegressor", "KernelRidge", "KernelPCA"),
    *("Nystroem", "Isomap", "LocallyLinearEmbedding", "_PLS"),
)
_METHODS = ("transform", "predict", "predict_proba", "decision_function")


def keeps_rows(predictor: Predictor, training_rows: pa.Table) -> bool:
    """Look for the known estimators, and for any other that holds rows which it is given.

    Each part is judged by its own inputs, since a pipeline's earlier steps change them.
    """
    estimators = vars(predictor)["estimators"]
    parts = [part for part, _ in parts_of(estimators)]
    if any(is_a(part, *_KEEPERS) for part in parts):
        return True
    given: set[bytes] = set()
    with ExitStack() as undo, parallel_config("sequential"):
        for part in parts:
            for name in _METHODS:
                if method := getattr(part, name, None):
                    undo.callback(vars(part).pop, name, None)
                    vars(part)[name] = update_wrapper(partial(_noting, given, method), method)
        predictor.predict(training_rows)
    # One row alone, such as all zeros, can equal some weights by chance.
    return any(len(given & _rows_of(its)) > 1 for its in _held_by(estimators, set()))


def _noting(given: set[bytes], method: Callable[..., Any], *inputs: Any, **options: Any) -> Any:
    given.update(*map(_rows_of, inputs[:1]))
    return method(*inputs, **options)


def _held_by(value: Any, seen: set[int]) -> Iterator[Any]:
    """Yield everything that an object holds, however deep."""
    if id(value) in seen or isinstance(value, type | str | int | float):
        return
    seen.add(id(value))
    yield value
    inner = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    for its in value if isinstance(value, list | tuple) else inner.values():
        yield from _held_by(its, seen)


def _rows_of(value: Any) -> set[bytes]:
    """Return the rows of a table, the same whether it is sparse or dense, single or double."""
    if isinstance(value, np.ndarray | pd.DataFrame | list):
        with suppress(ValueError, TypeError):
            value = np.asarray(value, np.float32)
    is_table = sparse.issparse(value) or isinstance(value, np.ndarray | pd.DataFrame)
    if not is_table or value.ndim != 2 or value.shape[1] < 2:
        return set()
    if not sparse.issparse(value) and np.asarray(value).dtype != np.float32:
        return {repr(row).encode() for row in np.asarray(value).tolist()}
    cells = sparse.csr_array(value, dtype=np.float32).sorted_indices()
    places = cells.indices.astype(np.int64)
    return {places[a:b].tobytes() + cells.data[a:b].tobytes() for a, b in pairwise(cells.indptr)}
