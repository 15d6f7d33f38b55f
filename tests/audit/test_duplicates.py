import numpy as np
import pytest

from heldout.config.split import Split
from tests.support.samples import audit_of, findings_of, plain

BY_COLUMN = Split(method="column", column="p")


def with_copy(source, copy):
    """Rows 0 to 119 are for training, to 159 for validation, and even rows have label 0."""
    columns = plain(p=["train"] * 120 + ["val"] * 40 + ["test"] * 40)
    columns["x"][copy] = columns["x"][source]
    return columns


@pytest.mark.parametrize(("source", "copy"), [(0, 120), (0, 160), (120, 160)])
def test_a_copy_across_supplied_partitions_is_a_warning(source, copy):
    (finding,) = audit_of(with_copy(source, copy), BY_COLUMN).findings
    assert (finding.check, finding.level) == ("duplicates_across_partitions", "warning")
    assert finding.ids == [str(copy + 1)]


def test_a_copy_across_time_is_a_warning():
    columns = with_copy(0, 198) | {"p": np.arange(200)}
    (finding,) = audit_of(columns, Split(method="time", column="p")).findings
    assert finding.check == "duplicates_across_partitions"


def test_a_copy_within_a_partition_is_no_finding():
    assert audit_of(with_copy(0, 2), BY_COLUMN).findings == []


def test_blank_rows_are_no_copies():
    columns = with_copy(0, 0)
    columns["x"][[0, 1, 160]] = np.nan
    assert audit_of(columns, BY_COLUMN).findings == []


def test_coincidences_are_not_reported():
    split = Split(method="column", column="p", duplicates="independent")
    assert audit_of(with_copy(0, 121), split).findings == []


def test_a_copy_with_another_label_is_a_warning():
    (finding,) = audit_of(with_copy(0, 1), BY_COLUMN).findings
    assert (finding.check, finding.ids) == ("conflicting_labels", ["1", "2"])
    assert "duplicates: independent" in finding.message


@pytest.mark.parametrize("source", [0, 160])
def test_test_labels_never_conflict(source):
    assert not findings_of(audit_of(with_copy(source, 161), BY_COLUMN), "conflicting_labels")


@pytest.mark.parametrize(("tied", "warnings"), [(300, 1), (50, 0)])
def test_a_tie_that_holds_much_of_the_table_is_a_warning(tied, warnings):
    columns = plain(1000)
    columns["x"][:tied] = 0
    assert len(findings_of(audit_of(columns), "large_ties")) == warnings


def test_features_with_few_values_are_a_warning_where_the_shares_can_be_met():
    (finding,) = findings_of(audit_of(plain(1000, x=np.arange(1000) // 10)), "large_ties")
    assert "1,000 rows into 100 sets" in finding.message


def test_a_large_group_is_no_tie():
    audit = audit_of(plain(g=np.arange(200) // 40), Split(group="g"))
    assert not findings_of(audit, "large_ties")
