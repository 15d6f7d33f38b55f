"""What a split fails to keep apart: groups, times, copies and molecules' scaffolds."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.audit.record import Copies
from heldout.config.base import PARTITIONS, TEST, TRAIN, UNUSED, VALIDATION
from heldout.config.durations import Duration
from heldout.config.split import Split
from heldout.core.arrays import Integers, Mask
from heldout.core.ids import first_ids
from heldout.core.samples import SCAFFOLD, Samples
from heldout.core.schema import MAX_IDS, Finding, Schema
from heldout.phrases import counted, only_if, quoted, some
from heldout.reading.near_copies import placeholders
from heldout.splits.assignment import Assignment
from heldout.splits.gaps import too_late
from heldout.splits.units import codes_of, count, group_codes

_WAY_OUT = "If identical rows are coincidences, set `duplicates: independent` under split."


def ids_at(samples: Samples, rows: Mask) -> list[str]:
    ids: list[str] = samples.ids.filter(rows)[:MAX_IDS].to_pylist()
    return ids


def varies_within(units: Integers, values: np.ndarray, among: Mask) -> Mask:
    """Mark the rows of `among` whose unit holds different values there."""
    any_value = np.zeros(count(units), values.dtype)
    any_value[units[among]] = values[among]
    return among & np.isin(units, units[among & (values != any_value[units])])


def parted_groups(samples: Samples, partitions: Integers, split: Split) -> Iterator[Finding]:
    name = samples.schema.group
    parted = varies_within(group_codes(samples), partitions, partitions != UNUSED)
    if name is not None and parted.any():
        groups = pc.unique(samples.table[name].filter(parted))
        where = f" in {split.keep}, or remove split.keep" if split.keep else ""
        yield Finding(
            check="group_overlap",
            level="error",
            count=len(groups),
            columns=[name],
            ids=ids_at(samples, parted),
            message=f"In {quoted(name)}, {counted(len(groups), 'group is', 'groups are')} in two "
            f"partitions ({first_ids(groups)}). Move each group's rows to one partition{where}.",
        )


def time_order(
    samples: Samples, times: pa.ChunkedArray, partitions: Integers, gap: Duration = None
) -> Iterator[Finding]:
    how = f"within split.gap ({gap}) of" if gap else "as late as"
    for earlier, later in combinations((TRAIN, VALIDATION, TEST), 2):
        late = (partitions == earlier) & too_late(times, partitions == later, gap)
        if late.any():
            yield Finding(
                check="time_order",
                level="error",
                count=int(late.sum()),
                ids=ids_at(samples, late),
                message=f"The {PARTITIONS[earlier]} partition has {counted(late.sum(), 'row')} "
                f"{how} the first {PARTITIONS[later]} row, or later. Check split.column.",
            )


def count_copies(codes: Integers) -> Copies | None:
    sizes = np.bincount(codes)
    sizes = sizes[sizes > 1]
    return Copies(rows=int(sizes.sum()), sets=len(sizes)) if len(sizes) else None


def or_near_copies(schema: Schema) -> str:
    """Return what follows "the features of another row" in a message."""
    kinds = [*only_if(schema.images, ["image"]), *only_if(schema.text, ["text"])]
    return only_if(kinds, f" (or nearly the same {' or '.join(kinds)})")


def copies(
    samples: Samples, codes: Integers, assignment: Assignment, split: Split
) -> Iterator[Finding]:
    yield from _across_partitions(samples, codes, assignment.partitions)
    for kind, rows in placeholders(samples.table, samples.schema, codes):
        yield from placeholder(samples, kind, rows)
    yield from _conflicting_labels(samples, codes, assignment.partitions)
    if split.method != "scaffold":
        yield from _large_ties(samples, assignment)


def placeholder(samples: Samples, kind: str, rows: Mask) -> Iterator[Finding]:
    """Their rows are not tied, so the check for copies can't pass."""
    if rows.any():
        yield Finding(
            check="duplicates_across_partitions",
            count=int(rows.sum()),
            columns=[name for name, its in samples.schema.types.items() if its == kind],
            ids=ids_at(samples, rows),
            message=f"The {kind} of {counted(rows.sum(), 'row')} recurs so often that it was taken "
            "for a placeholder, and not for a copy. If it is one, leave those cells blank. "
            "If not, it can flatter the score.",
            examples=f"Their IDs: {some(ids_at(samples, rows))}.",
        )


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
        near = or_near_copies(samples.schema)
        page = only_if(near, " private-examples.html, beside the report, shows near copies.")
        yield Finding(
            check="duplicates_across_partitions",
            count=int(later.sum()),
            ids=ids_at(samples, later),
            message=f"{where} {'has' if later.sum() == 1 else 'have'} the features of a row that "
            f"made the model{near}. If they are copies, they flatter the score: remove the copies "
            f"that the model trains or tunes on, and keep the test rows.{page} {_WAY_OUT}",
        )


def _conflicting_labels(
    samples: Samples, codes: Integers, partitions: Integers
) -> Iterator[Finding]:
    conflicting = np.zeros(len(samples), bool)
    for rows, outcome in samples.outcome.targets():
        labels = np.zeros(len(samples))
        labels[rows] = outcome.codes()
        conflicting |= varies_within(codes, labels, (partitions <= VALIDATION) & rows)
    if conflicting.any():
        ids = ids_at(samples, conflicting)
        yield Finding(
            check="conflicting_labels",
            count=int(conflicting.sum()),
            ids=ids,
            message=f"{counted(conflicting.sum(), 'row')} have the features of another row"
            f"{or_near_copies(samples.schema)} but not its label. Check the labels. {_WAY_OUT}",
            examples=f"Their IDs: {some(ids)}.",
        )


def _large_ties(samples: Samples, assignment: Assignment) -> Iterator[Finding]:
    """Ties can meet the shares and still skew a split: a large unit is always for training."""
    units, groups = codes_of(assignment.groups), group_codes(samples)
    largest = units == np.bincount(units).argmax()
    is_dominant = largest.mean() > 0.1 and len(np.unique(groups[largest])) >= 20
    near = only_if(or_near_copies(samples.schema), " and near copies")
    if is_dominant or count(units) < count(groups) / 2:
        yield Finding(
            check="large_ties",
            count=count(units),
            ids=ids_at(samples, largest),
            message=f"Identical features{near} tie {counted(len(units), 'row')} into "
            f"{counted(count(units), 'set')}, the largest with {counted(largest.sum(), 'row')}. "
            f"Generated splits and the bootstrap treat each set as one case. {_WAY_OUT}",
        )


def scaffolds_of_training(samples: Samples, assignment: Assignment) -> Iterator[Finding]:
    scaffolds = samples.table[SCAFFOLD]
    trained = pc.unique(scaffolds.filter(assignment.rows("train")))
    scored = assignment.rows("validation") | assignment.rows("test")
    shared = scored & np.asarray(pc.is_in(scaffolds, trained))
    if shared.any():
        yield Finding(
            check="scaffold_overlap",
            count=int(shared.sum()),
            ids=ids_at(samples, shared),
            message=f"Of {counted(scored.sum(), 'validation and test row')}, "
            f"{counted(shared.sum(), 'has', 'have')} the scaffold of a training molecule. "
            "For a score that holds on new scaffolds, set `method: scaffold` under split.",
        )


def scaffolds_of_study(external: Samples, study: Samples) -> Iterator[Finding]:
    shared = np.asarray(pc.is_in(external.table[SCAFFOLD], pc.unique(study.table[SCAFFOLD])))
    if shared.any():
        yield Finding(
            check="scaffold_overlap",
            count=int(shared.sum()),
            ids=ids_at(external, shared),
            message=f"Of its {counted(len(shared), 'row')}, {counted(shared.sum(), 'has', 'have')} "
            "a scaffold of the study, so it may be easier than the test set.",
        )
