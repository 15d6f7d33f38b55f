import numpy as np
import pytest

from heldout.config.split import Split
from tests.support.samples import audit_of, findings_of, plain

BY_COLUMN = Split(method="column", column="p")
SUPPLIED = ["train"] * 120 + ["val"] * 40 + ["test"] * 40


def test_a_sound_split_has_no_finding():
    assert audit_of(plain(p=SUPPLIED), BY_COLUMN).findings == []


@pytest.mark.parametrize(
    ("only", "empty"), [("train", ["test"]), ("test", ["train", "validation"])]
)
def test_an_empty_partition_is_an_error(only, empty):
    findings = audit_of(plain(p=[only] * 200), BY_COLUMN).findings
    assert {(finding.check, finding.level) for finding in findings} == {
        ("empty_partition", "error")
    }
    assert [finding.message.split()[1] for finding in findings] == empty


def test_a_test_set_that_is_empty_for_want_of_labels_says_so():
    (finding,) = audit_of(plain(p=SUPPLIED, y=[0, 1] * 80 + [None] * 40), BY_COLUMN).findings
    assert "40 rows were left out for having no label" in finding.message


def test_a_partition_that_is_empty_because_groups_span_the_sites_says_so():
    columns = plain(site=[*"aabb"] * 50, g=np.arange(200) // 4)
    audit = audit_of(columns, Split(method="leave_out", column="site", group="g"))
    message = findings_of(audit, "empty_partition")[0].message
    assert "100 others are unused: they share a group" in message


@pytest.mark.parametrize(
    ("name", "rows"),
    [("train", slice(120)), ("validation", slice(120, 160)), ("test", slice(160, 200))],
)
def test_one_class_in_a_partition_is_an_error(name, rows):
    columns = plain(p=SUPPLIED)
    columns["y"][rows] = 1
    (finding,) = audit_of(columns, BY_COLUMN).findings
    assert (finding.check, finding.level) == ("one_class", "error")
    assert finding.message.startswith(f"The {name} partition has only one class, '1'.")


@pytest.mark.parametrize(("mixed", "level"), [(True, "warning"), (False, "error")])
def test_a_site_of_one_class_is_an_error_only_if_all_are(mixed, level):
    columns = plain(site=["a"] * 4 + ["b"] * 98 + ["c"] * 98)
    columns["y"][:4] = 0
    if not mixed:
        columns["y"][4:] = np.arange(196) // 98
    (finding,) = findings_of(
        audit_of(columns, Split(method="leave_out", column="site")), "one_class"
    )
    assert finding.level == level


def test_a_class_with_no_training_row_is_an_error():
    audit = audit_of(plain(p=SUPPLIED, y=[*"ab" * 99, *"ac"]), BY_COLUMN, task="multiclass")
    (finding,) = findings_of(audit, "untrained_class")
    assert finding.level == "error"
    assert "no row of 'c'" in finding.message


def test_a_class_with_only_training_rows_is_a_warning():
    audit = audit_of(plain(p=SUPPLIED, y=[*"ac", *"ab" * 99]), BY_COLUMN, task="multiclass")
    assert [f.check for f in audit.findings] == ["absent_class", "absent_class", "rare_class"]
    assert {f.level for f in audit.findings} == {"warning"}


def test_shares_that_a_large_group_breaks_are_a_warning():
    audit = audit_of(plain(g=[0] * 180 + list(range(1, 21))), Split(group="g"))
    (finding,) = findings_of(audit, "uneven_shares")
    assert "for 70%/15%/15% asked" in finding.message


def test_shares_that_tiny_classes_break_are_blamed_on_them():
    audit = audit_of(plain(90, y=np.arange(90) // 3), task="multiclass")
    assert "a row of each class" in findings_of(audit, "uneven_shares")[0].message


def test_rounding_is_no_uneven_share():
    assert findings_of(audit_of(plain(10)), "uneven_shares") == []


def test_unused_rows_are_counted_but_not_those_that_wait_for_a_later_fold():
    columns = plain(t=np.arange(200), g=[*range(199), 0])
    (finding,) = audit_of(columns, Split(method="time", column="t", group="g")).findings
    assert (finding.check, finding.ids) == ("unused_rows", ["200"])
    assert audit_of(columns, Split(method="time", column="t", group="g", folds=2)).findings == []


def test_three_positives_in_500_rows_get_a_warning():
    (finding,) = audit_of(plain(500, y=[1] * 3 + [0] * 497)).findings
    assert (finding.check, finding.level) == ("rare_class", "warning")
    assert "'1' has fewer than 5 rows" in finding.message
    assert "(train 1, validation 1, test 1)" in finding.message


def test_a_rare_class_of_one_among_several_targets_is_named():
    audit = audit_of(plain(p=SUPPLIED, z=np.arange(200) % 20 == 0), BY_COLUMN, target=["y", "z"])
    assert [f.columns for f in findings_of(audit, "rare_class")] == [["z"]]


def test_five_rows_in_each_partition_are_not_rare():
    assert audit_of(plain(p=SUPPLIED, y=np.arange(200) % 8 == 0), BY_COLUMN).findings == []


@pytest.mark.parametrize("others", ["a", "ab"])
@pytest.mark.parametrize("keys", [{}, {"folds": 3}])
def test_a_class_of_one_row_gets_no_advice_about_shares_or_folds(others, keys):
    columns = plain(y=[*np.resize(list(others), 199), "c"])
    audit = audit_of(columns, Split(**keys), task="multiclass")
    advice = [f.message for f in audit.findings if f.check != "absent_class"]
    assert advice
    for message in advice:
        assert "'c' has only 1 row" in message
        assert "folds" not in message
