import pyarrow.parquet as pq
import pytest

from heldout.config.split import Split
from heldout.errors import HeldoutError
from heldout.splits.assignment import Assignment, load_partition
from heldout.splits.methods import make_split
from tests.support.samples import plain, samples_of

SPLIT = Split(method="leave_out", column="site")


@pytest.fixture
def saved(tmp_path):
    samples = samples_of(plain(site=[*"aabb"] * 50), SPLIT)
    assignment = make_split(samples, SPLIT, 1)
    assignment.save(tmp_path / "assignment.parquet", {})
    return samples, assignment, tmp_path / "assignment.parquet"


def test_an_assignment_is_loaded_by_id_whatever_the_order_of_its_file(saved):
    samples, assignment, path = saved
    table = pq.read_table(path)
    assert table.column_names == ["sample_id", "partition", "group"]
    pq.write_table(table.sort_by("partition"), path)
    loaded = Assignment.load(path, samples)
    assert list(loaded.partitions) == list(assignment.partitions)
    assert loaded.groups.equals(assignment.groups)
    assert loaded.held_out == "b"


def test_an_assignment_of_other_samples_is_refused(saved):
    with pytest.raises(HeldoutError, match="1 ID is missing"):
        Assignment.load(saved[2], samples_of(plain(201)))


def test_a_partition_is_loaded_alone(saved, tmp_path):
    samples, _, path = saved
    samples.save(tmp_path / "samples.parquet", {})
    test = load_partition(tmp_path / "samples.parquet", path, "test")
    assert test.table["site"].to_pylist() == ["b"] * 100
