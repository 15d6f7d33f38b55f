"""report.docx: the methods, tables and figures, to take into a manuscript."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Inches, Pt, RGBColor
from docx.text.paragraph import Paragraph

from heldout.core.presentation import Drawing
from heldout.phrases import only_if
from heldout.report.evidence import Evidence
from heldout.report.parts import Cautions, Figures, Part, Section, Text
from heldout.report.sections.answer import answer, title, verdicts
from heldout.report.sections.trust import use_of_the_rows
from heldout.report.tables import Cell, Row, Table
from heldout.storage.files import replacing

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_FIRST = ("methods", "rows")
"""A paper has its methods first, and its Table 1 describes the rows."""


def write_word(path: Path, evidence: Evidence, sections: Sequence[Section]) -> None:
    paper = _Paper(title(evidence))
    paper.add([Text(" ".join([*answer(evidence), use_of_the_rows(evidence).sentence]))])
    paper.add(
        Text(f"{its.answer} {its.reason}".strip(), its.question) for its in verdicts(evidence)
    )
    by_anchor = {its.anchor: its for its in sections}
    methods, rows = (by_anchor.pop(anchor) for anchor in _FIRST)
    *text, checklist = methods.parts
    paper.add([replace(methods, parts=text), rows, *by_anchor.values(), checklist])
    with replacing(path) as scratch:
        paper.save(scratch)


class _Paper:
    def __init__(self, heading: str) -> None:
        self._document, self._numbers = docx.Document(), Counter[str]()
        properties = self._document.core_properties
        properties.author = properties.comments = ""
        page = self._document.sections[0]
        page.left_margin = page.right_margin = Inches(1)
        caption = self._document.styles["Caption"].font
        caption.color.rgb, caption.bold = RGBColor(0, 0, 0), False
        self._document.add_heading(_clean(heading), 0)

    def add(self, parts: Iterable[Part], level: int = 1) -> None:
        for part in parts:
            match part:
                case Section(in_paper=True):
                    self._document.add_heading(_clean(part.title), level)
                    self.add(part.parts, level + 1)
                case Text():
                    self._paragraph(part.lead, part.text)
                case Cautions():
                    for text in part.items:
                        self._paragraph("", text, "List Bullet")
                case Table():
                    self._table(part)
                case Figures():
                    for drawing in part.drawings:
                        self._figure(drawing)

    def save(self, path: Path) -> None:
        """Leave the time out of the archive, so that equal reports have equal bytes."""
        self._document.save(dated := io.BytesIO())
        with zipfile.ZipFile(dated) as source, zipfile.ZipFile(path, "w") as archive:
            for name in source.namelist():
                archive.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)

    def _paragraph(self, lead: str, text: str, style: str | None = None) -> Paragraph:
        paragraph = self._document.add_paragraph(style=style)
        if lead:
            paragraph.add_run(_clean(lead if lead.endswith("?") else f"{lead}.") + " ").bold = True
        paragraph.add_run(_clean(text))
        return paragraph

    def _caption(self, noun: str, name: str, text: str = "") -> Paragraph:
        self._numbers[noun] += 1
        return self._paragraph(f"{noun} {self._numbers[noun]}. {name}", text, "Caption")

    def _figure(self, drawing: Drawing) -> None:
        paragraph = self._document.add_paragraph()
        paragraph.add_run().add_picture(io.BytesIO(drawing.png), Inches(drawing.inches[0]))
        paragraph.paragraph_format.keep_with_next = True
        self._caption("Figure", drawing.title, drawing.caption)

    def _table(self, content: Table) -> None:
        self._caption("Table", content.title).paragraph_format.keep_with_next = True
        columns = content.columns
        lines = [Row(content.header), *(row for row in content.shown if row.style != "member")]
        texts = [[_cell_text(row.cells[its.position]) for its in columns] for row in lines]
        lengths = [min(max(map(len, its)), 45) + 4 for its in zip(*texts, strict=True)]
        table = self._document.add_table(0, len(columns), "Light Shading")
        table.style.font.size = Pt(9)
        for column, length in zip(table.columns, lengths, strict=True):
            column.width = Inches(6.5 * length / sum(lengths))
        for row, its in zip(lines, texts, strict=True):
            for cell, column, text in zip(table.add_row().cells, columns, its, strict=True):
                paragraph = cell.paragraphs[0]
                indent = only_if(row.style.startswith("level") and not column.position, "\u2003")
                paragraph.add_run(indent + _clean(text)).bold = row is lines[0]
                if not column.has_words:
                    paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        self._paragraph("", content.footnote, "Caption")


def _cell_text(cell: Cell | str) -> str:
    if isinstance(cell, str):
        return cell
    aside = f", {cell.aside}" if "(" in cell.aside else f" ({cell.aside})"
    return cell.text + only_if(cell.aside, aside)


def _clean(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)
