"""The audit of one split."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from heldout.audit.batches import batch_confounding, independent_rows
from heldout.audit.characteristics import describe, describe_labels
from heldout.audit.drift import shifted_features, unseen_categories
from heldout.audit.inspected import MIN_ROWS, Inspected, views
from heldout.audit.integrity import (
    copies,
    count_copies,
    parted_groups,
    scaffolds_of_training,
    time_order,
)
from heldout.audit.leaks import linear_mix, mixable, single_features
from heldout.audit.lookalikes import hidden_groups, identifiers, repeated_units, without_a_role
from heldout.audit.partitions import contents, inner_contents, rare_classes, sizes
from heldout.audit.record import Audit, Partition
from heldout.config.base import PARTITIONS, TEST, TRAIN, UNUSED
from heldout.config.split import Split
from heldout.core.arrays import Integers
from heldout.core.samples import Samples
from heldout.core.schema import Finding
from heldout.phrases import only_if
from heldout.splits.assignment import Assignment
from heldout.splits.inner import inner_splits, with_last_folds_held_out
from heldout.splits.units import count, duplicate_codes, group_codes
from heldout.storage.layout import REFIT, SplitKey


def audit_split(
    samples: Samples,
    assignment: Assignment,
    split: Split,
    number: SplitKey = 0,
    *,
    trains: bool = True,
    cluster: str | None = None,
) -> Audit:
    """Describe and check a split. Of the test labels, only the class counts are used.

    If no model `trains`, there need be no training rows.
    """
    schema, partitions = samples.schema, assignment.partitions
    present = {name: partitions == code for code, name in enumerate(PARTITIONS)}
    absent = [
        *only_if(split.inner_folds, ["validation"]),
        *only_if(split.is_none, ["train", "validation"]),
        *only_if(number == REFIT, ["test"]),
        *only_if(not present["unused"].any(), ["unused"]),
    ]
    present = {name: rows for name, rows in present.items() if name not in absent}
    whole = {"all": np.ones(len(samples), bool)} if split.is_several and number == 0 else {}
    described = describe(samples, present | whole, assignment.groups)
    all_rows = described.pop("all", None)

    is_optional = not (trains or split.inner_folds or (partitions == TRAIN).any())
    needed = [name for name in present if name not in ("unused", "train" * is_optional)]
    findings = [
        *_integrity(samples, partitions, split),
        *contents(samples, described, needed, split),
    ]
    used = int((partitions != UNUSED).sum())
    checked = {"id_overlap": used} | ({"time_order": used} if samples.times is not None else {})
    if schema.group:
        checked["group_overlap"] = count(group_codes(samples))
    if split.is_none:  # Nothing is learned, so nothing can leak.
        checked = {"missing_code": len(schema.features), "rare_class": len(schema.task.classes)}
        if not _has_errors(findings):
            findings += [*schema.findings, *rare_classes(described, split)]
            findings += [] if schema.group else repeated_units(samples, cluster)
        return Audit(partitions=described, findings=findings, checked=checked)
    inner: list[dict[str, Partition]] = []
    tuning, copied = assignment, None
    if split.inner_folds and not _has_errors(findings):
        tuning = with_last_folds_held_out(assignment, split.inner_folds)
        for fold, fit in enumerate(inner_splits(assignment, samples.times, split.inner_folds)):
            rows = {name: fit.rows(name) for name in ("train", "validation")}
            inner.append(describe_labels(samples, rows, assignment.groups))
            errors = [*_integrity(samples, fit.partitions, split), *inner_contents(inner[-1])]
            findings += [_in_fold(finding, fold) for finding in errors]
    if not _has_errors(findings):
        scored = present.get("validation", False) | (partitions == TEST)
        findings += [
            *schema.findings,
            *rare_classes(described, split),
            *sizes(samples, partitions, split, has_test_rows=number != REFIT),
        ]
        if split.duplicates == "together" and schema.inputs:
            codes = duplicate_codes(samples.table, schema.inputs)
            findings += copies(samples, codes, tuning, split)
            copied, checked["duplicates_across_partitions"] = count_copies(codes), used
        findings += unseen_categories(samples, present["train"], samples, scored)
        checked |= dict.fromkeys(["missing_code", "unseen_categories"], len(schema.features))
        checked |= {"rare_class": len(schema.task.classes)} if schema.task.classes else {}
        # A group, a time or a supplied split already says what the score should hold for.
        if schema.smiles and split.method == "random" and schema.group is None:
            findings += scaffolds_of_training(samples, replace(assignment, inner_folds=None))
            checked["scaffold_overlap"] = used
        for check, examined, found in _suspicions(samples, tuning, split, cluster):
            checked[check] = examined
            # Several views of one outcome can show the same leak.
            seen = [(its.check, its.columns) for its in findings if not schema.task.targets]
            findings += [its for its in found if (its.check, its.columns) not in seen]
    return Audit(
        partitions=described,
        inner_folds=inner,
        all_rows=all_rows,
        held_out=assignment.held_out,
        copies=copied,
        findings=findings,
        checked=checked,
    )


def _integrity(samples: Samples, partitions: Integers, split: Split) -> Iterator[Finding]:
    yield from parted_groups(samples, partitions, split)
    if samples.times is not None:
        yield from time_order(samples, samples.times, partitions, split.gap)


def _has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.level == "error" for finding in findings)


def _in_fold(finding: Finding, fold: int) -> Finding:
    return finding.model_copy(update={"message": f"Inner fold {fold}: {finding.message}"})


def _suspicions(
    samples: Samples, assignment: Assignment, split: Split, cluster: str | None
) -> Iterator[tuple[str, int, Iterable[Finding]]]:
    """Yield each check that can run, the number of columns that it examines, and its findings.

    Leaks are looked for in each target, and the features are looked at once.
    """
    schema, features = samples.schema, len(samples.schema.features)
    for number, (name, rows, single) in enumerate(views(samples) if schema.inputs else []):
        inspected = Inspected.of(single, assignment.where(rows))
        if len(inspected.labels) < MIN_ROWS or not 0 < inspected.in_train.mean() < 1:
            continue
        if features:
            yield "target_leak", features, _of_target(name, single_features(inspected))
        if mixed := mixable(inspected):
            yield "linear_leak", len(mixed), _of_target(name, linear_mix(inspected))
        if number == 0 and features:
            yield "identifier", features, identifiers(inspected)
            yield "shift", features, shifted_features(inspected)
        # A patient's images or texts leak too. Molecules have their scaffolds.
        if number == 0 and schema.group is None and (features or not schema.smiles):
            found = hidden_groups(inspected, split, cluster)
            yield "possible_group", len(without_a_role(single)), found
    partitions, units = assignment.partitions, independent_rows(assignment)
    if features and len(units) >= MIN_ROWS and TEST in partitions:
        found = batch_confounding(samples, partitions, units)
        yield "batch_confounding", len(without_a_role(samples)), found


def _of_target(name: str, findings: Iterable[Finding]) -> Iterator[Finding]:
    for finding in findings:
        yield finding.model_copy(update={"message": finding.message.replace("the target", name)})
