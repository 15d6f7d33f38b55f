"""The characteristics of each partition: its labels, its blanks and its features' summaries."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.audit.record import Labels, Partition, Statistics
from heldout.core.arrays import Floats, Mask
from heldout.core.outcome import Outcome, effective_size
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
    population = _population(outcome, task) if outcome.is_weighted and not sealed else None
    of_the_rows = partial(Labels, rows=len(labels), population=population)
    if task.has_events:
        outlasting = int((labels > task.settings()["horizon"]).sum())
        return of_the_rows(events=int(outcome.had_event.sum()), outlasting=outlasting)
    if not task.has_classes:
        return of_the_rows(target=None if sealed else _of_numbers(labels[None])[0])
    counts = np.bincount(labels.astype(int), minlength=len(task.classes)).tolist()
    return of_the_rows(classes=dict(zip(task.classes, counts, strict=True)))


def _population(outcome: Outcome, task: Task) -> Labels:
    labels, weights = outcome.values, outcome.weights
    if task.has_events:
        rows = _worth(weights, outcome.had_event)
        events = rows * np.average(outcome.had_event, weights=weights)
        return Labels(rows=round(rows), events=round(events))
    if task.has_classes:
        return Labels(rows=round(min(_worth(weights, labels == its) for its in np.unique(labels))))
    unit = np.abs(labels).max() or 1  # Keeps the squares from overflowing.
    mean = np.average(labels / unit, weights=weights)
    sd = np.sqrt(np.average((labels / unit - mean) ** 2, weights=weights))
    summary = {"mean": float(unit * mean), "sd": float(unit * sd), "min": float(labels.min())}
    return Labels(rows=round(effective_size(weights)), target=dict(summary))


def _worth(weights: Floats, cases: Mask) -> float:
    """Return the size of a random sample that compares cases with the others as precisely.

    Kish's size of all rows would count cases that were sampled on purpose as next to nothing.
    """
    if cases.all() or not cases.any():
        return effective_size(weights)
    own, others = weights[cases], weights[~cases]
    variance = 1 / effective_size(own) + 1 / effective_size(others)
    return float(weights.sum() ** 2 / (own.sum() * others.sum() * variance))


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
