"""What a report is made of, as plain text. The page and the Word file each lay it out."""

from collections.abc import Sequence
from dataclasses import dataclass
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
    anchor: str, title: str, *parts: Part | str | None, in_paper: bool = True
) -> Section | None:
    """Leave out the parts that hold nothing, and the section if none is left."""
    kept = [Text(part) if isinstance(part, str) else part for part in parts if part]
    return Section(anchor, title, kept, in_paper) if kept else None


def figures(*drawings: "Drawing") -> Figures | None:
    return Figures(drawings) if drawings else None
