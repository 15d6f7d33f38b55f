"""Wide tables, folded warnings and dark figures, on the page and in the Word file."""

import io
import shutil
import subprocess

import docx
import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader

from heldout.core.task import task_for
from heldout.report.docx import write_word
from heldout.report.page import write_page
from heldout.report.parts import Cautions, Section, Text, folded, section
from heldout.report.tables import Cell, Row, Table
from tests.support.reports import made_up, written

CLASSES = ("non-small-cell cancer of the lung", "adenocarcinoma", "Iris-setosa", "T-cell")
_UNFOLD = "document.querySelectorAll('details').forEach(node => node.open = true)"
_SCROLLED = """[...document.querySelectorAll(".scroll")].flatMap(box => {
  box.scrollLeft = 9999;
  const name = box.querySelector("td.names"), {left, right} = name.getBoundingClientRect();
  const start = box.getBoundingClientRect().left;
  return box.scrollLeft ? [[name.textContent, left - start, right - start]] : [];
})"""
_LINES = """word => [...document.querySelectorAll("th, td")].flatMap(cell => {
  const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), found = [];
  for (let node; node = walker.nextNode();) {
    const at = node.data.indexOf(word), range = new Range();
    if (at < 0) continue;
    range.setStart(node, at), range.setEnd(node, at + word.length);
    found.push(range.getClientRects().length);
  }
  return found;
})"""


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    return made_up(tmp_path_factory.mktemp("classes"), task_for("multiclass", classes=CLASSES))


@pytest.fixture(scope="module")
def report(evidence, tmp_path_factory):
    return written(evidence, tmp_path_factory.mktemp("report"))


def wide(rows, columns):
    cells = [Cell("0.123", "-0.456 to 0.789")] * columns
    header = ["Model", *(f"score{at}" for at in range(columns))]
    return Table("Wide", header, [Row([f"model{at}", *cells]) for at in range(rows)])


def word_with(evidence, folder, *parts):
    frame = [Section("methods", "Methods", [Text("None.")]), Section("rows", "Rows", parts)]
    write_word(folder / "report.docx", evidence, frame)
    return folder / "report.docx"


def test_on_a_phone_a_scrolled_table_keeps_its_row_names_and_room_for_numbers(report, visit):
    page = visit(report)
    page.evaluate(_UNFOLD)
    scrolled = page.evaluate(_SCROLLED)
    assert CLASSES[0] in [name for name, _, _ in scrolled]
    assert all(left > -1 and right < 220 for _, left, right in scrolled), scrolled


def test_on_a_phone_no_word_of_a_class_breaks(evidence, tmp_path, visit):
    by_class = Table("By class", ["Column", *CLASSES], [Row([its, *"1234"]) for its in CLASSES])
    write_page(tmp_path / "page.html", evidence, [Section("rows", "Rows", [by_class])])
    page = visit(tmp_path / "page.html")
    for word in ("non-small-cell", *CLASSES[1:]):
        assert page.evaluate(_LINES, word) == [1, 1], word


def test_on_a_phone_the_slider_breaks_no_class(tmp_path, visit):
    task = task_for("binary", classes=("adenocarcinoma", "cholangiocarcinoma"))
    page = visit(written(made_up(tmp_path, task, partition="validation"), tmp_path))
    assert [set(page.evaluate(_LINES, name)) for name in task.classes] == [{1}, {1}]


def test_a_legend_has_a_long_class_name_in_full(report):
    assert CLASSES[0] in (report.parent / "figures/roc.svg").read_text()


def test_in_print_no_table_runs_off_the_paper(evidence, report, tmp_path, visit):
    write_page(tmp_path / "page.html", evidence, [Section("rows", "Rows", [wide(3, 10)])])
    for path in (report, tmp_path / "page.html"):
        page = visit(path)
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 688, "height": 900})  # A4, within its margins.
        assert page.evaluate("document.documentElement.scrollWidth") == 688


def test_no_warning_is_folded_away(evidence, tmp_path, visit):
    def checks(style):
        return Table("Checks", ["Check"], [Row([f"A row: {style}"], style)])

    parts = [
        folded("quiet", "Quiet", checks("passed")),
        folded("outer", "Outer", section("inner", "Inner", checks("warning"))),
        section("listed", "Listed", Cautions(["A caution"])),
    ]
    write_page(tmp_path / "page.html", evidence, [Section("trust", "Trust", parts)])
    shown = visit(tmp_path / "page.html").inner_text("#trust")
    assert [its in shown for its in ("A row: passed", "A row: warning", "A caution")] == [0, 1, 1]


@pytest.mark.parametrize(("media", "is_dark"), [("screen", True), ("print", False)])
def test_a_dark_theme_darkens_the_figures_but_not_on_paper(media, is_dark, report, visit):
    page = visit(report)
    page.emulate_media(media=media, color_scheme="dark")
    picture = Image.open(io.BytesIO(page.locator("figure img").first.screenshot()))
    greys = np.asarray(picture.convert("L"))
    assert np.median(greys) < 40 if is_dark else np.median(greys) > 240
    assert np.ptp(greys) > 170


def test_in_word_a_wide_table_continues_with_its_row_names(evidence, tmp_path):
    word = docx.Document(word_with(evidence, tmp_path, wide(3, 12)))
    headers = [[cell.text for cell in table.rows[0].cells] for table in word.tables]
    assert [its[0] for its in headers] == ["Model"] * 3
    assert [name for its in headers for name in its[1:]] == wide(3, 12).header[1:]
    assert all(sum(its.width.inches for its in table.columns) < 6.51 for table in word.tables)
    assert sum(its.text.startswith("Table 1, continued") for its in word.paragraphs) == 2


def test_in_word_folding_adds_no_heading_and_code_has_no_backticks(evidence, tmp_path):
    word = docx.Document(word_with(evidence, tmp_path, folded("a", "Folded", "Set `seeds`.")))
    texts = [its.text for its in word.paragraphs]
    assert texts[texts.index("Rows") + 1] == "Set seeds."


@pytest.mark.slow
def test_libreoffice_numbers_the_pages_repeats_headers_and_parts_no_row(evidence, tmp_path):
    if not (office := shutil.which("soffice")):
        pytest.skip("soffice is not on PATH")
    path = word_with(evidence, tmp_path, wide(70, 5))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [office, profile, "--headless", "--convert-to", "pdf", "--outdir", tmp_path, path]
    subprocess.run(command, check=True, capture_output=True)
    pages = [its.extract_text() for its in PdfReader(path.with_suffix(".pdf")).pages]
    assert len(pages) > 2
    for number, text in enumerate(pages, 1):
        assert str(number) in map(str.strip, text.splitlines())
        assert text.count("score4") == 1
        assert text.count("(-0.456 to 0.789)") == text.count("0.123") > 0
