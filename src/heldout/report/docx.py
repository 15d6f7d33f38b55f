"""report.docx: the methods, tables and figures, to take into a manuscript."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Inches, Pt, RGBColor
from docx.styles.styles import Styles
from docx.text.paragraph import Paragraph

from heldout.core.presentation import Drawing
from heldout.phrases import only_if
from heldout.report.evidence import Evidence
from heldout.report.parts import Cautions, Figures, Part, Section, Text, code_apart, names_at
from heldout.report.sections.answer import answer, title, verdicts
from heldout.report.sections.trust import use_of_the_rows
from heldout.report.tables import Cell, Column, Row, Table
from heldout.storage.files import replacing

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_FIRST = ("methods", "rows")
"""A paper has its methods first, and its Table 1 describes the rows."""
_WIDTH, _PROSE = 6.5, 1.5
"""Inches between the margins, and the least for a column whose words wrap."""
_SHORT = 25
"""The rows of a table that is not to be parted."""
_BOLD = {"ensemble", "strong", "warning"}
_PAGE_NUMBER = '<w:fldSimple w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'
_ROW, _HEADER = "<w:trPr><w:cantSplit/></w:trPr>", "<w:trPr><w:cantSplit/><w:tblHeader/></w:trPr>"
_TABLE_STYLE = """
<w:style w:type="table" w:customStyle="1" w:styleId="Paper">
  <w:name w:val="Paper"/><w:basedOn w:val="TableNormal"/>
  <w:pPr><w:spacing w:before="30" w:after="30" w:line="240" w:lineRule="auto"/></w:pPr>
  <w:rPr><w:sz w:val="18"/></w:rPr>
  <w:tblPr><w:tblBorders>
    <w:top w:val="single" w:sz="8"/><w:bottom w:val="single" w:sz="8"/>
  </w:tblBorders></w:tblPr>
  <w:tblStylePr w:type="firstRow">
    <w:tcPr>
      <w:tcBorders><w:bottom w:val="single" w:sz="4"/></w:tcBorders><w:vAlign w:val="bottom"/>
    </w:tcPr>
  </w:tblStylePr>
</w:style>"""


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
        footer = page.footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
        footer._p.append(_xml(_PAGE_NUMBER))
        _set_styles(self._document.styles)
        self._document.add_heading(_clean(heading), 0)

    def add(self, parts: Iterable[Part], level: int = 1) -> None:
        for part in parts:
            match part:
                case Section(in_paper=True):
                    if part.is_headed:
                        self._document.add_heading(_clean(part.title), level)
                    self.add(part.parts, level + part.is_headed)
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
        for at, piece in enumerate(code_apart(_clean(text))):
            run = paragraph.add_run(piece)
            if at % 2:
                run.font.name = "Courier New"
        return paragraph

    def _number(self, noun: str) -> str:
        self._numbers[noun] += 1
        return f"{noun} {self._numbers[noun]}"

    def _figure(self, drawing: Drawing) -> None:
        paragraph = self._document.add_paragraph()
        shape = paragraph.add_run().add_picture(io.BytesIO(drawing.png), Inches(drawing.inches[0]))
        shape._inline.docPr.set("descr", _clean(drawing.title))
        layout = paragraph.paragraph_format
        layout.keep_with_next, layout.space_after = True, Pt(0)
        self._paragraph(f"{self._number('Figure')}. {drawing.title}", drawing.caption, "Caption")

    def _table(self, content: Table) -> None:
        rows = [Row(content.header), *(row for row in content.shown if row.style != "member")]
        number = self._number("Table")
        for at, columns in enumerate(_laid_out(content, rows)):
            lead = f"{number}, continued" if at else f"{number}. {content.title}"
            layout = self._paragraph(lead, "", "Caption").paragraph_format
            layout.keep_with_next, layout.space_before, layout.space_after = True, Pt(10), Pt(4)
            self._grid(rows, columns)
        self._paragraph("", content.footnote, "Caption")

    def _grid(self, rows: Sequence[Row], columns: Sequence["_Column"]) -> None:
        table = self._document.add_table(0, len(columns), "Paper")
        table.autofit = False
        for its, column in zip(table.columns, columns, strict=True):
            its.width = Inches(column.width)
        for at, row in enumerate(rows):
            line = table.add_row()
            line._tr.insert(0, _xml(_ROW if at else _HEADER))
            # A short table stays on one page. A long one leaves no lone rows, nor its note.
            holds_on = len(rows) <= _SHORT or not 3 <= at < len(rows) - 3
            is_bold = not at or not _BOLD.isdisjoint(row.style.split())
            for cell, column in zip(line.cells, columns, strict=True):
                paragraph = cell.paragraphs[0]
                run = paragraph.add_run(column.texts[at])
                if is_bold:
                    run.bold = True
                if holds_on:
                    paragraph.paragraph_format.keep_with_next = True
                if not column.has_words:
                    paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
                elif column is columns[0] and row.style.startswith("level"):
                    paragraph.paragraph_format.left_indent = Pt(9)


def _set_styles(styles: Styles) -> None:
    """Use a font that every system has, or has the widths of, in black."""
    sizes = {"Title": 20, "Heading 1": 14, "Heading 2": 12, "Heading 3": 11, "Caption": 9}
    for name, size in sizes.items():
        font = styles[name].font
        font.element.rPr._remove_rFonts()
        font.size, font.color.rgb, font.bold = Pt(size), RGBColor(0, 0, 0), name != "Caption"
    styles["Normal"].font.name = "Times New Roman"
    caption = styles["Caption"].paragraph_format
    caption.keep_together, caption.space_before = True, Pt(4)
    styles.element.append(_xml(_TABLE_STYLE))


@dataclass(frozen=True)
class _Column:
    texts: Sequence[str]
    has_words: bool
    least: float
    """The inches in which no word, number or interval breaks."""
    width: float

    @classmethod
    def of(cls, column: Column, rows: Sequence[Row], gap: str) -> Self:
        """`gap` stands between a number and its interval."""
        gap = " " if column.has_words else gap
        title, *cells = texts = [_cell_text(row.cells[column.position], gap) for row in rows]
        lines = "\n".join(cells).split("\n")
        words = " ".join(texts if column.has_words else [title]).split()
        body = max(map(_inches, lines))
        least = max([*map(_inches, words), min(body, _PROSE) if column.has_words else body])
        least = min(least, _WIDTH / 2)
        return cls(
            texts, column.has_words, least, max(least, min(max(body, _inches(title) / 1.6), 3.5))
        )


def _laid_out(content: Table, rows: Sequence[Row]) -> Iterator[list[_Column]]:
    """Fit the columns to the page: on one line, else on two, else in several tables."""
    for gap in (" ", "\n"):
        columns = [_Column.of(its, rows, gap) for its in content.columns]
        if sum(its.least for its in columns) <= _WIDTH:
            break
    names = columns[names_at(content)]
    groups: list[list[_Column]] = [[]]
    for column in columns:
        if sum(its.least for its in groups[-1]) + column.least > _WIDTH:
            groups.append([names])
        groups[-1].append(column)
    for group in groups:
        least, wanted = sum(its.least for its in group), sum(its.width for its in group)
        share = min(1, (_WIDTH - least) / (wanted - least or 1))
        widths = [its.least + share * (its.width - its.least) for its in group]
        stretch = min(1.5, _WIDTH / sum(widths))
        yield [replace(its, width=stretch * at) for its, at in zip(group, widths, strict=True)]


def _inches(text: str) -> float:
    """Return about the width of a cell with this line, in 9-point Times."""
    ems = sum(1 if c in "%—" or c >= "\u2e80" else 0.72 if c.isupper() else 0.5 for c in text)
    return 0.18 + (ems - 0.2 * sum(map(text.count, " .,()"))) * 9 / 72


def _cell_text(cell: Cell | str, gap: str) -> str:
    if isinstance(cell, str):
        return _clean(cell)
    aside = "".join(code_apart(cell.aside))
    aside = f",{gap}{aside}" if "(" in aside else f"{gap}({aside})"
    return _clean(cell.text + only_if(cell.aside, aside))


def _xml(text: str) -> BaseOxmlElement:
    """Parse this module's own markup, which never holds a user's text."""
    element: BaseOxmlElement = parse_xml(f"<w:all {nsdecls('w')}>{text}</w:all>")[0]
    return element


def _clean(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)
