import numpy as np
import pandas as pd
import pytest

from heldout.config.split import Split
from heldout.errors import HeldoutError
from heldout.splits.methods import make_split
from tests.support.samples import audit_of, findings_of, frame_of, plain, samples_of, split_frame


@pytest.fixture
def listing(tmp_path):
    def write(partitions):
        path = tmp_path / "earlier.csv"
        pd.DataFrame(partitions.items(), columns=["sample_id", "partition"]).to_csv(
            path, index=False
        )
        return str(path)

    return write


def test_added_rows_move_no_old_row_and_follow_the_shares(tmp_path):
    table = pd.DataFrame(plain(10_500, id=np.arange(10_500)))
    old = samples_of(table[:10_000], id="id")
    assignment = make_split(old, Split())
    assignment.save(tmp_path / "earlier.parquet", {})
    before = frame_of(old, assignment).set_index("id").partition

    grown = split_frame(table, Split(keep=str(tmp_path / "earlier.parquet")), id="id")
    after = grown.set_index("id").partition
    assert after[before.index].equals(before)
    added = after.drop(before.index).value_counts().to_dict()
    assert added == {"train": 350, "validation": 75, "test": 75}


def test_new_rows_follow_their_group_and_their_copies(listing):
    keep = listing({"1": "test", "2": "validation", "3": "train", "gone": "test"})
    columns = plain(7, x=[1, 2, 3, 4, 2, 6, 4], g=[*"abcadde"])
    frame = split_frame(columns, Split(group="g", keep=keep))
    assert list(frame.partition[3:]) == ["test", "validation", "validation", "test"]


def test_a_new_row_tied_to_two_partitions_is_unused(listing):
    keep = listing({"1": "test", "2": "validation", "3": "train"})
    frame = split_frame(plain(4, x=[1, 2, 3, 1], g=[*"abcc"]), Split(group="g", keep=keep))
    assert list(frame.partition) == ["test", "validation", "train", "unused"]


def test_ids_are_kept_as_text(listing):
    kept = {"007": "test", "7": "train", "NA": "validation"}
    frame = split_frame(plain(3, id=list(kept)), Split(keep=listing(kept)), id="id")
    assert dict(zip(frame.sample_id, frame.partition, strict=True)) == kept


def test_an_assignment_of_other_ids_is_refused(listing):
    with pytest.raises(HeldoutError, match=r"none of the IDs.*Set data\.id"):
        split_frame(plain(), Split(keep=listing({"p1": "train"})))


def test_a_file_with_no_partitions_is_refused(tmp_path):
    (tmp_path / "other.csv").write_text("sample_id,probability\n1,0.5\n")
    with pytest.raises(HeldoutError, match=r"split\.keep.*partition"):
        split_frame(plain(), Split(keep=str(tmp_path / "other.csv")))


def test_an_earlier_split_that_parts_a_group_fails_the_audit(listing):
    split = Split(group="g", keep=listing({"1": "train", "2": "test"}))
    (finding,) = findings_of(audit_of(plain(g=np.arange(200) // 2), split), "group_overlap")
    assert "remove split.keep" in finding.message


@pytest.mark.parametrize(("id_column", "levels"), [(None, ["error"]), ("id", [])])
def test_keeping_by_row_number_is_refused(listing, id_column, levels):
    split = Split(keep=listing({"1": "train"}))
    audit = audit_of(plain(id=np.arange(200)), split, id=id_column)
    assert [its.level for its in findings_of(audit, "keep_by_row_number")] == levels
