"""A report names no row, and the lists that do stay text in a spreadsheet."""

import csv
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from heldout.config.split import Split
from heldout.evaluation.characteristics import Contrast, characteristic
from heldout.report.evidence import with_unnamed_split, with_unnamed_subgroups
from heldout.report.files import write_tables
from heldout.report.sections.rows import table_one
from heldout.serving.training_rows import Range
from heldout.storage.layout import SetFolder
from tests.support.predictions import REGRESSION, column
from tests.support.reports import audit_of as made_up_audit
from tests.support.reports import made_up, several
from tests.support.samples import audit_of


def test_the_page_holds_no_id(finished_once):
    ids = pd.read_csv(finished_once / "table.csv")["id"]
    page = (finished_once / "results/test/report.html").read_text()
    assert [name for name in ids if name in page] == []
    assert set(pd.read_csv(finished_once / "results/test/errors.csv")["sample_id"]) < set(ids)


def test_the_audits_warnings_keep_cells_out_of_their_messages():
    row = np.arange(200)
    columns = {
        "id": [f"secret{at}" for at in row],
        "y": row % 2,
        "job": [*(f"secret {at // 2}" for at in range(60)), "SECRET 1", *["a"] * 139],
        "stay": [f"{1000 + at // 2}h secret" for at in row],
        "seen": [f"{1 + at // 2 % 12:02}/{13 + at // 2 % 11}/17" for at in row],
        "dob": 19700101 + row // 2 % 28,
    }
    findings = [its for its in audit_of(columns, id="id").findings if its.examples]
    assert len({its.check for its in findings}) >= 5
    for finding in findings:
        assert not any(cell in finding.message.lower() for cell in ("secret", "/17", "197001"))


def test_ids_stay_text_in_the_lists_of_rows(tmp_path):
    evidence = made_up(tmp_path, several(REGRESSION, ["+a", "b"]), word='=1+1;"x",\n')
    write_tables(folder := SetFolder(tmp_path), evidence, {})
    overall = evidence.overall
    for path, cases in (
        (folder.errors, overall.worst_errors),
        (folder.disagreements, overall.disagreements),
    ):
        with path.open(newline="") as file:
            rows = list(csv.DictReader(file))
        assert [row["sample_id"] for row in rows] == [f"'{case.sample_id}" for case in cases]
        assert {row["target"] for row in rows} == {"'+a", "b"}


@pytest.mark.parametrize(
    ("name", "rows", "shown"), [("site", 5, "Oslo"), ("site", 4, None), ("patient_id", 50, None)]
)
def test_a_split_is_not_named_after_a_person_or_a_few_rows(name, rows, shown):
    audit = made_up_audit(REGRESSION, rows, "x", "Oslo")
    assert with_unnamed_split(audit, Split(method="leave_out", column=name)).held_out == shown


@pytest.mark.parametrize(
    ("name", "shown"), [("site", ["site", "rest"]), ("subject#", ["unnamed 1", "unnamed 2"])]
)
def test_subgroups_that_are_people_are_numbered(name, shown, tmp_path):
    metrics = made_up(tmp_path, word=name).overall
    found = with_unnamed_subgroups(metrics).slices[name]
    assert found == dict(zip(shown, metrics.slices[name].values(), strict=True))


def test_table_one_gives_no_summary_of_one_rows_value(tmp_path):
    evidence = made_up(tmp_path)
    lone = characteristic("dose", [column([123.456, *[None] * 9])])
    contrast = Contrast(groups=[("All", 10)], characteristics=[lone])
    stored = evidence.characteristics.model_copy(update={"by_outcome": contrast})
    assert "123" not in repr(table_one(replace(evidence, characteristics=stored)).rows)


@pytest.mark.parametrize("seed", range(20))
def test_a_stored_range_of_dates_holds_every_row_and_ends_on_none(seed):
    random = np.random.default_rng(seed)
    days = random.integers(-9000, 9000) + random.integers(0, 3 ** (seed % 10), 1 + seed**2)
    found = Range.of(column(days.astype("datetime64[D]").astype("datetime64[us]").astype(datetime)))
    assert days.min() - 367 < found.low < days.min()
    assert days.max() < found.high < days.max() + 367
