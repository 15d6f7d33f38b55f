"""The study's audit.json: the columns' types and all splits' audits, at a glance."""

from collections.abc import Mapping, Sequence
from typing import Self

from heldout.audit.record import Audit
from heldout.data.findings import Finding
from heldout.phrases import counted, only_if, some, table, wrapped
from heldout.storage.layout import Layout
from heldout.storage.records import Stored

_SHOWN = 12
_GRAVE = (
    "target_leak",
    "linear_leak",
    "possible_group",
    "duplicates_across_partitions",
    "missing_code",
    "rare_class",
)


class SplitFinding(Finding):
    """A finding as worded in the first split that has it."""

    splits: list[int]


class Overview(Stored):
    features: dict[str, str]
    rows: list[dict[str, int]]
    """For each split, the size of each partition."""
    findings: list[SplitFinding]

    @classmethod
    def of(cls, features: Mapping[str, str], audits: Sequence[Audit]) -> Self:
        found: dict[tuple[str, ...], tuple[Finding, list[int]]] = {}
        for number, audit in enumerate(audits):
            keys: list[tuple[str, ...]] = []
            for finding in audit.findings:
                key = finding.check, *finding.columns
                # One check can have several findings in one split, as for two partitions.
                found.setdefault((*key, str(keys.count(key))), (finding, []))[1].append(number)
                keys.append(key)
        return cls(
            features=dict(features),
            rows=[{name: p.rows for name, p in audit.partitions.items()} for audit in audits],
            findings=[SplitFinding(**dict(first), splits=where) for first, where in found.values()],
        )

    def contents(self) -> str:
        """Return the features by type, and the size of each partition."""
        lines = [f"{counted(len(self.features), 'feature')}:"]
        for kind in sorted(set(self.features.values())):
            names = [name for name, its_kind in self.features.items() if its_kind == kind]
            lines.append(wrapped(f"{len(names):,} {kind}: {some(names, _SHOWN)}", "  "))
        partitions = list(dict.fromkeys(name for sizes in self.rows for name in sizes))
        rows = [
            [f"split-{number}", *(f"{sizes.get(name, 0):,}" for name in partitions)]
            for number, sizes in enumerate(self.rows[:_SHOWN])
        ]
        more = [f"  and {len(self.rows) - _SHOWN} more"] if len(self.rows) > _SHOWN else []
        return "\n".join([*lines, "", table([["Rows", *partitions], *rows]), *more])

    def warnings(self) -> str:
        if not self.findings:
            return "The audit has no warnings."
        # The gravest first, so that a long list can't hide them.
        findings = sorted(self.findings, key=lambda finding: finding.check not in _GRAVE)
        lines = [f"The audit has {counted(len(findings), 'warning')}:"]
        for finding in findings[:_SHOWN]:
            first, *others = finding.splits
            where = f" (split-{first}{f' and {len(others)} more' if others else ''})"
            text = finding.with_examples + only_if(len(self.rows) > 1, where)
            lines.append(wrapped(text, "  - "))
        if len(findings) > _SHOWN:
            lines.append(f"  - {Layout().audit} has the other {len(findings) - _SHOWN}.")
        return "\n".join(lines)
