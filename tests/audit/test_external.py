import numpy as np
import pytest

from heldout.audit.external import audit_external
from heldout.config.split import Split
from heldout.splits.methods import all_for_testing
from tests.support.samples import external_of, plain, samples_of

STUDY = plain(40, id=[f"s{n}" for n in range(40)], g=np.arange(40) // 2, c=[*"aabb"] * 10)
NEW = {"x": [10, 11, 12, 13], "y": [0, 1, 0, 1], "id": [*"wxyz"], "g": [*"ppqq"], "c": [*"aabb"]}


def audited(duplicates="together", **changes):
    split = Split(group="g", duplicates=duplicates)
    study = samples_of(STUDY, split, id="id")
    external = external_of(NEW | changes, study)
    return audit_external(external, all_for_testing(external, split), study, split)


def test_a_new_set_is_described_and_has_no_finding():
    audit = audited()
    described = audit.partitions["external"]
    assert (described.rows, described.groups, described.classes) == (4, 2, {"0": 2, "1": 2})
    assert audit.findings == []


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"id": ["s3", *"xyz"]}, ("id_overlap", "error", 1)),
        ({"g": [3, 3, "q", "q"]}, ("group_overlap", "error", 1)),
        ({"x": [STUDY["x"][0], 11, 12, 13]}, ("duplicates_across_partitions", "warning", 1)),
        ({"x": STUDY["x"][:4]}, ("duplicates_across_partitions", "error", 4)),
        ({"c": [*"aabz"]}, ("unseen_categories", "warning", 1)),
    ],
)
def test_what_a_set_shares_with_the_study_or_adds_to_it_is_found(changes, expected):
    assert [(f.check, f.level, f.count) for f in audited(**changes).findings] == [expected]


def test_coincidences_are_no_copies():
    assert audited("independent", x=STUDY["x"][:4]).findings == []


def test_blank_columns_are_counted_as_missing():
    audit = audited(x=[None] * 4, c=[None] * 4)
    assert (audit.partitions["external"].missing, audit.findings) == ({"c": 4, "x": 4}, [])


def test_row_numbers_are_no_shared_ids():
    study = samples_of(plain())
    external = external_of(plain(4, x=NEW["x"]), study)
    assert (
        audit_external(external, all_for_testing(external, Split()), study, Split()).findings == []
    )
