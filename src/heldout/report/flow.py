"""Where the rows went: read, left out and why, trained on and tested."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from heldout.audit.record import Audit, Partition
from heldout.phrases import counted, only_if
from heldout.report.design import design, refit_rows
from heldout.report.evidence import Evidence
from heldout.report.wording import capital, span

_LEFT_OUT = {"unlabelled_rows": "no outcome", "invalid_smiles": "no valid SMILES"}
_ROLES = {"train": "Training", "validation": "Tuning", "test": "Test", "unused": "Unused"}


@dataclass(frozen=True)
class Step:
    boxes: Sequence[Sequence[str]]
    """Side by side, each with a title and some lines."""
    is_aside: bool = False
    """Whether its rows leave the flow."""
    follows: bool = True


def steps(evidence: Evidence) -> Iterator[Step]:
    audits, first = evidence.audits, evidence.audits[0]
    whole = [first.all_rows] if first.all_rows else list(first.partitions.values())
    yield from _reading(first, evidence.samples, _positives([whole], evidence), "Read")
    if not evidence.is_of_the_refit:
        each = only_if(len(audits) > 1, [f"In each of the {len(audits)} splits:"])
        yield Step([["Split", capital(design(evidence)) + ".", *each]])
    boxes = []
    for name, role in _ROLES.items():
        parts = [[a.partitions[name]] if name in a.partitions else [] for a in audits]
        if any(rows := [sum(part.rows for part in its) for its in parts]):
            role += only_if(name == "train" and evidence.config.split.inner_folds, " and tuning")
            boxes.append([role, f"{span(rows)} rows", *_positives(parts, evidence)])
    yield Step(boxes)
    if evidence.refit and not evidence.is_of_the_refit:
        yield Step([["Final model", f"Refitted on {refit_rows(evidence)}"]])
    if audit := evidence.external_audit:
        part = audit.partitions["external"]
        yield from _reading(audit, part.rows, _positives([[part]], evidence), "External set")


def _reading(audit: Audit, kept: int, outcomes: list[str], title: str) -> Iterator[Step]:
    lost = {_LEFT_OUT[its.check]: its.count for its in audit.findings if its.check in _LEFT_OUT}
    if not lost:
        yield Step([[title, f"{counted(kept, 'row')}, none left out", *outcomes]], follows=False)
        return
    yield Step([[title, counted(kept + sum(lost.values()), "row")]], follows=False)
    reasons = [f"{count:,} with {reason}" for reason, count in lost.items()]
    yield Step([["Left out", *reasons]], is_aside=True)
    yield Step([["Analysed", counted(kept, "row"), *outcomes]])


def _positives(by_split: Sequence[Sequence[Partition]], evidence: Evidence) -> list[str]:
    if not ((positive := evidence.task.positive) or evidence.task.has_events):
        return []
    counts = (
        sum(part.classes.get(positive, 0) if positive else part.events or 0 for part in parts)
        for parts in by_split
    )
    return [f"{span(counts)} {evidence.outcome_name}"]
