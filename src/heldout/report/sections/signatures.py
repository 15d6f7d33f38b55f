"""The table of a model's signature: the columns that it kept."""

from collections.abc import Iterator
from dataclasses import replace

from heldout.phrases import counted, only_if
from heldout.report.evidence import Evidence
from heldout.report.parts import Section
from heldout.report.signatures import Signature
from heldout.report.tables import Cell, Row, Table

_LISTED = 40


def signatures(evidence: Evidence) -> Iterator[Section]:
    for at, (name, signature) in enumerate(evidence.signatures.items()):
        section = Section(
            f"signature-{at}", f"Signature of {name}", [_table(name, signature, evidence)]
        )
        yield replace(section, is_open=name == evidence.subject)


def _table(name: str, signature: Signature, evidence: Evidence) -> Table:
    fits, final = signature.fits, signature.in_refit
    rows = [
        Row(
            [
                evidence.label(column),
                Cell(f"{count:,} of {fits:,}", f"{count / fits:.0%}"),
                "" if final is None else "yes" if column in final else "no",
            ]
        )
        for column, count in list(signature.kept.items())[:_LISTED]
    ]
    note = (
        "Each fit chose its columns from its own training rows. Fits share most of those rows, so "
        "a column can be kept in all of them by chance."
        if fits > 1
        else "One fit can't show how stable this choice is. Cross-validation can."
    )
    rest = len(signature.kept) - len(rows)
    note += only_if(rest, f" selected.csv has {counted(rest, 'more column')}.")
    note += only_if(not rows, " No fit kept any column.")
    header = ["Column", "Fits that kept it", "In the final model"]
    return Table(f"Columns that {name} kept", header, rows, note, words=(0, 2))
