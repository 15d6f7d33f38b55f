import pytest

from heldout.audit.splits import audit_split
from heldout.config.split import Split
from heldout.splits.methods import make_split
from tests.support.samples import findings_of, frame_of, samples_at

LEAKS = {"target_leak", "linear_leak", "possible_group", "identifier", "large_ties"}
PARKINSONS = "parkinsons_telemonitoring.csv.gz"


def audited(path, split=None, **data):
    split = split or Split()
    samples = samples_at(str(path), split, **data)
    return audit_split(samples, make_split(samples, split), split)


def test_no_parkinsons_patient_is_in_two_partitions(real_data):
    split = Split(group="subject#")
    samples = samples_at(
        str(real_data / PARKINSONS), split, target="total_UPDRS", task="regression"
    )
    partitions = frame_of(samples, make_split(samples, split)).groupby("subject#").partition
    assert list(partitions.nunique()) == [1] * 42


@pytest.mark.parametrize("exclude", [[], ["subject#", "motor_UPDRS"]])
def test_parkinsons_patients_are_named_without_a_group(real_data, exclude):
    audit = audited(
        real_data / PARKINSONS, target="total_UPDRS", task="regression", exclude=exclude
    )
    assert [f.columns for f in findings_of(audit, "possible_group")] == [["subject#"]]


@pytest.mark.parametrize("split", [Split(), Split(method="time", column="dteday")])
def test_the_two_parts_of_the_bike_count_are_named(real_data, split):
    audit = audited(real_data / "bike_hourly.csv.gz", split, target="cnt", task="regression")
    assert [f.columns for f in findings_of(audit, "linear_leak")] == [["casual", "registered"]]


def test_the_potency_behind_the_bace_class_is_named(real_data):
    audit = audited(real_data / "bace.csv.gz", target="Class")
    assert [f.columns for f in findings_of(audit, "target_leak")] == [["canvasUID"], ["pIC50"]]


def test_adult_has_no_leak_warning_but_for_its_26_repeated_test_rows(real_data):
    split = Split(method="column", column="partition")
    audit = audited(real_data / "adult.csv.gz", split, target="income", positive=">50K")
    assert not LEAKS & {finding.check for finding in audit.findings}
    assert findings_of(audit, "duplicates_across_partitions")[0].count == 26


@pytest.mark.parametrize(
    ("name", "target"),
    [("california_raw", "median_house_value"), ("california_8_features", "MedHouseVal")],
)
def test_california_has_no_finding(real_data, name, target):
    assert audited(real_data / f"{name}.csv.gz", target=target, task="regression").findings == []


@pytest.mark.parametrize(
    ("name", "target", "expected"),
    [
        ("adult.csv.gz", "age", [("missing_code", ["capital_gain"])]),
        ("bace.csv.gz", "pIC50", []),
        ("bike_hourly.csv.gz", "cnt", []),
        ("rotterdam.csv", "years", []),
        (PARKINSONS, "total_UPDRS", []),
    ],
)
def test_reading_doubts_nothing_but_adults_capital_gain(real_data, name, target, expected):
    samples = samples_at(str(real_data / name), target=target, task="regression", match_case=True)
    assert [(finding.check, finding.columns) for finding in samples.schema.findings] == expected
