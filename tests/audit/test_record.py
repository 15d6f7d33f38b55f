import json

import pytest

from heldout.audit.record import load_passing_audit
from heldout.config.split import Split
from heldout.errors import HeldoutError
from tests.support.samples import audit_of, plain

BY_COLUMN = Split(method="column", column="p")
SUPPLIED = ["train"] * 4 + ["val"] * 2 + ["test"] * 2


def test_the_file_describes_each_partition(tmp_path):
    days = [f"2020-01-0{day}" for day in range(1, 9)]
    columns = plain(8, x=[1, 3, None, None, 5, 6, 7, 8], c=[*"aaabaaaa"], d=days, p=SUPPLIED)
    audit_of(columns, BY_COLUMN).save(tmp_path / "audit.json", {})
    partitions = json.loads((tmp_path / "audit.json").read_text())["partitions"]
    assert list(partitions) == ["train", "validation", "test"]
    assert partitions["train"].pop("features") == {
        "c": {"levels": 2, "top": {"a": 3, "b": 1}},
        "d": {"min": "2020-01-01T00:00:00", "max": "2020-01-04T00:00:00"},
        "x": pytest.approx({"mean": 2, "sd": 1, "min": 1, "median": 2, "max": 3}),
    }
    assert partitions["train"] == {
        "rows": 4,
        "groups": 4,
        "classes": {"0": 2, "1": 2},
        "events": None,
        "outlasting": None,
        "population": None,
        "target": None,
        "targets": {},
        "missing": {"x": 2},
    }


def test_a_quantity_is_not_summarised_for_test_rows():
    partitions = audit_of(plain(8, y=range(8), p=SUPPLIED), BY_COLUMN, task="regression").partitions
    assert partitions["validation"].target["mean"] == pytest.approx(4.5)
    assert partitions["test"].target is None


def test_an_error_stops_the_study_and_a_warning_does_not(tmp_path):
    path = tmp_path / "audit.json"
    audit_of(plain(y=[None] + [0, 1] * 99 + [0])).save(path, {})
    assert [finding.check for finding in load_passing_audit(path).findings] == ["unlabelled_rows"]
    audit_of(plain(p=["train"] * 200), BY_COLUMN).save(path, {})
    with pytest.raises(HeldoutError, match=r"audit\.json\):\nThe test partition is empty"):
        load_passing_audit(path)
