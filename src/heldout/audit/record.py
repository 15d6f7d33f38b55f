"""audit.json: what the audit found, in one split and in the whole study."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from heldout.core.schema import Finding, refuse_errors
from heldout.phrases import counted, some, table, wrapped
from heldout.storage.layout import Layout
from heldout.storage.records import Record, Stored

Statistics = dict[str, float | int | str | dict[str, int] | None]
_SHOWN = 12
_GRAVE = (
    "target_leak",
    "linear_leak",
    "possible_group",
    "batch_confounding",
    "duplicates_across_partitions",
    "missing_code",
    "rare_class",
)


class Labels(Record):
    rows: int
    classes: dict[str, int] = {}
    events: int | None = None
    outlasting: int | None = None
    """The rows that are followed beyond the horizon."""
    target: Statistics | None = None
    """Regression only, and never for test rows."""
    population: "Labels | None" = None
    """If weights differ: the random sample of the population that would tell as much as these rows.
    Never for test rows."""


class Partition(Labels):
    groups: int
    targets: dict[str, Labels] = {}
    """With several targets, the labels of each."""
    missing: dict[str, int] = {}
    features: dict[str, Statistics] = {}


class Copies(Record):
    """The rows that are identical to another, or near copies of it, wherever they lie."""

    rows: int
    sets: int

    @property
    def sentence(self) -> str:
        return f"{self.rows:,} rows are copies or near copies, in {counted(self.sets, 'set')}."


class Audit(Stored):
    partitions: dict[str, Partition]
    inner_folds: list[dict[str, Partition]] = []
    """For each, the labels of the rows that it trains on and of those that it holds out."""
    all_rows: Partition | None = None
    """In the first of several splits: the whole table."""
    held_out: str | None = None
    copies: Copies | None = None
    findings: list[Finding]
    checked: dict[str, int] = {}
    """The checks that ran, each with the number of rows, groups or columns that it examined."""


def load_passing_audit(path: Path) -> Audit:
    """Load an audit, and stop if it has an error.

    The job that audits doesn't stop, because Snakemake would delete its audit.json.
    """
    audit = Audit.load(path)
    refuse_errors(audit.findings, str(path))
    return audit


class SplitFinding(Finding):
    """A finding as worded in the first split that has it."""

    splits: list[int]
    varies: bool = False
    """Whether it is worded otherwise in another of them, as with another count."""

    def where(self, total: int) -> str:
        """Go on from the message, in a study of so many splits."""
        first, *others = self.splits
        if total == 1:
            return ""
        if not others:
            return f" (In split-{first} only.)"
        share = (
            f"{len(self.splits)} of {total} splits" if len(self.splits) < total else "every split"
        )
        if self.varies:
            return f" (These figures are those of split-{first}. It occurs in {share}.)"
        return f" (The same in {share}.)"


class Overview(Stored):
    features: dict[str, str]
    rows: list[dict[str, int]]
    """For each split, the size of each partition."""
    findings: list[SplitFinding]
    copies: Copies | None = None

    @classmethod
    def of(cls, features: Mapping[str, str], audits: Sequence[Audit]) -> Self:
        found: dict[tuple[str, ...], dict[int, Finding]] = {}
        for number, audit in enumerate(audits):
            keys: list[tuple[str, ...]] = []
            for finding in audit.findings:
                key = finding.check, *finding.columns
                # One check can have several findings in one split, as for two partitions.
                found.setdefault((*key, str(keys.count(key))), {})[number] = finding
                keys.append(key)
        return cls(
            features=dict(features),
            rows=[{name: p.rows for name, p in audit.partitions.items()} for audit in audits],
            findings=[
                SplitFinding(
                    **dict(its[min(its)]),
                    splits=list(its),
                    varies=len({finding.message for finding in its.values()}) > 1,
                )
                for its in found.values()
            ],
            copies=next((audit.copies for audit in audits), None),
        )

    def contents(self) -> str:
        """Return the features by type, and the size of each partition."""
        lines = [f"{counted(len(self.features), 'feature')}:"]
        for kind in sorted(set(self.features.values())):
            names = [name for name, its_kind in self.features.items() if its_kind == kind]
            lines.append(wrapped(f"{len(names):,} {kind}: {some(names, _SHOWN)}", "  "))
        lines += [self.copies.sentence] if self.copies else []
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
            lines.append(wrapped(finding.with_examples + finding.where(len(self.rows)), "  - "))
        if len(findings) > _SHOWN:
            lines.append(f"  - {Layout().audit} has the other {len(findings) - _SHOWN}.")
        return "\n".join(lines)
