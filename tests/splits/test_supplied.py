import numpy as np
import pyarrow as pa
import pytest

from heldout.config.split import Split
from heldout.errors import HeldoutError
from heldout.splits.methods import make_split
from heldout.splits.supplied import values_to_leave_out
from tests.support.samples import plain, samples_of, split_frame

BY_COLUMN = Split(method="column", column="p")
BY_SITE = Split(method="leave_out", column="site")


def test_the_usual_spellings_are_taken_in_any_case():
    names = ["train", "Training", "VAL", "valid", "Dev", "validation", " TEST ", "unused"]
    frame = split_frame(plain(8, p=names), BY_COLUMN)
    assert list(frame.partition) == ["train"] * 2 + ["validation"] * 4 + ["test", "unused"]


def test_an_unknown_partition_is_named():
    with pytest.raises(HeldoutError, match=r"'p' holds 'holdout'\. Use train"):
        split_frame(plain(4, p=["train", "train", "holdout", "test"]), BY_COLUMN)


def test_missing_validation_rows_are_a_share_of_the_training_groups():
    columns = plain(300, p=["train"] * 200 + ["test"] * 100, g=np.arange(300) // 2)
    frame = split_frame(columns, Split(method="column", column="p", group="g"))
    assert frame.partition[:200].value_counts().to_dict() == {"train": 170, "validation": 30}
    assert set(frame.partition[200:]) == {"test"}
    assert frame.groupby("g").partition.nunique().max() == 1


def test_no_unit_spans_two_partitions_through_copies():
    columns = plain(
        5, x=[1, 2, 2, 1, 3], g=[*"aabbc"], p=["train", "unused", "unused", "test", "val"]
    )
    frame = split_frame(columns, Split(method="column", column="p", group="g"))
    assert list(frame.unit) == [*"aabbc"]


def test_each_value_is_the_test_set_in_turn():
    samples = samples_of(plain(site=np.repeat(["b", "10", "a", "9"], 50)), BY_SITE)
    for number, site in enumerate(["a", "b", "9", "10"]):
        assignment = make_split(samples, BY_SITE, number)
        assert assignment.held_out == site
        assert list(assignment.rows("test")) == [
            s == site for s in samples.table["site"].to_pylist()
        ]


def test_rows_tied_to_the_site_left_out_are_unused():
    columns = plain(site=np.repeat([*"abcd"], 50), patient=np.arange(200))
    columns["patient"][60] = 0
    columns["x"][120] = columns["x"][1]
    frame = split_frame(columns, Split(method="leave_out", column="site", group="patient"))
    assert list(frame.index[frame.partition == "unused"]) == [60, 120]


@pytest.mark.parametrize("count", [1, 1001])
def test_too_few_or_too_many_values_to_leave_out_are_refused(count):
    with pytest.raises(HeldoutError, match="needs 2 to 1,000"):
        values_to_leave_out(pa.chunked_array([list(map(str, range(count)))]))
