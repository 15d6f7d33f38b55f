"""Inner folds, repeated folds and the refit, with every method."""

import numpy as np
import pandas as pd
import pytest

from heldout.audit.splits import audit_split
from heldout.config.split import Split
from heldout.splits.assignment import NO_FOLD, Assignment
from heldout.splits.inner import inner_splits
from heldout.splits.methods import make_split
from tests.support.samples import audit_of, findings_of, frame_of, samples_of

METHODS = {
    "random": {},
    "repeats": {"repeats": 2},
    "folds": {"folds": 3, "repeats": 2},
    "time": {"method": "time", "column": "t"},
    "time folds": {"method": "time", "column": "t", "folds": 2},
    "column": {"method": "column", "column": "part"},
    "leave_out": {"method": "leave_out", "column": "site"},
}


def visits(seed, patients=150):
    """Patients with one to three visits in a row. Some visits have another patient's features."""
    random = np.random.default_rng(seed)
    patient = np.repeat(np.arange(patients), random.integers(1, 4, patients))
    x = random.normal(size=len(patient))
    x[10:20] = x[:10]
    return {
        "patient": [f"p{number}" for number in patient],
        "t": 2 * patient + random.integers(0, 12, len(patient)),
        "part": np.where(patient > 0.8 * patients, "test", np.where(patient % 5, "train", "val")),
        "site": np.array(["a", "b", "c"])[patient * 3 // patients],
        "x": x,
        "y": (random.random(len(patient)) < 0.3).astype(int),
    }


def study(seed, **keys):
    split = Split(group="patient", seed=seed, **keys)
    return samples_of(visits(seed), split, features=["x"]), split


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("number", [0, "refit"])
@pytest.mark.parametrize("method", METHODS)
def test_inner_folds_respect_what_the_split_respects(method, number, seed):
    samples, split = study(seed, inner_folds=3, **METHODS[method])
    assignment = make_split(samples, split, number)
    outer = frame_of(samples, assignment)
    assert "validation" not in set(outer["partition"])
    assert ("test" in set(outer["partition"])) == (number == 0)
    assert (assignment.inner_folds[outer["partition"] != "train"] == NO_FOLD).all()

    times_held_out = 0
    for inner in inner_splits(assignment, samples.times, 3):
        rows = frame_of(samples, inner)
        train, held_out = (rows[rows["partition"] == name] for name in ("train", "validation"))
        times_held_out += rows["partition"] == "validation"
        assert (rows["partition"] == "test").equals(outer["partition"] == "test")
        assert set(train["patient"]).isdisjoint(held_out["patient"])
        assert train["y"].nunique() == held_out["y"].nunique() == 2
        if split.method == "time":
            assert train["t"].max() < held_out["t"].min()
        else:
            assert set(train["x"]).isdisjoint(held_out["x"])
            assert (held_out["y"] == "1").mean() == pytest.approx(
                (train["y"] == "1").mean(), abs=0.08
            )
    share = times_held_out[outer["partition"] == "train"].mean()
    assert times_held_out.max() == 1
    assert share == (pytest.approx(0.5, abs=0.05) if split.method == "time" else 1)
    audit = audit_split(samples, assignment, split, number)
    assert [finding for finding in audit.findings if finding.level == "error"] == []
    assert sum(fold["validation"].rows for fold in audit.inner_folds) == times_held_out.sum()


@pytest.mark.parametrize("method", METHODS)
def test_inner_folds_move_no_test_row(method):
    samples, split = study(0, **METHODS[method])
    nested = split.model_copy(update={"inner_folds": 4})
    for number in range(split.count):
        one, other = (make_split(samples, its, number).rows("test") for its in (split, nested))
        np.testing.assert_array_equal(one, other)


def test_each_repeat_tests_every_row_once_and_the_first_is_the_unrepeated_one():
    samples, split = study(0, folds=4, repeats=3)
    tested = np.array([make_split(samples, split, n).rows("test") for n in range(12)])
    assert (tested.reshape(3, 4, -1).sum(axis=1) == 1).all()
    assert len({rows.tobytes() for rows in tested}) == 12
    once = split.model_copy(update={"repeats": 1})
    for number in range(4):
        one, other = (make_split(samples, its, number).partitions for its in (split, once))
        np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize("method", METHODS)
def test_a_refit_without_inner_folds_has_validation_rows_and_no_test_rows(method):
    samples, split = study(0, **METHODS[method])
    rows = frame_of(samples, make_split(samples, split, "refit"))
    shares = rows["partition"].value_counts(normalize=True)
    assert "test" not in shares
    assert shares["validation"] == pytest.approx(0.15, abs=0.03)
    assert shares.get("unused", 0) < (0.05 if split.method == "time" else 1e-9)


def test_a_refit_leaves_out_the_rows_that_the_user_marks_as_unused():
    columns = visits(0)
    columns["part"] = np.where(np.arange(len(columns["x"])) % 7, columns["part"], "unused")
    split = Split(method="column", column="part", inner_folds=2)
    samples = samples_of(columns, split, features=["x"])
    rows = frame_of(samples, make_split(samples, split, "refit"))
    assert (rows["partition"] == np.where(rows["part"] == "unused", "unused", "train")).all()


def test_scaffolds_stay_together_in_inner_folds():
    rings = ["C1" + "C" * size + "1" for size in range(2, 32)]
    smiles = [tail + ring for ring in rings for tail in ("C", "N", "O")]
    split = Split(method="scaffold", folds=3, inner_folds=4)
    samples = samples_of({"m": smiles, "y": np.arange(90) % 2}, split, smiles="m")
    assignment = make_split(samples, split)
    folds = pd.Series(assignment.inner_folds).groupby(samples.table["(scaffold)"].to_pylist())
    assert folds.nunique().eq(1).all()
    assert set(assignment.inner_folds) == {NO_FOLD, 0, 1, 2, 3}


def test_the_file_has_a_blank_inner_fold_for_rows_that_none_holds_out(tmp_path):
    samples, split = study(0, inner_folds=3)
    assignment = make_split(samples, split)
    assignment.save(tmp_path / "a.parquet", {})
    table = pd.read_parquet(tmp_path / "a.parquet")
    assert table["inner_fold"].isna().equals(table["partition"] == "test")
    loaded = Assignment.load(tmp_path / "a.parquet", samples)
    np.testing.assert_array_equal(loaded.inner_folds, assignment.inner_folds)


def test_the_audit_finds_a_group_in_two_inner_folds():
    samples, split = study(0, inner_folds=3)
    assignment = make_split(samples, split)
    rows = frame_of(samples, assignment)
    row = rows.index[rows["patient"].duplicated() & (rows["partition"] == "train")][0]
    assignment.inner_folds[row] = (assignment.inner_folds[row] + 1) % 3
    found = findings_of(audit_split(samples, assignment, split), "group_overlap")
    assert [finding.level for finding in found] == ["error", "error"]
    assert found[0].message.startswith("Inner fold ")


@pytest.mark.parametrize("number", [0, "refit"])
def test_the_audit_finds_a_leak_without_a_validation_partition(number):
    columns, split = visits(0), Split(folds=3, inner_folds=3)
    columns["given away"] = columns["y"] + columns["x"] / 100
    samples = samples_of(columns, split, features=["x", "given away"])
    audit = audit_split(samples, make_split(samples, split, number), split, number)
    assert [finding.columns for finding in findings_of(audit, "target_leak")] == [["given away"]]


def test_many_small_inner_folds_hide_no_leak():
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    audit = audit_of({"a": a, "b": b, "y": a + b}, Split(inner_folds=20), task="regression")
    assert findings_of(audit, "linear_leak")


def test_only_a_refit_that_opens_no_sealed_rows_comes_before_final():
    early = {
        name for name, keys in METHODS.items() if Split(**keys, refit=True).refits_before_final
    }
    assert early == {"repeats", "folds", "leave_out"}
