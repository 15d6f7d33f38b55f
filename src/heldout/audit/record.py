"""audit.json: each partition's characteristics and the findings, for a split and for the study."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.core.arrays import Floats, Mask
from heldout.core.outcome import Outcome
from heldout.core.samples import Samples, type_of
from heldout.core.schema import Finding, refuse_errors
from heldout.core.task import Task
from heldout.phrases import counted, only_if, some, table, wrapped
from heldout.reading.text import Block, in_blocks
from heldout.storage.layout import Layout
from heldout.storage.records import Record, Stored

Statistics = dict[str, float | int | str | dict[str, int] | None]
_SEALED = ("test", "unused")
_LEVELS_SHOWN = 10
_STATISTICS = ("mean", "sd", "min", "median", "max")
_SHOWN = 12
_GRAVE = (
    "target_leak",
    "linear_leak",
    "possible_group",
    "duplicates_across_partitions",
    "missing_code",
    "rare_class",
)


class Labels(Record):
    rows: int
    classes: dict[str, int] = {}
    events: int | None = None
    outlasting: int | None = None
    """The rows that are followed beyond the horizon."""
    target: Statistics | None = None
    """Regression only, and never for test rows."""


class Partition(Labels):
    groups: int
    targets: dict[str, Labels] = {}
    """With several targets, the labels of each."""
    missing: dict[str, int] = {}
    features: dict[str, Statistics] = {}


class Audit(Stored):
    partitions: dict[str, Partition]
    inner_folds: list[dict[str, Partition]] = []
    """For each, the labels of the rows that it trains on and of those that it holds out."""
    all_rows: Partition | None = None
    """In the first of several splits: the whole table."""
    held_out: str | None = None
    findings: list[Finding]
    checked: dict[str, int] = {}
    """The checks that ran, each with the number of rows, groups or columns that it examined."""


def load_passing_audit(path: Path) -> Audit:
    """Load an audit, and stop if it has an error.

    The job that audits doesn't stop, because Snakemake would delete its audit.json.
    """
    audit = Audit.load(path)
    refuse_errors(audit.findings, str(path))
    return audit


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


class SplitFinding(Finding):
    """A finding as worded in the first split that has it."""

    splits: list[int]


class Overview(Stored):
    features: dict[str, str]
    rows: list[dict[str, int]]
    """For each split, the size of each partition."""
    findings: list[SplitFinding]

    @classmethod
    def of(cls, features: Mapping[str, str], audits: Sequence[Audit]) -> Self:
        found: dict[tuple[str, ...], tuple[Finding, list[int]]] = {}
        for number, audit in enumerate(audits):
            keys: list[tuple[str, ...]] = []
            for finding in audit.findings:
                key = finding.check, *finding.columns
                # One check can have several findings in one split, as for two partitions.
                found.setdefault((*key, str(keys.count(key))), (finding, []))[1].append(number)
                keys.append(key)
        return cls(
            features=dict(features),
            rows=[{name: p.rows for name, p in audit.partitions.items()} for audit in audits],
            findings=[SplitFinding(**dict(first), splits=where) for first, where in found.values()],
        )

    def contents(self) -> str:
        """Return the features by type, and the size of each partition."""
        lines = [f"{counted(len(self.features), 'feature')}:"]
        for kind in sorted(set(self.features.values())):
            names = [name for name, its_kind in self.features.items() if its_kind == kind]
            lines.append(wrapped(f"{len(names):,} {kind}: {some(names, _SHOWN)}", "  "))
        partitions = list(dict.fromkeys(name for sizes in self.rows for name in sizes))
        rows = [
            [f"split-{number}", *(f"{sizes.get(name, 0):,}" for name in partitions)]
            for number, sizes in enumerate(self.rows[:_SHOWN])
        ]
        more = [f"  and {len(self.rows) - _SHOWN} more"] if len(self.rows) > _SHOWN else []
        return "\n".join([*lines, "", table([["Rows", *partitions], *rows]), *more])

    def warnings(self) -> str:
        if not self.findings:
            return "The audit has no warnings."
        # The gravest first, so that a long list can't hide them.
        findings = sorted(self.findings, key=lambda finding: finding.check not in _GRAVE)
        lines = [f"The audit has {counted(len(findings), 'warning')}:"]
        for finding in findings[:_SHOWN]:
            first, *others = finding.splits
            where = f" (split-{first}{f' and {len(others)} more' if others else ''})"
            text = finding.with_examples + only_if(len(self.rows) > 1, where)
            lines.append(wrapped(text, "  - "))
        if len(findings) > _SHOWN:
            lines.append(f"  - {Layout().audit} has the other {len(findings) - _SHOWN}.")
        return "\n".join(lines)
