"""The audit of one split."""

from heldout.audit.contents import contents, sizes
from heldout.audit.drift import shifted_features, unseen_categories
from heldout.audit.duplicates import copies
from heldout.audit.evidence import MIN_ROWS, Evidence
from heldout.audit.integrity import parted_groups, time_order
from heldout.audit.leaks import linear_mix, single_features
from heldout.audit.lookalikes import hidden_groups, identifiers
from heldout.audit.record import Audit
from heldout.audit.summaries import describe
from heldout.config.split import Split
from heldout.data.samples import Samples
from heldout.partitions import PARTITIONS
from heldout.splits.assignment import Assignment


def audit_split(samples: Samples, assignment: Assignment, split: Split) -> Audit:
    """Describe and check a split. Of the test labels, only the class counts are used."""
    schema, partitions = samples.schema, assignment.partitions
    described = {
        name: describe(samples, rows, assignment.groups, sealed=name in ("test", "unused"))
        for name in PARTITIONS
        if (rows := assignment.rows(name)).any() or name != "unused"
    }

    findings = [*parted_groups(samples, partitions, split), *contents(samples, described, split)]
    if samples.times is not None:
        findings += time_order(samples, samples.times, partitions)
    if not any(finding.level == "error" for finding in findings):
        scored = assignment.rows("validation") | assignment.rows("test")
        findings += [
            *schema.findings,
            *sizes(samples, partitions, split),
            *copies(samples, assignment, split),
            *unseen_categories(samples, assignment.rows("train"), samples, scored),
        ]
        evidence = Evidence.of(samples, assignment)
        if len(evidence.labels) >= MIN_ROWS and 0 < evidence.in_train.mean() < 1:
            for check in (single_features, linear_mix, identifiers, shifted_features):
                findings += check(evidence)
            if schema.group is None:
                findings += hidden_groups(evidence)
    return Audit(partitions=described, held_out=assignment.held_out, findings=findings)
