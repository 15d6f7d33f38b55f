"""What each partition was left with: its rows, its classes and its share."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from heldout.audit.integrity import ids_at
from heldout.audit.record import Partition
from heldout.config.base import TEST, UNUSED
from heldout.config.split import Split
from heldout.core.arrays import Integers
from heldout.core.samples import Samples
from heldout.core.schema import Finding
from heldout.phrases import counted, only_if, quoted, some
from heldout.splits.chronological import time_ranks
from heldout.splits.dealing import misses
from heldout.splits.shuffled import shares_of
from heldout.splits.units import codes_of, count

_FEW_ROWS = 5
_WAYS_OUT = {
    "random": "Add rows or groups of each class, or ask for larger shares or fewer folds.",
    "scaffold": "Try split.order: seeded, another split.seed, or larger shares.",
    "keep": "Add rows, or remove split.keep.",
    "time": "Change the shares or the folds, or add rows.",
    "column": "Supply labelled rows of every class for each partition.",
    "none": "Check data.target and data.positive, or add rows.",
    "leave_out": "Merge small values of split.column, check split.group, or add rows.",
}
_UNUSED = {
    "scaffold": "the earlier assignment says so, or they are tied to two partitions",
    "random": "the earlier assignment says so, or they are tied to two partitions",
    "time": "they come after the end of their group's partition or of this fold",
    "column": "the column says so",
    "leave_out": "they share a group or their features with a test row",
}


def contents(
    samples: Samples, partitions: Mapping[str, Partition], needed: Sequence[str], split: Split
) -> Iterator[Finding]:
    for name in needed:
        partition = partitions[name]
        if partition.rows:
            yield from _thin_targets(name, partition)
        shortage = _shortage(name, partition)
        if shortage and name == "test" and partition.rows and _can_score_a_site(samples, split):
            message = (
                f"A value of {quoted(split.column)} {shortage[1]}. Its rows are left out of the "
                "pooled scores that need more, such as the AUC."
            )
            yield Finding(check=shortage[0], count=partition.rows, message=message)
        elif shortage:
            check, problem = shortage
            way_out = _WAYS_OUT["keep" if split.keep else split.method]
            if partition.rows and len(partition.classes) > 2:
                way_out += " Or merge rare classes."
            way_out = _of_a_lone_class(partitions) or way_out
            causes = _causes(samples, partitions, split)
            message = f"The {name} partition {problem}. {causes} {way_out}"
            yield Finding(check=check, level="error", count=partition.rows, message=message)
        elif partition.outlasting == 0:
            yield _short_follow_up(name, partition)
        elif absent := _absent(partition):
            yield Finding(
                check="absent_class",
                count=len(absent),
                message=f"The {name} partition has no row of {some(absent)}, so its scores "
                "say nothing about them.",
            )


def _can_score_a_site(samples: Samples, split: Split) -> bool:
    """Say whether sites are left out, and any of them has an event or two classes."""
    if split.method != "leave_out":
        return False
    sites, outcome = codes_of(samples.table[samples.schema.split_column]), samples.outcome
    if samples.schema.task.has_events:
        return bool(outcome.had_event.any())
    return len(np.unique(np.column_stack([sites, outcome.values]), axis=0)) > count(sites)


def inner_contents(partitions: Mapping[str, Partition]) -> Iterator[Finding]:
    """Check one inner fold. The choices rest on all folds together, so one may lack a class."""
    for name, partition in partitions.items():
        if shortage := _shortage(name, partition):
            check, problem = shortage
            message = f"Its {name} part {problem}. Add rows, or remove split.inner_folds."
            yield Finding(check=check, level="error", count=partition.rows, message=message)
        elif name == "train" and partition.outlasting == 0:
            yield _short_follow_up(name, partition)


def _short_follow_up(name: str, partition: Partition) -> Finding:
    effect = "the risk by then can't be learned"
    if name != "train":
        effect = "its scores and curves at the horizon are undefined"
    return Finding(
        check="short_follow_up",
        level="error" if name == "train" else "warning",
        count=partition.rows,
        message=f"No row of the {name} partition is followed beyond the horizon, so {effect}. "
        "Choose an earlier data.horizon.",
    )


def _shortage(name: str, partition: Partition) -> tuple[str, str] | None:
    """Return the check that a partition fails, and how."""
    present = [word for word, size in partition.classes.items() if size]
    if not partition.rows:
        return "empty_partition", "is empty"
    if partition.events == 0:
        return "no_events", "has no event"
    if len(present) == 1:
        return "one_class", f"has only one class, {quoted(present[0])}"
    if name == "train" and (absent := _absent(partition)):
        return "untrained_class", f"has no row of {some(absent)}"
    return None


def _of_a_lone_class(partitions: Mapping[str, Partition]) -> str | None:
    """Return the advice for a class that is too small for any shares or folds."""
    rows = sum((Counter(part.classes) for part in partitions.values()), Counter[str]())
    if not rows or (size := rows[word := min(rows, key=rows.__getitem__)]) > 2:
        return None
    others = ", merge it with another class, or remove it" if len(rows) > 2 else ""
    return (
        f"The class {quoted(word)} has only {counted(size, 'row')}, and no split can train, tune "
        f"and test on so few. Check its label. If that is right, add rows of it{others}."
    )


def _absent(partition: Partition) -> list[str]:
    return [word for word, size in partition.classes.items() if not size]


def _thin_targets(name: str, partition: Partition) -> Iterator[Finding]:
    """Among several targets, one that can't be scored or learned stops nothing."""
    thin = [
        target
        for target, labels in partition.targets.items()
        if not labels.rows or 0 in labels.classes.values()
    ]
    if thin:
        yield Finding(
            check="one_class",
            count=len(thin),
            columns=thin,
            message=f"The {name} partition has one class or no label for {some(thin, 12)}. "
            "Means leave out a target where its metric is undefined.",
        )


def rare_classes(partitions: Mapping[str, Partition], split: Split) -> Iterator[Finding]:
    """Warn of classes with so few rows in a partition that one of them moves a score."""
    # A small site counts for little in the pooled score.
    ignored = ["unused", *only_if(split.method == "leave_out", ["test"])]
    used = {name: part for name, part in partitions.items() if name not in ignored and part.rows}
    rows: dict[tuple[str, str], dict[str, int]] = {}
    for name, partition in used.items():
        for target, labels in (partition.targets or {"": partition}).items():
            events = {} if labels.events is None else {"event": labels.events}
            for word, size in (labels.classes | events).items():
                rows.setdefault((target, word), {})[name] = size
    rare = {key: n for key, n in rows.items() if any(0 < size < _FEW_ROWS for size in n.values())}
    if not rare:
        return
    (target, word), sizes = min(rare.items(), key=lambda item: sum(item[1].values()))
    of_target = only_if(target, f" of {quoted(target)}")
    others = only_if(len(rare) > 1, f", as {counted(len(rare) - 1, 'other has', 'others have')}")
    counts = ", ".join(f"{name} {size:,}" for name, size in sizes.items())
    more = only_if(
        split.method == "random" and not split.folds, ", or set split.folds to test on every row"
    )
    way_out = _of_a_lone_class(partitions) or f"Add rows{more}."
    yield Finding(
        check="rare_class",
        count=len(rare),
        columns=sorted({target for target, _ in rare if target}),
        message=f"The class {quoted(word)}{of_target} has fewer than {_FEW_ROWS} rows in a "
        f"partition ({counts}){others}. Scores, their intervals and the choice of models rest on "
        f"those few rows, and are unreliable. {way_out}",
    )


def _why_unused(split: Split) -> str:
    if not split.gap:
        return _UNUSED[split.method]
    in_gap = f"they lie in the gap of {split.gap} before validation or test rows"
    return in_gap + only_if(split.group, f", or {_UNUSED['time']}")


def _causes(samples: Samples, partitions: Mapping[str, Partition], split: Split) -> str:
    """Say how much there was to split, and what was lost on the way."""
    used = [part for name, part in partitions.items() if name != "unused"]
    rows, groups = sum(p.rows for p in used), sum(p.groups for p in used)
    causes = [f"The split uses {counted(rows, 'row')}"]
    if groups < rows:
        causes[0] += f" in {counted(groups, 'group')}"
    if lost := len(samples) - rows:
        causes.append(f"{counted(lost, 'other is', 'others are')} unused: {_why_unused(split)}")
    if unlabelled := samples.schema.unlabelled:
        causes.append(f"{counted(unlabelled, 'row was', 'rows were')} left out for having no label")
    return ". ".join(causes) + "."


def sizes(
    samples: Samples, partitions: Integers, split: Split, *, has_test_rows: bool
) -> Iterator[Finding]:
    if split.has_shares and has_test_rows:
        used, shares = partitions[partitions != UNUSED], shares_of(split)
        names = "Training, validation and test"
        if split.inner_folds:
            used, shares = (used == TEST).astype(np.intp), [1 - shares[TEST], shares[TEST]]
            names = "Training and test"
        if misses(used, shares):
            held = np.bincount(used, minlength=len(shares)) / len(used)
            got, asked = ("/".join(f"{share:.0%}" for share in each) for each in (held, shares))
            reasons = ["rows of one group, or with identical features, must stay together"]
            if split.method == "time":
                reasons = ["rows of one group or time must stay together"]
                reasons += only_if(split.gap, ["the gap takes rows"])
            elif split.method == "scaffold":
                reasons = ["molecules of one scaffold or group must stay together"]
            elif split.keep:
                reasons.append("earlier rows keep their partition")
            elif samples.schema.task.classes:
                reasons.append("each partition gets a row of each class that has enough")
            yield Finding(
                check="uneven_shares",
                count=len(used),
                message=f"{names} hold {got} of the used rows, for "
                f"{asked} asked: {', and '.join(reasons)}.",
            )

    unused = partitions == UNUSED
    if samples.times is not None and split.folds and has_test_rows:
        ranks = time_ranks(samples.times)
        unused &= ranks <= ranks[partitions == TEST].max(initial=0)  # Later folds use the rest.
    if unused.any() and (split.group or not split.gap):  # A gap is meant to leave rows out.
        yield Finding(
            check="unused_rows",
            count=int(unused.sum()),
            ids=ids_at(samples, unused),
            message=f"{counted(unused.sum(), 'row is', 'rows are')} unused: {_why_unused(split)}.",
        )
    if split.keep and samples.schema.id is None:
        yield Finding(
            check="keep_by_row_number",
            level="error",
            count=len(samples),
            message="split.keep needs data.id. By row number, one moved or deleted row would put "
            "earlier test rows into training. If the earlier split had no data.id, add a column "
            "that numbers its rows from 1, in their order then, and gives new rows new numbers.",
        )
