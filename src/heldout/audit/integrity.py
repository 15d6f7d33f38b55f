"""Checks of the split itself: what it parted, and what each partition was left with."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Integers, Mask
from heldout.audit.record import Partition
from heldout.config.split import Split
from heldout.data.samples import Samples
from heldout.findings import MAX_IDS, Finding
from heldout.ids import first_ids
from heldout.partitions import PARTITIONS, TEST, TRAIN, UNUSED, VALIDATION
from heldout.phrases import counted, quoted, some
from heldout.splits.chronological import time_ranks
from heldout.splits.pool import misses
from heldout.splits.shuffled import shares_of
from heldout.splits.units import count, group_codes


def ids_at(samples: Samples, rows: Mask) -> list[str]:
    ids: list[str] = samples.ids.filter(rows)[:MAX_IDS].to_pylist()
    return ids


def varies_within(units: Integers, values: np.ndarray, among: Mask) -> Mask:
    """Mark the rows of `among` whose unit holds different values there."""
    any_value = np.zeros(count(units), values.dtype)
    any_value[units[among]] = values[among]
    return among & np.isin(units, units[among & (values != any_value[units])])


def parted_groups(samples: Samples, partitions: Integers) -> Iterator[Finding]:
    name = samples.schema.group
    parted = varies_within(group_codes(samples), partitions, partitions != UNUSED)
    if name is not None and parted.any():
        groups = pc.unique(samples.table[name].filter(parted))
        yield Finding(
            check="group_overlap",
            level="error",
            count=len(groups),
            columns=[name],
            ids=ids_at(samples, parted),
            message=f"{counted(len(groups), 'group')} of {quoted(name)} ({first_ids(groups)}) "
            "in two partitions. Move each group's rows to one partition.",
        )


def time_order(samples: Samples, times: pa.ChunkedArray, partitions: Integers) -> Iterator[Finding]:
    ranks = time_ranks(times)
    for earlier, later in combinations((TRAIN, VALIDATION, TEST), 2):
        late = (partitions == earlier) & (
            ranks >= ranks[partitions == later].min(initial=len(ranks))
        )
        if late.any():
            yield Finding(
                check="time_order",
                level="error",
                count=int(late.sum()),
                ids=ids_at(samples, late),
                message=f"{counted(late.sum(), PARTITIONS[earlier] + ' row')} not before the "
                f"first {PARTITIONS[later]} row. Check split.column.",
            )


def contents(partitions: Mapping[str, Partition], split: Split) -> Iterator[Finding]:
    rows = sum(partition.rows for partition in partitions.values())
    groups = sum(partition.groups for partition in partitions.values())
    way_out = {
        "random": f"The table has {counted(rows, 'row')} in {counted(groups, 'group')}: "
        "add rows, or ask for larger shares or fewer folds.",
        "time": "Change the shares or the folds, or add rows.",
        "column": "Supply a split with more such rows.",
        "leave_out": "Merge small values of split.column, or add rows.",
    }[split.method]

    for name in PARTITIONS[:UNUSED]:
        partition = partitions[name]
        absent = [word for word, size in partition.classes.items() if not size]
        present = [word for word, size in partition.classes.items() if size]
        if not partition.rows:
            check, problem = "empty_partition", "is empty: there are too few rows for this split"
        elif len(present) == 1:
            check, problem = "one_class", f"has only one class, {quoted(present[0])}"
        elif absent and name == "train":
            check, problem = "untrained_class", f"has no row of {some(absent)}"
        else:
            if absent:
                yield Finding(
                    check="absent_class",
                    count=len(absent),
                    message=f"The {name} partition has no row of {some(absent)}, so its scores "
                    "say nothing about them.",
                )
            continue
        message = f"The {name} partition {problem}. {way_out}"
        yield Finding(check=check, level="error", count=partition.rows, message=message)


def sizes(samples: Samples, partitions: Integers, split: Split) -> Iterator[Finding]:
    if split.method == "random" or (split.method == "time" and not split.folds):
        used = partitions[partitions != UNUSED]
        if misses(used, shares_of(split)):
            got = "/".join(f"{share:.0%}" for share in np.bincount(used, minlength=3) / len(used))
            asked = "/".join(f"{share:.0%}" for share in shares_of(split))
            yield Finding(
                check="uneven_shares",
                count=len(used),
                message=f"Training, validation and test hold {got} of the used rows, for "
                f"{asked} asked, because rows of one group or time can't part.",
            )

    unused = partitions == UNUSED
    if samples.times is not None and split.folds:
        ranks = time_ranks(samples.times)
        unused &= ranks <= ranks[partitions == TEST].max(initial=0)  # Later folds use the rest.
    if unused.any():
        reason = {
            "random": "the earlier assignment says so, or they are tied to two partitions",
            "time": "they come after the end of their group's partition",
            "column": "the column says so",
            "leave_out": "they share a group or their features with a test row",
        }[split.method]
        yield Finding(
            check="unused_rows",
            count=int(unused.sum()),
            ids=ids_at(samples, unused),
            message=f"{counted(unused.sum(), 'row is', 'rows are')} unused: {reason}.",
        )
    if split.keep and samples.schema.id is None:
        yield Finding(
            check="keep_by_row_number",
            count=len(samples),
            message="Without data.id, split.keep goes by row number, which holds only if rows "
            "were added at the end and none was removed or moved.",
        )


def copies(
    samples: Samples, codes: Integers, partitions: Integers, split: Split
) -> Iterator[Finding]:
    """Check rows with identical features, unless the user has called them coincidences."""
    if split.duplicates == "independent":
        return
    parted = varies_within(codes, partitions, partitions != UNUSED)
    earliest = np.full(count(codes), UNUSED)
    np.minimum.at(earliest, codes, partitions)
    later = parted & (partitions > earliest[codes])
    if later.any():
        where = " and ".join(
            counted(size, f"{PARTITIONS[partition]} row")
            for partition in (VALIDATION, TEST)
            if (size := (later & (partitions == partition)).sum())
        )
        yield Finding(
            check="duplicates_across_partitions",
            count=int(later.sum()),
            ids=ids_at(samples, later),
            message=f"The features of {where} also occur in an earlier partition. If they are "
            "copies, they flatter the score.",
        )

    conflicting = varies_within(codes, samples.labels, partitions <= VALIDATION)
    if conflicting.any():
        ids = ids_at(samples, conflicting)
        yield Finding(
            check="conflicting_labels",
            count=int(conflicting.sum()),
            ids=ids,
            message=f"{counted(conflicting.sum(), 'row')} ({some(ids)}) have the features of "
            "another row but not its label. Check the labels.",
        )
