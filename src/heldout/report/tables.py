"""A table as plain text, which the page escapes and lays out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from heldout.report.estimates import Estimate
from heldout.report.evidence import Evidence

MAX_ROWS = 300
_UNITS = {"sample": "the samples", "group": "groups of linked samples", "block": "blocks in time"}


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""
    """Set smaller: an interval, a spread or a share."""

    @classmethod
    def of(cls, estimate: Estimate) -> Self:
        return cls(estimate.text, estimate.uncertainty)


@dataclass(frozen=True)
class Row:
    cells: Sequence[Cell | str]
    style: str = ""
    """A CSS class."""


@dataclass(frozen=True)
class Column:
    position: int
    title: str
    has_words: bool
    aside: int
    """The length of its longest aside. All cells leave that much room, so the values line up."""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    words: Sequence[int] = (0,)
    """The columns that hold words, which stand to the left. Numbers stand to the right."""

    @property
    def columns(self) -> list[Column]:
        """Return the columns that hold anything."""
        columns = []
        for position, title in enumerate(self.header):
            cells = [row.cells[position] for row in self.rows]
            aside = max((len(cell.aside) for cell in cells if isinstance(cell, Cell)), default=0)
            if any(cells) or position == 0:
                columns.append(Column(position, title, position in self.words, aside))
        return columns


def uncertainty_note(evidence: Evidence) -> str:
    """Say what stands beside each value."""
    if evidence.is_across_splits:
        return f"Values are the mean ± sd over {len(evidence.results)} splits."
    if not evidence.results[0].uncertainty.resamples:
        return "No intervals were computed."
    return interval_note(evidence)


def interval_note(evidence: Evidence) -> str:
    return f"Ranges are 95% intervals from resampling {resampled_units(evidence)}."


def resampled_units(evidence: Evidence) -> str:
    return " or ".join(dict.fromkeys(_UNITS[m.uncertainty.unit] for m in evidence.results))


def counting_note(evidence: Evidence) -> str:
    if not evidence.is_across_splits:
        return ""
    if evidence.config.split.has_folds and not evidence.is_validation:
        return "Counts are summed over the test sets, which share no sample."
    return "Counts are summed over the splits, so a sample may count more than once."
