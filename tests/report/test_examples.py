"""The private page of the worst errors and of near copies."""

import base64
import html
import io
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from heldout.config.base import TEST, TRAIN, UNUSED, VALIDATION
from heldout.core.predictions import Predictions
from heldout.core.samples import NEAR_COPIES, Samples
from heldout.core.schema import Schema, file_column
from heldout.core.task import task_for
from heldout.evaluation.scoring import build_metrics
from heldout.report.examples import MAX_COPIES, MAX_PIXELS, MAX_SETS, write_examples
from heldout.splits.assignment import Assignment
from heldout.storage.files import sha256
from heldout.storage.layout import JobKey
from tests.support.predictions import BINARY, MULTICLASS, REGRESSION, column, labelled

SCRIPT = '"><script>console.log(1)<img src=x>'
PARTS = np.array([TRAIN, TRAIN, TRAIN, VALIDATION, VALIDATION, TEST, TEST, UNUSED])


def page_of(folder, rows="validation", *, task=BINARY, splits=(PARTS,), files=(), **columns):
    """Store a study whose rows are "id-0" with "text-0" and so on, and write a set's page."""
    every = np.arange(len(splits[0]))
    labels = np.resize(task.classes or [1.0, 2.0, 9.0], len(every)).tolist()
    targets = list(task.targets) or ["y"]
    table = {"sample_id": [f"id-{row}" for row in every], "note": [f"text-{row}" for row in every]}
    table |= dict.fromkeys(targets, labels) | {"died": ["yes"] * len(every)} | columns
    if files:
        table["scan"] = [its and (sha256(its) if its.exists() else "0" * 64) for its in files]
        table[file_column("scan")] = [its and str(its) for its in files]
    roles = {"event": "died", "event_word": "yes"} if task.has_events else {}
    roles |= {"text": ["note"], "images": ["scan"] if files else [], "targets": targets}
    roles |= dict.fromkeys(["id", "group", "split_column"])
    samples = Samples(
        pa.table(table), Schema(task=task, features={}, unlabelled=0, findings=[], **roles)
    )
    paths = {"samples": [folder / "samples"], "metrics": [folder / "metrics"], "assignments": []}
    samples.save(folder / "samples", {})
    for at, partitions in enumerate(splits):
        paths["assignments"].append(folder / f"assignment-{at}")
        Assignment(samples.ids, partitions, samples.ids).save(paths["assignments"][-1], {})

    scored = samples.where(splits[0] == (VALIDATION if rows == "validation" else TEST))
    outputs = np.tile(np.arange(task.n_outputs) + 1.0, (len(scored), 1))
    said = Predictions.from_outputs(task, outputs)
    found = labelled(scored.outcome.values, {"m": [said]}, partition=rows, baseline=said)
    found = replace(found, ids=scored.ids, outcome=scored.outcome)
    build_metrics(found, 0).save(folder / "metrics", {})
    write_examples(folder / "page.html", paths.get, JobKey(partition=rows))
    return folder / "page.html"


def words(page, section):
    found = re.search(f'<section id="{section}">(.*?)</section>', page.read_text(), re.S)
    return " ".join(html.unescape(re.sub("<.*?>", "", found[1])).split())


def copies(*codes):
    return {NEAR_COPIES: pa.array(codes, pa.int64())}


@pytest.mark.parametrize(
    ("task", "card"),
    [
        (BINARY, "text-4 ID id-4 label no probability of “yes” 0.731 error 0.731"),
        (MULTICLASS, "text-3 ID id-3 label a prediction c error 0.910"),
        (REGRESSION, "text-4 ID id-4 label 2.000 prediction 1.000 error 1.000"),
        (task_for("survival", horizon=1.5), "text-4 ID id-4 label event at 2 risk 0.934"),
        (
            task_for("regression", targets={"u": REGRESSION, "v": REGRESSION}),
            "text-3 ID id-3 target v label 1.000 prediction 2.000 error 1.000",
        ),
    ],
)
def test_every_task_shows_its_errors_beside_their_text(tmp_path, task, card):
    page = page_of(tmp_path, task=task, **copies(0, 0, 1, 2, 3, 4, 5, 6))
    assert card in words(page, "errors")
    assert "2 training rows text-0 ID id-0 partition training" in words(page, "copies")
    assert "Do not share this page" in page.read_text()


def test_without_the_codes_it_says_nothing_of_copies(tmp_path):
    assert "copies" not in page_of(tmp_path).read_text()
    assert "has no set of near copies" in words(page_of(tmp_path, **copies(*[None] * 8)), "copies")


def test_sets_that_span_partitions_come_first(tmp_path):
    text = words(page_of(tmp_path, "test", **copies(5, 5, 0, 5, 1, 0, 2, 1)), "copies")
    assert re.findall(r"ID id-(\d)", text) == list("0132547")
    assert text.count("Across partitions") == 2  # An unused row leaks nothing.
    text = words(page_of(tmp_path, "test", **copies(5, 5, 5, 0, 1, 0, 2, 3)), "copies")
    assert "Across partitions: 1 validation row, 1 test row text-3" in text
    assert re.findall(r"ID id-(\d)", text) == list("35012")


def test_with_several_splits_a_set_is_shown_in_the_one_that_parts_it(tmp_path):
    splits = [PARTS, np.roll(PARTS, -2)]
    page = page_of(tmp_path, splits=splits, **copies(0, 1, 0, 2, 3, 4, 5, 6))
    assert "Across partitions: 1 training row, 1 validation row in split-1" in words(page, "copies")


def test_nothing_of_a_sealed_row_reaches_the_validation_page(tmp_path):
    codes = copies(0, 1, 2, 3, 4, 0, 0, 0)
    before = page_of(tmp_path, **codes)
    assert "1 training row, 2 test rows, 1 unused row (1 shown)" in words(before, "copies")
    before = before.read_bytes()
    changed = {
        "sample_id": [*(f"id-{row}" for row in range(5)), "x", "y", "z"],
        "note": [*(f"text-{row}" for row in range(5)), "x", "y", "z"],
        "y": ["no", "yes", "no", "yes", "no", "no", "yes", "no"],
    }
    assert page_of(tmp_path, **codes, **changed).read_bytes() == before
    assert "text-5 ID id-5 partition test y yes" in words(
        page_of(tmp_path, "test", **codes), "copies"
    )


def test_a_large_study_gives_a_small_page_with_rows_of_each_partition(tmp_path):
    parts = np.repeat([TRAIN, TEST], [1900, 100])
    notes = column(["long " * 2000] * 2000)
    page = page_of(tmp_path, "test", splits=[parts], note=notes, **copies(*np.arange(2000) % 50))
    text = words(page, "copies")
    assert f"has 50 sets of near copies. This page shows {MAX_SETS}" in text
    assert text.count("… and 9,400 more characters") == MAX_SETS * MAX_COPIES
    assert text.count("partition test") == 2 * MAX_SETS
    assert page.stat().st_size < 200_000


def test_a_thumbnail_is_the_rows_own_and_a_lost_file_gets_a_placeholder(tmp_path):
    files = [tmp_path / f"{row}.png" for row in range(8)]
    Image.new("RGB", (900, 300), (200, 30, 30)).save(files[0])
    files[1].write_bytes(b"no image")
    files[3] = None
    page = page_of(tmp_path, files=files, **copies(0, 0, 0, 0, 1, 2, 3, 4))
    (jpeg,) = re.findall('base64,(.*?)"', html.unescape(page.read_text()))
    image = Image.open(io.BytesIO(base64.b64decode(jpeg)))
    assert image.size == (MAX_PIXELS, 75)
    assert image.getpixel((9, 9)) == pytest.approx((200, 30, 30), abs=4)
    text = words(page, "copies")
    assert (text.count("The file is gone, or has changed"), text.count("Blank")) == (2, 1)


def test_users_text_stays_text_and_reads_in_its_own_direction(tmp_path, visit):
    Image.new("RGB", (30, 30)).save(file := tmp_path / f"{SCRIPT}.png")
    page = page_of(
        tmp_path,
        task=task_for("binary", classes=("<script>a", SCRIPT)),
        files=[file] * 8,
        sample_id=[f"{SCRIPT}{row}" for row in range(8)],
        note=["</blockquote><script>alert(1)</script>", "مرحبا بالعالم!", *["x" * 900] * 6],
        **copies(0, 0, 0, 1, 2, 3, 4, 5),
    )
    assert "<script" not in page.read_text()
    shown = visit(page)
    quotes = shown.locator("#copies blockquote")
    assert quotes.first.inner_text() == "</blockquote><script>alert(1)</script>"
    directions = quotes.evaluate_all("all => all.map(its => getComputedStyle(its).direction)")
    assert directions == ["ltr", "rtl", "ltr"]
    assert f"{SCRIPT}.png" in shown.inner_text("#errors")
