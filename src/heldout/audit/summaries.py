"""The characteristics of a partition."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Floats, Mask
from heldout.audit.record import Labels, Partition, Statistics
from heldout.data.columns import type_of
from heldout.data.samples import Samples
from heldout.tasks.task import Task

_LEVELS_SHOWN = 10


def describe(samples: Samples, rows: Mask, groups: pa.ChunkedArray, *, sealed: bool) -> Partition:
    """Summarise some rows. Of `sealed` labels, only the class counts are given."""
    schema = samples.schema
    columns = samples.labels.reshape(len(samples), -1)[rows].T
    labels = {
        name: _labels(column[~np.isnan(column)], task, sealed)
        for (name, task), column in zip(schema.tasks.items(), columns, strict=True)
    }
    overall = Labels(rows=int(rows.sum())) if schema.task.targets else labels.popitem()[1]
    missing, features = {}, {}
    for name in schema.features:
        column = samples.table[name].filter(rows)
        features[name] = _summary(column.drop_null())
        if column.null_count:
            missing[name] = column.null_count
    return Partition(
        **dict(overall),
        groups=len(pc.unique(groups.filter(rows))),
        targets=labels,
        missing=missing,
        features=features,
    )


def _labels(labels: Floats, task: Task, sealed: bool) -> Labels:
    if not task.has_classes:
        summary = None if sealed else _summary(pa.chunked_array([labels]))
        return Labels(rows=len(labels), target=summary)
    counts = np.bincount(labels.astype(int), minlength=len(task.classes)).tolist()
    return Labels(rows=len(labels), classes=dict(zip(task.classes, counts, strict=True)))


def _summary(column: pa.ChunkedArray) -> Statistics:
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
        case "date" | "time-of-day":
            return {end: when.isoformat() for end, when in pc.min_max(column).as_py().items()}
        case "categorical":
            counts = pc.value_counts(column)
            order = pc.sort_indices(counts, [("counts", "descending"), ("values", "ascending")])
            top = counts.take(order[:_LEVELS_SHOWN]).to_pylist()
            return {"levels": len(counts), "top": {item["values"]: item["counts"] for item in top}}
