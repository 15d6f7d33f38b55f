from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway

from heldout.audit.batches import _explained
from heldout.audit.splits import audit_split
from heldout.config.split import Split
from heldout.reading.names import names_a_batch
from heldout.report.sections.checks import leak_verdict
from heldout.splits.methods import make_split
from tests.support.reports import made_up
from tests.support.samples import audit_of, findings_of, samples_at, samples_of

ROWS = 480
BATCH = np.arange(ROWS) % 8
DAYS = pd.Timestamp("2021-03-01") + pd.to_timedelta(9 * BATCH, "D")
SURVIVAL = {"task": "survival", "event": "died", "horizon": 0.5}


def table(batch=BATCH, spread=2.0, shift=1.0, width=8, seed=0):
    """Return features that each batch shifts, and a `y` whose log odds follow the batch."""
    random, rows, levels = np.random.default_rng(seed), len(batch), batch.max() + 1
    x = random.normal(size=(rows, width)) + shift * random.normal(size=(levels, width))[batch]
    risk = spread * np.linspace(-1, 1, levels)[batch] + random.logistic(size=rows)
    return {f"x{number}": x[:, number] for number in range(width)} | {"y": 1 * (risk > 0)}


def named(columns, split=None, **data):
    found = findings_of(audit_of(columns, split, **data), "batch_confounding")
    return [name for finding in found for name in finding.columns]


@pytest.mark.parametrize("is_excluded", [False, True])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("batch", BATCH),
        ("Hospital", np.array(list("abcdefgh"))[BATCH]),
        ("origin", [f"Site {'ABCDEFGH'[its]}" for its in BATCH]),
        ("tray", [f"B{its:02}" for its in BATCH]),
        ("measured", DAYS),
        ("when", DAYS.strftime("%d/%m/%Y")),
        ("date", DAYS.strftime("%Y%m%d")),
        ("scan_date", DAYS + pd.to_timedelta(np.arange(ROWS), "min")),
        ("plate", np.where(np.arange(ROWS) % 7, BATCH, np.nan)),
    ],
)
def test_a_batch_is_named_however_it_is_written(name, values, is_excluded):
    audit = audit_of(table() | {name: values}, exclude=[name] * is_excluded)
    (finding,) = findings_of(audit, "batch_confounding")
    assert (finding.columns, finding.count, finding.level) == ([name], 8, "warning")
    assert "leave_out" in finding.message
    assert ("time of day" in finding.message) == (name == "scan_date")
    assert [its for its in finding.message if its.isdigit()] == ["8"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("education", BATCH),
        ("species", np.array(list("abcdefgh"))[BATCH]),
        ("grade", [f"G{its // 2}" for its in BATCH]),
        ("diagnosis", [f"C{its}0" for its in BATCH]),
        ("age", [f"{its}0-{its}9" for its in BATCH]),
        ("hospital", np.where(BATCH < 4, "No", "Yes")),
    ],
)
def test_an_ordinary_category_is_no_batch(name, values):
    assert named(table() | {name: values}) == []


def test_names():
    batches = ["RNA_batch", "SITEID", "studySite", "Centre no.", "run2", "SequencingRun", "runDate"]
    others = ["tumour_site", "LotArea", "home_run", "hospital_days", "batch_size", "platelets"]
    assert list(filter(names_a_batch, batches + others)) == batches


@pytest.mark.parametrize("seed", range(3))
def test_both_links_are_needed(seed):
    assert named(table(spread=0, seed=seed) | {"batch": BATCH}) == []
    assert named(table(shift=0, seed=seed) | {"batch": BATCH}) == []


def test_a_true_marker_of_the_outcome_is_no_mark_of_the_batch():
    columns = table(BATCH % 2, spread=1.5, shift=0)
    assert named(columns | {"x0": columns["x0"] + 4 * columns["y"], "batch": BATCH % 2}) == []


def test_an_outcome_that_is_the_batch():
    assert named(table(BATCH % 2) | {"batch": BATCH % 2, "y": BATCH % 2}) == ["batch"]


@pytest.mark.parametrize(("rows", "levels", "width"), [(60, 2, 1000), (2400, 300, 8)])
def test_wide_tables_and_many_batches(rows, levels, width):
    batch = np.arange(rows) % levels
    assert named(table(batch, width=width) | {"batch": batch}) == ["batch"]


def test_every_task():
    random, columns = np.random.default_rng(1), table() | {"batch": BATCH}
    risk, noise = BATCH / 3 + random.normal(size=ROWS), random.integers(2, size=ROWS)
    assert named(columns | {"y": risk}, task="regression") == ["batch"]
    assert named(columns | {"y": np.digitize(risk, [0.5, 2])}, task="multiclass") == ["batch"]
    assert named(columns | {"y": np.exp(-risk), "died": noise}, **SURVIVAL) == ["batch"]
    blanks = np.where(np.arange(ROWS) % 5, columns["y"], None)
    assert named(columns | {"a": noise, "b": blanks}, target=["a", "b", "y"]) == ["batch"]


def test_shorter_follow_up_is_no_other_outcome():
    time, end = np.random.default_rng(2).exponential(size=ROWS), 0.1 + BATCH / 3
    columns = table() | {"batch": BATCH, "y": np.minimum(time, end), "died": 1 * (time < end)}
    assert named(columns, **SURVIVAL) == []


def test_the_most_confounding_comes_first():
    columns = table(spread=4) | {"lab": BATCH // 6, "run": BATCH, "site": BATCH // 4}
    assert named(columns, exclude=["lab", "run", "site"]) == ["run", "site", "lab"]


def test_a_split_that_keeps_the_batches_apart_is_silent():
    batch = np.arange(ROWS) % 60
    columns = table(batch) | {"batch": batch, "lab": batch % 4}
    assert named(columns) == named(columns, Split(folds=3, inner_folds=2)) == ["batch"]
    assert named(columns, Split(group="batch")) == []
    assert named(columns, Split(method="leave_out", column="batch")) == []
    assert named(columns, Split(method="leave_out", column="lab")) == []


def test_another_columns_leave_out_is_no_way_out():
    columns = table() | {"batch": BATCH, "lab": np.arange(ROWS) // 160}
    assert named(columns, Split(method="leave_out", column="lab")) == ["batch"]


def test_a_patients_rows_count_once():
    patient = np.arange(ROWS) // 8
    columns = table(patient, spread=0) | {"patient": patient, "site": patient % 6}
    columns["y"] = np.random.default_rng(3).integers(2, size=60)[patient]
    assert named(columns, Split(group="patient")) == []


def test_no_test_label_is_used():
    columns = table(spread=0) | {"batch": BATCH}
    split = Split(test=0.7)
    assignment = make_split(samples_of(columns), split)
    columns["y"] = np.where(assignment.rows("test"), BATCH // 4, columns["y"])
    assert not findings_of(audit_split(samples_of(columns), assignment, split), "batch_confounding")
    assert named(columns) == ["batch"]


def test_the_share_explained_is_that_of_an_analysis_of_variance():
    y = table()["y"]
    f = f_oneway(*(y[level == BATCH] for level in range(8))).statistic
    assert _explained(y[:, None], BATCH) == pytest.approx((f - 1) / (f + (ROWS - 8) / 7))


def test_the_date_that_penguins_lay_on_is_no_batch(real_data):
    samples = samples_at(str(real_data / "penguins_raw.csv"), target="Species", task="multiclass")
    audit = audit_split(samples, make_split(samples, Split()), Split())
    assert audit.checked["batch_confounding"]
    assert findings_of(audit, "batch_confounding") == []


def test_degenerate_columns_are_no_finding():
    columns = table() | {"site": "a", "plate": None, "lot": np.arange(ROWS)}
    assert named(columns, exclude=["site", "plate", "lot"]) == []
    assert named({"batch": BATCH, "x": 1, "y": columns["y"]}, Split(duplicates="independent")) == []


def test_a_rare_outcome_in_tiny_sites_is_seldom_taken_for_an_effect():
    random, sites = np.random.default_rng(0), np.repeat(range(6), [400, 60, 25, 8, 4, 3])
    outcomes = [1.0 * (random.permutation(500) < 20)[:, None] for _ in range(300)]
    assert np.mean([_explained(outcome, sites) > 0 for outcome in outcomes]) < 0.03


def test_the_report_lists_it_among_the_checks_for_leaks(tmp_path):
    evidence = replace(made_up(tmp_path), audits=[audit_of(table() | {"batch": BATCH})])
    verdict = leak_verdict(evidence)
    assert verdict.is_warning
    assert "'batch' looks like a batch" in verdict.reason
