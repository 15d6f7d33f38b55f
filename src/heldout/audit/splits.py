"""The audit of one split."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from heldout.arrays import Integers
from heldout.audit.contents import contents, inner_contents, rare_classes, sizes
from heldout.audit.drift import shifted_features, unseen_categories
from heldout.audit.duplicates import copies
from heldout.audit.inspected import MIN_ROWS, Inspected
from heldout.audit.integrity import parted_groups, time_order
from heldout.audit.leaks import linear_mix, single_features
from heldout.audit.lookalikes import hidden_groups, identifiers
from heldout.audit.record import Audit, Partition
from heldout.audit.scaffolds import scaffolds_of_training
from heldout.audit.summaries import describe, describe_labels
from heldout.config.partitions import PARTITIONS, TEST
from heldout.config.split import Split
from heldout.data.findings import Finding
from heldout.data.samples import Samples
from heldout.phrases import only_if
from heldout.splits.assignment import Assignment
from heldout.splits.inner import inner_splits, with_last_folds_held_out
from heldout.storage.layout import REFIT, SplitKey


def audit_split(
    samples: Samples,
    assignment: Assignment,
    split: Split,
    number: SplitKey = 0,
    *,
    trains: bool = True,
) -> Audit:
    """Describe and check a split. Of the test labels, only the class counts are used.

    If no model `trains`, there need be no training rows.
    """
    schema, partitions = samples.schema, assignment.partitions
    present = {name: partitions == code for code, name in enumerate(PARTITIONS)}
    absent = [
        *only_if(split.inner_folds, ["validation"]),
        *only_if(number == REFIT, ["test"]),
        *only_if(not present["unused"].any(), ["unused"]),
    ]
    present = {name: rows for name, rows in present.items() if name not in absent}
    whole = {"all": np.ones(len(samples), bool)} if split.is_several and number == 0 else {}
    described = describe(samples, present | whole, assignment.groups)
    all_rows = described.pop("all", None)

    is_optional = not (trains or split.inner_folds or described["train"].rows)
    needed = [name for name in present if name not in ("unused", "train" * is_optional)]
    findings = [
        *_integrity(samples, partitions, split),
        *contents(samples, described, needed, split),
    ]
    inner: list[dict[str, Partition]] = []
    tuning = assignment
    if split.inner_folds and not _has_errors(findings):
        tuning = with_last_folds_held_out(assignment, split.inner_folds)
        for fold, fit in enumerate(inner_splits(assignment, samples.times, split.inner_folds)):
            rows = {name: fit.rows(name) for name in ("train", "validation")}
            inner.append(describe_labels(samples, rows, assignment.groups))
            found = [*_integrity(samples, fit.partitions, split), *inner_contents(inner[-1])]
            findings += [_in_fold(finding, fold) for finding in found]
    if not _has_errors(findings):
        scored = present.get("validation", False) | (partitions == TEST)
        findings += [
            *schema.findings,
            *rare_classes(described, split),
            *sizes(samples, partitions, split, has_test_rows=number != REFIT),
            *copies(samples, tuning, split),
            *unseen_categories(samples, present["train"], samples, scored),
        ]
        # A group, a time or a supplied split already says what the score should hold for.
        if schema.smiles and split.method == "random" and schema.group is None:
            findings += scaffolds_of_training(samples, replace(assignment, inner_folds=None))
        findings += _suspicions(samples, tuning)
    return Audit(
        partitions=described,
        inner_folds=inner,
        all_rows=all_rows,
        held_out=assignment.held_out,
        findings=findings,
    )


def _integrity(samples: Samples, partitions: Integers, split: Split) -> Iterator[Finding]:
    yield from parted_groups(samples, partitions, split)
    if samples.times is not None:
        yield from time_order(samples, samples.times, partitions)


def _has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.level == "error" for finding in findings)


def _in_fold(finding: Finding, fold: int) -> Finding:
    return finding.model_copy(update={"message": f"Inner fold {fold}: {finding.message}"})


def _suspicions(samples: Samples, assignment: Assignment) -> Iterator[Finding]:
    """Look for leaks of each target, and at the features once."""
    for number, target in enumerate(samples.schema.targets if samples.schema.features else []):
        rows, single = samples.of_target(target)
        inspected = Inspected.of(single, assignment.where(rows))
        if len(inspected.labels) < MIN_ROWS or not 0 < inspected.in_train.mean() < 1:
            continue
        for finding in (*single_features(inspected), *linear_mix(inspected)):
            named = finding.message.replace("the target", f"the target {target!r}")
            yield finding.model_copy(
                update={"message": named} if samples.schema.task.targets else {}
            )
        if number == 0:
            yield from identifiers(inspected)
            yield from shifted_features(inspected)
            if samples.schema.group is None:
                yield from hidden_groups(inspected)
