"""The characteristics of each partition: its labels, its blanks and its features' summaries."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.audit.record import Labels, Partition, Statistics
from heldout.core.arrays import Floats, Mask
from heldout.core.outcome import Outcome
from heldout.core.samples import Samples, type_of
from heldout.core.task import Task
from heldout.reading.text import Block, in_blocks

_SEALED = ("test", "unused")
_LEVELS_SHOWN = 10
_STATISTICS = ("mean", "sd", "min", "median", "max")


def describe(
    samples: Samples, partitions: Mapping[str, Mask], groups: pa.ChunkedArray
) -> dict[str, Partition]:
    """Summarise the rows of each partition. Of sealed labels, only the class counts are given."""
    schema = samples.schema
    missing: dict[str, dict[str, int]] = {partition: {} for partition in partitions}
    features: dict[str, dict[str, Statistics]] = {partition: {} for partition in partitions}
    for block in in_blocks((name, samples.table[name]) for name in schema.features):
        for partition, rows in partitions.items():
            cells = block.cells.filter(np.tile(rows, len(block.keys)))
            blanks = zip(block.keys, block.matrix(cells.is_null()).sum(axis=1), strict=True)
            missing[partition].update((name, int(count)) for name, count in blanks if count)
            features[partition].update(zip(block.keys, _summaries(block, cells), strict=True))
    for name in (*schema.text, *schema.images):  # No summary, which would quote them.
        is_blank = np.asarray(samples.table[name].is_null())
        for partition, rows in partitions.items():
            if count := int(is_blank[rows].sum()):
                missing[partition][name] = count

    return {
        name: part.model_copy(update={"missing": missing[name], "features": features[name]})
        for name, part in describe_labels(samples, partitions, groups).items()
    }


def describe_labels(
    samples: Samples, partitions: Mapping[str, Mask], groups: pa.ChunkedArray
) -> dict[str, Partition]:
    schema, outcome = samples.schema, samples.outcome
    described = {}
    for partition, rows in partitions.items():
        each = zip(schema.tasks.items(), outcome[rows].targets(), strict=True)
        labels = {name: _labels(its, task, partition in _SEALED) for (name, task), (_, its) in each}
        overall = Labels(rows=int(rows.sum())) if schema.task.targets else labels.popitem()[1]
        size = len(pc.unique(groups.filter(rows)))
        described[partition] = Partition(**dict(overall), groups=size, targets=labels)
    return described


def _labels(outcome: Outcome, task: Task, sealed: bool) -> Labels:
    labels = outcome.values
    if task.has_events:
        outlasting = int((labels > task.settings()["horizon"]).sum())
        return Labels(rows=len(labels), events=int(outcome.had_event.sum()), outlasting=outlasting)
    if not task.has_classes:
        summary = None if sealed else _of_numbers(labels[None])[0]
        return Labels(rows=len(labels), target=summary)
    counts = np.bincount(labels.astype(int), minlength=len(task.classes)).tolist()
    return Labels(rows=len(labels), classes=dict(zip(task.classes, counts, strict=True)))


def _summaries(block: Block[str], cells: pa.ChunkedArray) -> list[Statistics]:
    if type_of(cells) == "numeric":
        return _of_numbers(block.matrix(cells))
    return [_of_others(column.drop_null()) for column in block.split(cells)]


def _of_numbers(columns: Floats) -> list[Statistics]:
    """Summarise each of (columns, rows), with NaN if missing."""
    summaries: list[Statistics] = [{} for _ in columns]
    known = ~np.isnan(columns)
    sizes = known.sum(axis=1)
    # Without its blanks a column is summed in the same order, whichever others are beside it.
    for size in np.unique(sizes[sizes > 0]):
        alike = sizes == size
        values = columns[known & alike[:, None]].reshape(-1, size)
        low, high = values.min(axis=1), values.max(axis=1)
        unit = np.maximum(-low, high)  # Keeps the squares from overflowing.
        unit[unit == 0] = 1
        median = 2 * np.median(values / 2, axis=1, overwrite_input=True)
        values /= unit[:, None]
        found = [unit * values.mean(axis=1), unit * values.std(axis=1), low, median, high]
        for position, row in zip(np.flatnonzero(alike), np.transpose(found).tolist(), strict=True):
            summaries[position] = dict(zip(_STATISTICS, row, strict=True))
    return summaries


def _of_others(column: pa.ChunkedArray) -> Statistics:
    if not len(column):
        return {}
    if type_of(column) != "categorical":
        return {end: when.isoformat() for end, when in pc.min_max(column).as_py().items()}
    counts = pc.value_counts(column)
    order = pc.sort_indices(counts, [("counts", "descending"), ("values", "ascending")])
    top = counts.take(order[:_LEVELS_SHOWN]).to_pylist()
    return {"levels": len(counts), "top": {item["values"]: item["counts"] for item in top}}
