"""audit.json."""

from pathlib import Path

from heldout.data.findings import Finding, refuse_errors
from heldout.storage.records import Record, Stored

Statistics = dict[str, float | int | str | dict[str, int] | None]


class Labels(Record):
    rows: int
    classes: dict[str, int] = {}
    events: int | None = None
    outlasting: int | None = None
    """The rows that are followed beyond the horizon."""
    target: Statistics | None = None
    """Regression only, and never for test rows."""


class Partition(Labels):
    groups: int
    targets: dict[str, Labels] = {}
    """With several targets, the labels of each."""
    missing: dict[str, int] = {}
    features: dict[str, Statistics] = {}


class Audit(Stored):
    partitions: dict[str, Partition]
    inner_folds: list[dict[str, Partition]] = []
    """For each, the labels of the rows that it trains on and of those that it holds out."""
    all_rows: Partition | None = None
    """In the first of several splits: the whole table."""
    held_out: str | None = None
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
