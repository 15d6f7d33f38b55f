import numpy as np
import pytest

from heldout.config.split import Split
from heldout.errors import HeldoutError
from tests.support.samples import audit_of, findings_of, plain, split_frame


def yes_no_features():
    random = np.random.default_rng(0)
    return {name: random.integers(2, size=2000) for name in "abcy"}


def test_links_through_groups_and_copies_are_transitive():
    columns = plain(100, g=["g1", "g2", "g2", *range(97)])
    columns["x"][[1, 3]] = columns["x"][0]
    columns["y"][:4] = [0, 0, 0, 1]
    for seed in range(10):
        frame = split_frame(columns, Split(group="g", seed=seed))
        assert frame.partition[:4].nunique() == 1
        assert list(frame.index[frame.unit == "g1"]) == [0, 1, 2, 3]
    (conflict,) = findings_of(audit_of(columns, Split(group="g")), "conflicting_labels")
    assert conflict.ids == ["1", "2", "4"]


def test_copies_need_every_feature_equal_and_blank_equals_blank():
    columns = plain(6, x=[1, 1, 1, 1, 0.0, -0.0], c=["a", "b", None, None, "a", "a"])
    assert list(split_frame(columns).unit) == ["1", "2", "3", "3", "5", "5"]


def test_identical_rows_that_are_coincidences_are_refused_with_the_way_out():
    with pytest.raises(HeldoutError, match=r"2,000 rows into 8 sets.*`duplicates: independent`"):
        split_frame(yes_no_features())


def test_independent_duplicates_are_split_by_the_shares():
    frame = split_frame(yes_no_features(), Split(duplicates="independent"))
    assert (frame.partition == "test").sum() == 300
    assert frame.unit.is_unique


@pytest.mark.parametrize(("tied", "share"), [(850, 0.15), (965, 0.04)])
def test_ties_that_break_the_shares_are_refused(tied, share):
    columns = plain(1000)
    columns["x"][:tied] = 0
    with pytest.raises(HeldoutError, match=r"can't meet the asked shares.*duplicates: independent"):
        split_frame(columns, Split(validation=share, test=share))


def test_rows_with_no_feature_tie_no_groups_together():
    columns = plain(2000, g=np.arange(2000) // 10, c=["a"] * 2000)
    for row in np.random.default_rng(0).choice(2000, 100, replace=False):
        columns["x"][row], columns["c"][row] = np.nan, None
    assert split_frame(columns, Split(group="g")).unit.nunique() == 200
