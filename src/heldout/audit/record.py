"""audit.json."""

from pathlib import Path
from typing import Self

from heldout.files import read_json, write_json
from heldout.findings import Finding, refuse_errors
from heldout.provenance import Provenance
from heldout.records import Record

Summary = dict[str, float | int | str | dict[str, int] | None]


class Partition(Record):
    rows: int
    groups: int
    classes: dict[str, int] = {}
    target: Summary | None = None
    """Regression only, and never for test rows."""
    missing: dict[str, int] = {}
    features: dict[str, Summary] = {}


class Audit(Record):
    partitions: dict[str, Partition]
    held_out: str | None = None
    findings: list[Finding]

    def save(self, path: Path, provenance: Provenance) -> None:
        write_json(path, {**self.model_dump(mode="json"), "provenance": provenance})

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate(read_json(path))


def require_sound(audits: list[Path]) -> None:
    """Stop at the first audit with an error.

    The job that audits doesn't stop, because Snakemake would delete its audit.json.
    """
    for path in audits:
        refuse_errors(Audit.load(path).findings, str(path))
