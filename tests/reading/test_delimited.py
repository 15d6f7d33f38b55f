import csv
import gzip
import io
import random

import pytest

from heldout.errors import HeldoutError
from tests.support.samples import as_values

CLEAN = """\
id,dose,city,seen,y
007,1.5,Zürich,2021-01-13,no
07,,Lyon,2021-02-01,yes
7,1200.25,,2021-03-30,yes
"""
HEADER, BODY = CLEAN.split("\n", 1)

SAME_TABLE = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "byte-order mark": "\ufeff" + CLEAN,
    "CR": CLEAN.replace("\n", "\r"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,,,\n"),
    "title": "Dose study, 2021\n\n" + CLEAN,
    "padded title with CRLF": ("Dose study,,,,\n\n,,,,\n" + CLEAN).replace("\n", "\r\n"),
    "note that names the target": "Target,y\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace(",Lyon", ', "Lyon"'),
    "separator after each row": CLEAN.replace("\n", ",\n"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "question marks": CLEAN.replace(",,", ",?,"),
    "NUL padding": CLEAN.replace("1.5", "1.5\0\0"),
    "header repeated by cat": CLEAN.replace("\n7,", f"\n{HEADER}\n7,"),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, content):
    assert as_values(read(content, id="id")) == as_values(read(CLEAN, id="id"))


def test_the_clean_file_has_the_values_as_written(read):
    table = read(CLEAN, id="id").table
    assert table["dose"].to_pylist() == [1.5, None, 1200.25]
    assert table["city"].to_pylist() == ["Zürich", "Lyon", None]


@pytest.mark.parametrize("name", ["table.csv.gz", "TABLE.CSV.GZ"])
def test_a_gzipped_file_reads_like_the_plain_one(read, name):
    assert read(gzip.compress(CLEAN.encode()), name) == read(CLEAN)


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (CLEAN.replace(",", ":"), {"separator": ":"}),
        (CLEAN.replace(",", " "), {"separator": " "}),
        (CLEAN.replace(",", "\t"), {"separator": "tab"}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        ("a,b,c,d,y\n\n" + CLEAN, {"skip_rows": 2}),
        (BODY, {"columns": HEADER.split(",")}),
        ("A title\n" + BODY, {"columns": HEADER.split(",")}),
        (CLEAN.replace(",,", ",-,"), {"missing": "-"}),
    ],
)
def test_a_key_settles_what_the_file_does_not_show(read, content, keys):
    assert read(content, **keys) == read(CLEAN)


def test_a_label_spelled_like_the_target_is_not_taken_for_the_header(read):
    samples = read(",x,spam\n0,1.5,spam\n1,2.5,ham\n", target="spam", positive="spam")
    assert samples.table["x"].to_pylist() == [1.5, 2.5]
    assert samples.outcome.values.tolist() == [1, 0]


def test_a_quoted_cell_may_hold_separators_and_line_breaks(read):
    samples = read('a,note,b,y\n1,"one, two\nthree",2,0\n3,four,4,1\n')
    assert samples.table["note"].to_pylist() == ["one, two three", "four"]


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (CLEAN.encode("cp1252"), {}, "is not utf-8 text.*data.encoding"),
        (CLEAN.encode("utf-16"), {}, "is not utf-8 text.*data.encoding"),
        ("", {}, "table.csv is empty"),
        (HEADER, {}, "has no rows below its header"),
        (CLEAN, {"skip_rows": 9}, "nothing below row 9. Lower data.skip_rows"),
        (CLEAN.replace("Lyon", "Lyon, FR"), {}, "a row of 6 cells among rows of 5: '07,"),
        (CLEAN + "Source: a registry\n", {}, "a row of 1 cell .* remove notes"),
        (CLEAN.removeprefix("id,"), {}, "5 cells in a row, and its header has 4 names"),
        (BODY, {"columns": ["a", "y"]}, "5 cells in a row, and data.columns has 2 names"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read, content, keys, message):
    with pytest.raises(HeldoutError, match=message):
        read(content, **keys)


def test_an_undecodable_byte_far_down_the_file_names_the_encoding(read):
    with pytest.raises(HeldoutError, match=r"data\.encoding"):
        read(b"x,y\n" + b"a,0\nb,1\n" * 5000 + b"\xfc,1\n")


def test_a_truncated_gzip_is_refused_rather_than_read_in_part(read):
    content = gzip.compress("".join(["x,y\n", *(f"{n},{n % 2}\n" for n in range(9000))]).encode())
    with pytest.raises(HeldoutError, match="can't be read as a table"):
        read(content[:-500], "table.csv.gz")


@pytest.mark.parametrize("line_end", ["\n", "\r"])
@pytest.mark.parametrize(
    "content",
    [
        'y,x\n0,a\n1,b\n0,"c\n1,d\n0,e\n1,f\n',
        'a,x,b,y\n1,p,1,0\n1,q,1,1\n2,"r,2,0\n3,s",3,1\n',
    ],
)
def test_a_stray_quote_does_not_swallow_rows(read, content, line_end):
    with pytest.raises(HeldoutError, match="a quote that is not closed"):
        read(content.replace("\n", line_end))


@pytest.mark.parametrize("seed", range(20))
def test_any_table_survives_any_separator_quoting_and_line_end(read, seed):
    rng = random.Random(seed)
    words = ["a,b", "c;d", 'e"f', "g|h", "é", "日本", "i j"]
    rows = [[f"r{n:02}", rng.uniform(-1e6, 1e6), rng.choice(words), n % 2] for n in range(30)]
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        lineterminator=rng.choice(["\n", "\r", "\r\n"]),
        quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC]),
    ).writerows([["id", "x", "word", "y"], *rows])

    table = read(text.getvalue(), id="id").table.to_pylist()
    assert [[row["id"], row["x"], row["word"], int(row["y"])] for row in table] == rows


@pytest.mark.parametrize(
    "note",
    ["late\nrang back, no answer, left a note, will retry", "a, b, c, d\ne, f, g, h\ni, j, k, l"],
)
def test_a_cell_of_several_lines_may_have_as_many_commas_as_a_row(read, note):
    table = read(f'a,b,y,note\n1,2,0,ok\n3,4,1,"{note}"\n5,6,0,ok\n').table
    assert table["note"].to_pylist() == ["ok", " ".join(note.split()), "ok"]
