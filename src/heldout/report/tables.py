"""A table as plain text, which the page escapes and lays out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from heldout.phrases import only_if
from heldout.report.estimates import Estimate
from heldout.report.evidence import Evidence

MAX_ROWS = 300
_FEW_SPLITS = 10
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


def lists_splits(evidence: Evidence) -> bool:
    """Say whether each split is worth a line: sites and periods are, but not many random folds."""
    count = len(evidence.audits)
    return count > 1 and (count <= _FEW_SPLITS or evidence.config.split.variation != "shuffled")


def uncertainty_note(evidence: Evidence) -> str:
    """Say what stands beside each value."""
    means = only_if(evidence.pooled, f"Values are means over {len(evidence.results)} splits. ")
    if not evidence.overall.uncertainty.resamples:
        return f"{means}No intervals were computed."
    return f"{means}Ranges are 95% intervals." if means else interval_note(evidence)


def interval_note(evidence: Evidence) -> str:
    return f"Ranges are 95% intervals from resampling {resampled_units(evidence)}."


def resampled_units(evidence: Evidence) -> str:
    return _UNITS[evidence.overall.uncertainty.unit]


def count_text(count: int, evidence: Evidence) -> str:
    """Write a count that was summed over the splits, as `counting_note` explains it."""
    return f"{count / evidence.times_scored:,.1f}".removesuffix(".0")


def counting_note(evidence: Evidence) -> str:
    if not evidence.pooled:
        return ""
    if (times := evidence.pooled.times_scored) is None:
        return "Counts are summed over the splits, so a sample may count more than once."
    if times == 1:
        return "Counts are summed over the splits, which share no sample."
    return f"Each sample was predicted {times} times, so counts are divided by {times}."
