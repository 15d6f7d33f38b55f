"""A table as plain text, which the page escapes and lays out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from heldout.phrases import only_if
from heldout.report.wording import Estimate

MAX_ROWS = 300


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
