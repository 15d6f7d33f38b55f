"""The audit of one split."""

from collections.abc import Iterator

from heldout.audit.contents import contents, rare_classes, sizes
from heldout.audit.drift import shifted_features, unseen_categories
from heldout.audit.duplicates import copies
from heldout.audit.inspected import MIN_ROWS, Inspected
from heldout.audit.integrity import parted_groups, time_order
from heldout.audit.leaks import linear_mix, single_features
from heldout.audit.lookalikes import hidden_groups, identifiers
from heldout.audit.record import Audit
from heldout.audit.scaffolds import scaffolds_of_training
from heldout.audit.summaries import describe
from heldout.config.partitions import PARTITIONS, UNUSED
from heldout.config.split import Split
from heldout.data.findings import Finding
from heldout.data.samples import Samples
from heldout.splits.assignment import Assignment


def audit_split(
    samples: Samples, assignment: Assignment, split: Split, *, trains: bool = True
) -> Audit:
    """Describe and check a split. Of the test labels, only the class counts are used.

    If no model `trains`, there need be no training rows.
    """
    schema, partitions = samples.schema, assignment.partitions
    present = [name for name in PARTITIONS if name != "unused" or assignment.rows(name).any()]
    described = describe(samples, {n: assignment.rows(n) for n in present}, assignment.groups)

    needed = PARTITIONS[:UNUSED] if trains or described["train"].rows else ("validation", "test")
    findings = list(parted_groups(samples, partitions, split))
    findings += contents(samples, described, needed, split)
    if samples.times is not None:
        findings += time_order(samples, samples.times, partitions)
    if not any(finding.level == "error" for finding in findings):
        scored = assignment.rows("validation") | assignment.rows("test")
        findings += [
            *schema.findings,
            *rare_classes(described, split),
            *sizes(samples, partitions, split),
            *copies(samples, assignment, split),
            *unseen_categories(samples, assignment.rows("train"), samples, scored),
        ]
        # A group, a time or a supplied split already says what the score should hold for.
        if schema.smiles and split.method == "random" and schema.group is None:
            findings += scaffolds_of_training(samples, assignment)
        findings += _suspicions(samples, assignment)
    return Audit(partitions=described, held_out=assignment.held_out, findings=findings)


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
