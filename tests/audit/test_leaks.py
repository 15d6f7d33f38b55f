import numpy as np
import pytest

from heldout.config.split import Split
from tests.support.samples import audit_of, findings_of, plain

ROWS = 400
LABELS = np.arange(ROWS) % 2
A, B, C, NOISE = np.random.default_rng(1).normal(size=(4, ROWS))


def named(audit, check="target_leak"):
    return [name for finding in findings_of(audit, check) for name in finding.columns]


@pytest.mark.parametrize(
    "feature",
    [
        pytest.param(LABELS, id="copy"),
        pytest.param(LABELS + NOISE / 10, id="threshold"),
        pytest.param(np.where(LABELS, "discharged", "ward"), id="category"),
        pytest.param(np.where(LABELS, NOISE, np.nan), id="blank for one class"),
        pytest.param(np.where(LABELS, "2021-03-04", "2020-01-02"), id="date"),
        pytest.param(np.where(np.arange(ROWS) < 4, 1 - LABELS, LABELS), id="1% wrong"),
    ],
)
def test_a_feature_that_gives_the_class_away_is_named(feature):
    assert named(audit_of(plain(ROWS, f=feature))) == ["f"]


@pytest.mark.parametrize(
    "feature",
    [
        pytest.param(2 * LABELS + NOISE, id="strong"),
        pytest.param([f"name {row}" for row in range(ROWS)], id="names in the file's order"),
        pytest.param(np.zeros(ROWS), id="constant"),
        pytest.param(np.full(ROWS, np.nan), id="blank"),
    ],
)
def test_an_honest_feature_is_not_named(feature):
    assert named(audit_of(plain(ROWS, f=feature))) == []


def test_a_rare_class_in_a_sorted_file_is_no_leak():
    assert named(audit_of(plain(ROWS, y=[1] * 8 + [0] * 392, f=np.zeros(ROWS)))) == []


@pytest.mark.parametrize("target", [A, A**2, np.exp(5 * A)], ids=["line", "curve", "heavy tail"])
def test_a_feature_that_gives_a_quantity_away_is_named(target):
    assert named(audit_of(plain(ROWS, f=A, y=target), task="regression")) == ["f"]


def test_a_patients_constant_is_no_leak_when_patients_stay_whole():
    patient = np.arange(ROWS) // 10
    outcome = patient % 2
    columns = plain(ROWS, g=patient, y=outcome, height=A[patient], discharge=outcome)
    assert named(audit_of(columns, Split(group="g"))) == ["discharge"]


def test_repeated_rows_make_no_feature_a_leak():
    rows = np.arange(ROWS) // 5
    assert named(audit_of({"a": A[rows], "b": B[rows], "y": rows % 2})) == []


def test_a_linear_mix_is_named_without_its_bystanders():
    audit = audit_of(plain(ROWS, a=A, b=B * 1000, c=C, y=A - B), task="regression")
    assert (named(audit, "linear_leak"), named(audit)) == (["a", "b"], [])


def test_a_good_linear_fit_with_real_noise_is_no_leak():
    assert audit_of(plain(ROWS, a=A, b=B, y=A - B + NOISE / 3), task="regression").findings == []


def test_more_features_than_rows_are_no_linear_leak():
    noise = np.random.default_rng(0).normal(size=(80, 50))
    columns = {f"f{n}": values for n, values in enumerate(noise)} | {"y": A[:50]}
    assert named(audit_of(columns, task="regression"), "linear_leak") == []


def test_one_training_row_is_audited_without_a_fit():
    columns = plain(ROWS, a=A, y=B, p=["train"] + ["val"] * 299 + ["test"] * 100)
    audit = audit_of(columns, Split(method="column", column="p"), task="regression")
    assert named(audit, "linear_leak") == []


def test_huge_values_overflow_nothing():
    columns = plain(ROWS, a=A * 1e200, b=1.5e308 + B * 1e306, y=(A + C) * 1e200, c=C)
    assert named(audit_of(columns, task="regression"), "linear_leak") == ["a", "c"]
