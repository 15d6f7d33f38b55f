"""The characteristics of a partition."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Mask
from heldout.audit.record import Partition, Summary
from heldout.data.columns import type_of
from heldout.data.samples import Samples

_LEVELS_SHOWN = 10


def describe(samples: Samples, rows: Mask, groups: pa.ChunkedArray, *, sealed: bool) -> Partition:
    """Summarise some rows. Of `sealed` labels, only the class counts are given."""
    schema = samples.schema
    labels = samples.labels[rows]
    counts = np.bincount(labels.astype(int) if schema.task.classes else np.zeros(0, int))
    missing, features = {}, {}
    for name in schema.features:
        column = samples.table[name].filter(rows)
        features[name] = _summary(column.drop_null())
        if column.null_count:
            missing[name] = column.null_count
    return Partition(
        rows=len(labels),
        groups=len(pc.unique(groups.filter(rows))),
        classes=dict.fromkeys(schema.task.classes, 0)
        | dict(zip(schema.task.classes, counts.tolist(), strict=False)),
        target=None if sealed or schema.task.classes else _summary(pa.chunked_array([labels])),
        missing=missing,
        features=features,
    )


def _summary(column: pa.ChunkedArray) -> Summary:
    if not len(column):
        return {}
    match type_of(column):
        case "numeric":
            values = np.asarray(column)
            unit = np.abs(values).max() or 1.0  # Keeps the squares from overflowing.
            return {
                "mean": unit * (values / unit).mean(),
                "sd": unit * (values / unit).std(),
                "min": values.min(),
                "median": 2 * np.median(values / 2),
                "max": values.max(),
            }
        case "date":
            return {end: when.isoformat() for end, when in pc.min_max(column).as_py().items()}
        case "categorical":
            counts = pc.value_counts(column)
            order = pc.sort_indices(counts, [("counts", "descending"), ("values", "ascending")])
            top = counts.take(order[:_LEVELS_SHOWN]).to_pylist()
            return {"levels": len(counts), "top": {item["values"]: item["counts"] for item in top}}
