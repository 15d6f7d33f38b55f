"""What a report is made of, as plain text. The page and the Word file each lay it out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from heldout.report.tables import Table

if TYPE_CHECKING:
    from heldout.core.presentation import Drawing


@dataclass(frozen=True)
class Text:
    text: str
    lead: str = ""
    """A few words in bold before it."""
    style: str = ""
    anchor: str = ""
    kind: ClassVar[str] = "text"


@dataclass(frozen=True)
class Cautions:
    items: Sequence[str]
    kind: ClassVar[str] = "cautions"


@dataclass(frozen=True)
class Figures:
    drawings: Sequence["Drawing"]
    kind: ClassVar[str] = "figures"


@dataclass(frozen=True)
class Slider:
    views: Sequence[dict[str, Any]]
    kind: ClassVar[str] = "slider"


@dataclass(frozen=True)
class Section:
    """Among another section's parts, it is detail that the page folds away."""

    anchor: str
    title: str
    parts: Sequence["Part"]
    in_paper: bool = True
    is_open: bool = False
    is_headed: bool = True
    """Whether a paper gives it a heading of its own."""
    kind: ClassVar[str] = "section"


@dataclass(frozen=True)
class Verdict:
    """One of the questions on the first screen, and the section that has the evidence."""

    question: str
    answer: str
    reason: str
    anchor: str
    is_warning: bool = False


Part = Text | Cautions | Figures | Slider | Section | Table


def section(
    anchor: str,
    title: str,
    *parts: Part | str | None,
    in_paper: bool = True,
    is_open: bool | None = None,
) -> Section | None:
    """Leave out the parts that hold nothing, and the section if none is left.

    By default it is open only if it holds a warning.
    """
    kept = [Text(part) if isinstance(part, str) else part for part in parts if part]
    is_open = _warns(kept) if is_open is None else is_open
    return Section(anchor, title, kept, in_paper, is_open) if kept else None


def folded(anchor: str, title: str, *parts: Part | str | None) -> Section | None:
    """Fold parts on the page that a paper has in the run of its text."""
    found = section(anchor, title, *parts)
    return found and replace(found, is_headed=False)


def _warns(parts: Sequence[Part]) -> bool:
    return any(
        isinstance(part, Cautions)
        or (isinstance(part, Table) and any("warning" in row.style for row in part.rows))
        or (isinstance(part, Section) and _warns(part.parts))
        for part in parts
    )


def figures(*drawings: "Drawing") -> Figures | None:
    return Figures(drawings) if drawings else None


def names_at(table: Table) -> int:
    """Return the position of the column that names the rows: the first, unless it numbers them."""
    is_numbered = all(row.cells[0] == str(at) for at, row in enumerate(table.rows, 1))
    return int(is_numbered and any(its.position == 1 and its.has_words for its in table.columns))


def code_apart(text: str) -> list[str]:
    """Return words and code by turns. A lone backtick, as a user's text may have, stays."""
    pieces = text.split("`")
    return pieces if len(pieces) % 2 and "“" not in text else [text]
