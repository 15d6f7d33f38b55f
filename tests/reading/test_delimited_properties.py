"""Cells are read as the csv module wrote them, or refused. They are never other cells."""

import csv
import gzip
import io
from contextlib import suppress
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from heldout.config.data import Dialect
from heldout.errors import HeldoutError
from heldout.reading.tables import read_cells
from tests.support.properties import seeded

ONE_LINE = "ab1é,;|\t\"' \\#"


@st.composite
def files(draw, alphabet):
    """Return a file's name, bytes and encoding, and its columns as they should be read."""
    names = ["id", "y", *"uvw"[: draw(st.integers(0, 3))]]
    # The reader trims cells, so spaces lie only within them.
    cell = st.text(alphabet, max_size=6).map(str.strip)
    cells = st.lists(cell, min_size=len(names) - 1, max_size=len(names) - 1)
    rows = [[f"r{n}", *row] for n, row in enumerate(draw(st.lists(cells, min_size=1, max_size=5)))]
    order = draw(st.permutations(range(len(names))))
    ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    style = {
        "delimiter": draw(st.sampled_from(",;\t|")),
        "quoting": draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    }

    def line(row):
        # Its own line end makes the writer quote cells with either kind of break.
        csv.writer(text := io.StringIO(), **style).writerow(row[position] for position in order)
        return text.getvalue().removesuffix("\r\n")

    text = ending.join(map(line, [names, *rows])) + draw(st.sampled_from([ending, ""]))
    mark, encoding = draw(
        st.sampled_from([("", "utf-8"), ("\ufeff", "utf-8"), ("", "utf-16"), ("", "cp1252")])
    )
    content = (mark + text).encode(encoding)
    name, content = (
        ("t.csv.gz", gzip.compress(content)) if draw(st.booleans()) else ("t.csv", content)
    )
    return name, content, encoding, {names[n]: [row[n] or None for row in rows] for n in order}


def columns_of(path, encoding="utf-8"):
    table = read_cells(Path(path), Dialect(encoding=encoding), "y").table
    return {name: table[name].to_pylist() for name in table.column_names}


@seeded
@given(files(ONE_LINE))
def test_cells_without_line_breaks_are_read(write, file):
    name, content, encoding, columns = file
    assert columns_of(write(content, name), encoding) == columns


@seeded
@given(files(ONE_LINE + "\n\r"))
def test_cells_with_line_breaks_are_read_or_refused(write, file):
    name, content, encoding, columns = file
    with suppress(HeldoutError):
        assert columns_of(write(content, name), encoding) == columns


@seeded
@given(st.lists(st.sampled_from([*b'y1,,;\t "\n\n\r\0\xff'])).map(bytes))
def test_damaged_rows_give_a_table_or_an_error_that_names_the_file(write, rows):
    try:
        outcome = list(columns_of(write(b"x,y\n" + rows)))
    except HeldoutError as error:
        outcome = str(error)
    assert "table.csv" in outcome if isinstance(outcome, str) else "y" in outcome
