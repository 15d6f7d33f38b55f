"""The files and the versions behind a report."""

from heldout.report.evidence import Evidence
from heldout.report.tables import Cell, Row, Table


def hashes(evidence: Evidence) -> Table:
    rows = [Row([Cell(path, digest)], "hash") for path, digest in evidence.hashes.items()]
    note = "`heldout verify` checks the hashes and recomputes the metrics."
    return Table("SHA-256 of the data and the results", ["File"], rows, note, style="stacked")


def versions(evidence: Evidence) -> str:
    named = (f"{library} {version}" for library, version in evidence.versions.items())
    return f"Installed when the results were made: {', '.join(named)}."
