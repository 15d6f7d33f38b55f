"""Warnings about rows with identical features."""

from collections.abc import Iterator

import numpy as np

from heldout.arrays import Integers
from heldout.audit.integrity import ids_at, varies_within
from heldout.config.partitions import PARTITIONS, TEST, UNUSED, VALIDATION
from heldout.config.split import Split
from heldout.data.findings import Finding
from heldout.data.samples import Samples
from heldout.phrases import counted, some
from heldout.splits.assignment import Assignment
from heldout.splits.units import codes_of, count, duplicate_codes, group_codes

_WAY_OUT = "If identical rows are coincidences, set `duplicates: independent` under split."


def copies(samples: Samples, assignment: Assignment, split: Split) -> Iterator[Finding]:
    """Check rows with identical features, unless the user has called them coincidences."""
    if split.duplicates == "together":
        codes = duplicate_codes(samples.table, samples.schema.inputs)
        yield from _across_partitions(samples, codes, assignment.partitions)
        yield from _conflicting_labels(samples, codes, assignment.partitions)
        if split.method != "scaffold":
            yield from _large_ties(samples, assignment)


def _across_partitions(
    samples: Samples, codes: Integers, partitions: Integers
) -> Iterator[Finding]:
    parted = varies_within(codes, partitions, partitions != UNUSED)
    earliest = np.full(count(codes), UNUSED)
    np.minimum.at(earliest, codes, partitions)
    later = parted & (partitions > earliest[codes])
    if later.any():
        where = " and ".join(
            counted(size, f"{PARTITIONS[partition]} row")
            + f" ({size / (partitions == partition).sum():.1%})"
            for partition in (VALIDATION, TEST)
            if (size := (later & (partitions == partition)).sum())
        )
        yield Finding(
            check="duplicates_across_partitions",
            count=int(later.sum()),
            ids=ids_at(samples, later),
            message=f"The features of {where} also occur in rows that made the model. If they are "
            f"copies, they flatter the score. {_WAY_OUT}",
        )


def _conflicting_labels(
    samples: Samples, codes: Integers, partitions: Integers
) -> Iterator[Finding]:
    conflicting = np.zeros(len(samples), bool)
    for labels in samples.labels.reshape(len(samples), -1).T:
        conflicting |= varies_within(codes, labels, (partitions <= VALIDATION) & ~np.isnan(labels))
    if conflicting.any():
        ids = ids_at(samples, conflicting)
        yield Finding(
            check="conflicting_labels",
            count=int(conflicting.sum()),
            ids=ids,
            message=f"{counted(conflicting.sum(), 'row')} have the features of another row but "
            f"not its label. Check the labels. {_WAY_OUT}",
            examples=f"Their IDs: {some(ids)}.",
        )


def _large_ties(samples: Samples, assignment: Assignment) -> Iterator[Finding]:
    """Ties can meet the shares and still skew a split: a large unit is always for training."""
    units, groups = codes_of(assignment.groups), group_codes(samples)
    largest = units == np.bincount(units).argmax()
    is_dominant = largest.mean() > 0.1 and len(np.unique(groups[largest])) >= 20
    if is_dominant or count(units) < count(groups) / 2:
        yield Finding(
            check="large_ties",
            count=count(units),
            ids=ids_at(samples, largest),
            message=f"Identical features tie {counted(len(units), 'row')} into "
            f"{counted(count(units), 'set')}, the largest with {counted(largest.sum(), 'row')}. "
            f"Generated splits and the bootstrap treat each set as one case. {_WAY_OUT}",
        )
