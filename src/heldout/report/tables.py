"""A table as plain text, which the page escapes and lays out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from heldout.phrases import only_if
from heldout.report.evidence import Evidence
from heldout.report.wording import Estimate

MAX_ROWS = 300
_FEW_SPLITS = 10


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""
    """Set smaller: an interval, a spread or a share."""
    anchor: str = ""
    """The part of the page that it links to."""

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
    style: str = ""
    """`stacked` puts asides under their values. `scores` can hide its members' rows."""
    kind: ClassVar[str] = "table"

    @property
    def shown(self) -> Sequence[Row]:
        return self.rows if self.style == "scores" else self.rows[:MAX_ROWS]

    @property
    def footnote(self) -> str:
        cut = f" The first {len(self.shown):,} of {len(self.rows):,} rows are shown."
        return (self.note + only_if(len(self.shown) < len(self.rows), cut)).strip()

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
    unit, count = evidence.overall.uncertainty.unit, evidence.overall.uncertainty.units
    if unit != "group":
        return "the rows" if unit == "sample" else f"{count:,} blocks in time"
    if group := evidence.config.split.group:
        return f"the {count:,} values of “{group}”"
    kind = "scaffold" if evidence.config.split.method == "scaffold" else "features"
    return f"the {count:,} sets of rows with the same {kind}"


def count_text(count: int, evidence: Evidence) -> str:
    """Write a count that was summed over the splits, as `counting_note` explains it."""
    return f"{count / evidence.times_scored:,.1f}".removesuffix(".0")


def counting_note(evidence: Evidence) -> str:
    if not evidence.pooled:
        return ""
    if (times := evidence.pooled.times_scored) is None:
        return "Counts are summed over the splits, so a row may count more than once."
    if times == 1:
        return "Counts are summed over the splits, which share no row."
    return f"Each row was predicted {times} times, so counts are divided by {times}."
