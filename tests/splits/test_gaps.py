from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from sklearn.model_selection import TimeSeriesSplit

from heldout.audit.external import audit_external
from heldout.audit.splits import audit_split
from heldout.config.split import Split
from heldout.errors import HeldoutError
from heldout.models.training_rows import TrainingRows, save_training_rows
from heldout.splits.feasibility import make_feasible_split
from heldout.splits.inner import inner_splits
from heldout.splits.methods import all_for_testing, make_split
from heldout.storage.layout import REFIT
from tests.support.samples import external_of, frame_of, plain, samples_of, split_frame

MONTHS = np.arange(240) // 10


def by_time(gap, **keys):
    return Split(method="time", column="t", gap=gap, **keys)


def times_in(frame):
    return {name: sorted(set(times)) for name, times in frame.groupby("partition").t}


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        *[(2, 2), ("2", 2), (2.0, 2), (0.25, 0.25), (1e-5, 1e-5), (0, None), ("0 days", None)],
        *[("30d", "30 days"), (" 30 Days", "30 days"), ("1 weeks", "1 week"), ("2mo", "2 months")],
        *[("1.5 yrs", "1.5 years"), ("90min", "90 minutes"), ("10s", "10 seconds")],
    ],
)
def test_a_gap_is_read_as_people_type_it(typed, read):
    split = by_time(typed)
    assert split.gap == read
    assert Split.model_validate(split.model_dump(mode="json")) == split


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        *[(its, "Give a number") for its in (-1, "-3 days", True, "soon", [2], float("nan"))],
        ("2m", "minutes or months"),
        ("2 fortnights", "no unit"),
        ("1.5 months", "no whole number of months"),
    ],
)
def test_an_unclear_gap_is_refused(typed, problem):
    with pytest.raises(ValidationError, match=problem):
        by_time(typed)


def test_only_a_split_in_time_has_a_gap():
    with pytest.raises(ValidationError, match="gap has no meaning with method random"):
        Split(gap=2)


def test_the_test_rows_stay_and_the_validation_rows_move_back():
    assert times_in(split_frame(plain(240, t=MONTHS), by_time(2))) == {
        "train": list(range(13)),
        "unused": [13, 14, 18, 19],
        "validation": [15, 16, 17],
        "test": [20, 21, 22, 23],
    }


def test_folds_equal_those_of_scikit_learn_after_room_for_two_gaps():
    split = by_time(7, folds=3, inner_folds=2)
    samples = samples_of(plain(214, t=np.arange(214)), split)
    folds = TimeSeriesSplit(3, gap=7, test_size=50).split(np.arange(214))
    for number, (train, test) in enumerate(folds):
        assignment = make_split(samples, split, number)
        assert np.array_equal(np.flatnonzero(assignment.rows("train")), train)
        assert np.array_equal(np.flatnonzero(assignment.rows("test")), test)


@pytest.mark.parametrize(
    ("times", "gap"),
    [
        (pd.date_range("2019-07-01", periods=24, freq="MS"), "2 months"),
        (pd.date_range("2019-07-01", periods=24, freq="ME"), "2 months"),
        (pd.date_range("2019-07-01", periods=24, freq="QS"), "0.5 years"),
        (pd.date_range("2019-07-01", periods=24, freq="7D"), "2w"),
        (pd.date_range("2019-07-01", periods=24, freq="18h"), "1.5 days"),
        ((np.arange(24) / 10).round(1), 0.2),
        ((2000 + np.arange(24) / 10).round(1), 0.2),
    ],
)
def test_two_periods_are_two_periods_in_any_unit(times, gap):
    for keys, number in [({}, 0), *(({"folds": 2}, n) for n in (0, 1, REFIT))]:
        expected = split_frame(plain(240, t=MONTHS), by_time(2, **keys), number).partition
        found = split_frame(plain(240, t=times[MONTHS]), by_time(gap, **keys), number).partition
        assert found.equals(expected)


@pytest.mark.parametrize("seed", range(12))
def test_every_scored_partition_has_the_gap_before_it(seed):
    random = np.random.default_rng(seed)
    times, gap = np.sort(random.integers(200, size=400)), int(random.integers(1, 12))
    keys = {"folds": [None, 3][seed % 2], "inner_folds": [None, None, 3][seed % 3]}
    split = by_time(gap, group="g" if seed >= 6 else None, **keys)
    samples = samples_of(plain(400, t=times, g=np.arange(400) // 6), split)
    for number in [*range(split.count), REFIT]:
        outer = make_split(samples, split, number)
        without = make_split(samples, split.model_copy(update={"gap": None}), number)
        assert split.folds or np.array_equal(outer.rows("test"), without.rows("test"))
        for fit in (replace(outer, inner_folds=None), *inner_splits(outer, samples.times)):
            parts = times_in(frame_of(samples, fit))
            used = [parts[name] for name in ("train", "validation", "test") if name in parts]
            assert "train" in parts
            assert all(a[-1] + gap < b[0] for a, b in pairwise(used))


def test_training_sees_the_gap_of_each_inner_fold_and_the_last_fit_has_none(tmp_path):
    split = by_time(2, inner_folds=2)
    samples = samples_of(plain(240, t=MONTHS), split)
    files = [tmp_path / name for name in ("rows", "samples", "assignment")]
    samples.save(files[1], {})
    make_split(samples, split).save(files[2], {})
    save_training_rows(*files, None)
    rows = TrainingRows(files[0])

    def span(mask):
        times = np.asarray(rows.labelled(mask).times)
        return times.min(), times.max()

    assert [tuple(map(span, rows.fold(n))) for n in (0, 1)] == [
        ((0, 7), (10, 13)),
        ((0, 11), (14, 17)),
    ]
    assert span(rows.fold(None)[0]) == (0, 17)


DATES = pd.date_range("2020-01-01", periods=24, freq="MS")[MONTHS]


@pytest.mark.parametrize(
    ("times", "split", "message"),
    [
        (DATES, by_time(30), "holds dates, so 30 could be days, months"),
        (MONTHS, by_time("2 months"), "holds numbers, whose unit is unknown"),
        (DATES.strftime("%Y%m"), by_time(2), "dates without their dashes, such as 202001"),
        (DATES.strftime("%Y%m%d"), by_time(30), "dates without their dashes"),
        (MONTHS, by_time(20), "gap is 20, which leaves too few times .* 24 distinct times"),
        (MONTHS, by_time(10), "Shorten the gap or add earlier rows"),
        (MONTHS, by_time(9, inner_folds=2), "Shorten the gap, remove split.inner_folds, or"),
        (DATES, by_time("999999999 years"), "too few times"),
        (MONTHS, by_time(8, folds=7), "too many with a split.gap of 8: .* works is `folds: 6`"),
    ],
)
def test_a_gap_that_cannot_be_kept_is_refused(times, split, message):
    with pytest.raises(HeldoutError, match=message):
        make_feasible_split(samples_of(plain(240, t=times), split), split, 0)


@pytest.mark.parametrize(("cluster", "warnings"), [(None, 1), ("Customer ID", 0)])
def test_the_audit_takes_a_cluster_for_no_hidden_group(cluster, warnings):
    split = by_time(None)
    samples = samples_of(plain(240, t=MONTHS, customer_id=np.arange(240) % 11), split)
    findings = audit_split(samples, make_split(samples, split), split, cluster=cluster).findings
    assert sum("set evaluate.cluster" in its.message for its in findings) == warnings
    assert sum(its.check == "possible_group" for its in findings) == warnings


def test_the_audit_finds_rows_in_the_gap():
    samples = samples_of(plain(240, t=MONTHS), by_time(2))
    kept, findings = (
        audit_split(samples, make_split(samples, by_time(gap)), by_time(2)).findings
        for gap in (2, None)
    )
    assert not kept
    assert [(its.level, its.count) for its in findings] == [("error", 20)] * 2
    assert "within split.gap (2) of the first validation row" in findings[0].message


@pytest.mark.parametrize(("first", "rows"), [("2022-01-01", [20]), ("2022-03-01", [])])
def test_an_external_set_within_the_gap_gets_a_warning(first, rows):
    split = by_time("2 months")
    study = samples_of(plain(240, t=DATES), split)
    external = external_of({"x": [10, 11], "y": [0, 1], "t": [first, "2023-01-01"]}, study)
    findings = audit_external(external, all_for_testing(external, split), study, split).findings
    assert [(its.check, its.level, its.count) for its in findings] == [
        ("time_gap", "warning", count) for count in rows
    ]
