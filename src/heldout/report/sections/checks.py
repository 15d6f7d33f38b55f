"""Each of the audit's checks, with its result and what it examined."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from heldout.audit.record import Audit, Overview, SplitFinding
from heldout.phrases import counted, only_if
from heldout.report.evidence import Evidence
from heldout.report.parts import Verdict
from heldout.report.tables import Cell, Row, Table
from heldout.report.voice import without_advice

_TOO_LITTLE = "The check needs 30 rows and a feature"
_NO_TABLE = "The check needs features other than text and images"


@dataclass(frozen=True)
class _Check:
    name: str
    claim: str
    unit: str
    if_skipped: str = ""
    """Why it didn't run. Without a reason, it doesn't apply to the study, and is not listed."""


_COPIES_ALLOWED = "Identical rows were declared independent, or there are no features"
_OF_A_SPLIT = (
    _Check("id_overlap", "No row is both trained on and tested in one split", "row"),
    _Check("group_overlap", "No {group} has both training and test rows", "value"),
    _Check(
        "possible_group",
        "No {other}column looks like the ID of a patient who has both training and test rows",
        "column",
        _TOO_LITTLE,
    ),
    _Check(
        "batch_confounding",
        "No batch or site with training and test rows shows in both the outcome and the features",
        "column",
    ),
    _Check("time_order", "Every training row is earlier than every test row", "row"),
    _Check(
        "duplicates_across_partitions",
        "No test row is a copy of a training row",
        "row",
        _COPIES_ALLOWED,
    ),
    _Check("scaffold_overlap", "No test molecule has the scaffold of a training one", "row"),
    _Check("target_leak", "No single feature gives the outcome away", "feature", _TOO_LITTLE),
    _Check("linear_leak", "No weighted sum of features gives the outcome away", "feature"),
    _Check("identifier", "No feature is an identifier", "feature", _TOO_LITTLE),
)
_OF_AN_EXTERNAL_SET = (
    _Check("id_overlap", "No external ID is in the study", "row", "The study has no column of IDs"),
    _Check("group_overlap", "No external {group} is in the study", "value"),
    _Check(
        "duplicates_across_partitions",
        "No external row is a copy of one in the study",
        "row",
        _COPIES_ALLOWED,
    ),
    _Check("time_gap", "The gap lies between the study and the external rows", "row"),
    _Check("scaffold_overlap", "No external molecule has a scaffold of the study", "row"),
)
_OF_THE_DATA = (
    _Check("missing_code", "No value looks like a code for “missing”, such as -99", "feature"),
    _Check("unseen_categories", "Every category was seen in training", "feature"),
    _Check("shift", "Training and tuning rows have similar features", "feature"),
    _Check("rare_class", "Each class has at least five rows in every partition", "class"),
)


@dataclass(frozen=True)
class _Result:
    check: _Check
    examined: int | None
    messages: list[str]
    aside: str = ""
    """What it counted, whether or not it warns."""


def leak_checks(evidence: Evidence) -> Table | None:
    if evidence.is_published:
        results = _leaks(evidence)
        return _table("Checks for overlap", results, evidence) if results else None
    note = (
        "The audit ran before anything trained"
        + only_if(len(evidence.audits) > 1, f", on each of the {len(evidence.audits)} splits")
        + ". heldout fits all preprocessing on training rows. No check can tell whether a feature "
        "would be known when a prediction is needed, or see what was done before the table was "
        "saved."
    )
    return _table("Checks for leaks", _leaks(evidence), evidence, note)


def data_checks(evidence: Evidence) -> Table | None:
    audits = [evidence.external_audit] if evidence.external_audit else evidence.audits
    results = list(_results(_OF_THE_DATA, audits))
    return _table("Checks on the data", results, evidence) if results else None


def other_findings(evidence: Evidence) -> list[str]:
    """Return the audit's warnings that are not about leaks."""
    shown = {message for result in _leaks(evidence) for message in result.messages}
    external = [evidence.external_audit] if evidence.external_audit else []
    return [
        where + message
        for where, audits in (
            ("External set: ", external),
            (only_if(external, "The study's own rows: "), evidence.audits),
        )
        for its in _findings(audits)
        if (message := _message(its, audits)) not in shown
    ]


def leak_verdict(evidence: Evidence) -> Verdict:
    ran = [result for result in _leaks(evidence) if result.examined or result.messages]
    failed = [result for result in ran if result.messages]
    skipped, others = len(_leaks(evidence)) - len(ran), len(other_findings(evidence))
    if failed:
        answer, reason = "Possibly.", f"{len(failed)} of {len(ran)} checks warned. "
        reason += failed[0].messages[0]
    else:
        answer, reason = "None found.", f"{counted(len(ran), 'check')} passed"
        reason += only_if(skipped, f", and {skipped} could not run") + "."
        reason += only_if(
            others, f" See also {counted(others, 'warning')} about the data's quality."
        )
    return Verdict("Did anything leak?", answer, reason, "trust", bool(failed))


def audit_sentence(evidence: Evidence) -> str:
    if evidence.is_published:
        return ""
    warned = sum(bool(result.messages) for result in _leaks(evidence))
    ran = sum(bool(result.examined or result.messages) for result in _leaks(evidence))
    return (
        f"Before training, we ran {counted(ran, 'automated check')} for data leakage, of which "
        f"{warned or 'none'} raised a warning."
    )


def _leaks(evidence: Evidence) -> list[_Result]:
    # A group that is set is checked exactly. A refit has no test rows to leak into.
    omitted = only_if(evidence.config.split.group, ["possible_group"])
    if evidence.is_of_the_refit:
        omitted += ["id_overlap", "duplicates_across_partitions", "time_order"]
    checks = [check for check in _OF_A_SPLIT if check.name not in omitted]
    if set(evidence.columns.values()) <= {"text", "image"} and evidence.columns:
        checks = [
            replace(its, if_skipped=_NO_TABLE) if its.name.endswith("_leak") else its
            for its in checks
            if its.name != "identifier"
        ]
    external = [evidence.external_audit] if evidence.external_audit else []
    return [
        *(_results(_OF_AN_EXTERNAL_SET, external) if external else []),
        *_results(only_if(not evidence.is_published, checks), evidence.audits),
    ]


def _results(checks: Sequence[_Check], audits: Sequence[Audit]) -> Iterator[_Result]:
    findings = _findings(audits)
    for check in checks:
        examined = max(audit.checked.get(check.name, 0) for audit in audits)
        messages = [_message(its, audits) for its in findings if its.check == check.name]
        copies = audits[0].copies if check.name == "duplicates_across_partitions" else None
        if examined or messages or check.if_skipped:
            yield _Result(check, examined or None, messages, copies.sentence if copies else "")


def _findings(audits: Sequence[Audit]) -> list[SplitFinding]:
    return Overview.of({}, audits).findings


def _message(finding: SplitFinding, audits: Sequence[Audit]) -> str:
    return without_advice(finding.message) + finding.where(len(audits))


def _table(title: str, results: Sequence[_Result], evidence: Evidence, note: str = "") -> Table:
    rows = []
    for result in results:
        check = result.check
        split, cluster = evidence.config.split, evidence.config.evaluate.cluster
        other = only_if(cluster and split.method == "time", "other ")
        claim = check.claim.format(group=evidence.quoted(split.group), other=other)
        plural = "classes" if check.unit == "class" else None
        examined = counted(result.examined, check.unit, plural) if result.examined else ""
        if result.messages:
            aside = " ".join([*result.messages, result.aside]).rstrip()
            rows.append(Row([Cell(claim, aside), "Warning", examined], "warning"))
        elif result.examined:
            cell = Cell(claim, result.aside) if result.aside else claim
            rows.append(Row([cell, "Passed", examined], "passed"))
        else:
            rows.append(Row([Cell(claim, f"{check.if_skipped}."), "Not run", ""]))
    return Table(title, ["Check", "Result", "Examined"], rows, note, (0, 1), "stacked")
