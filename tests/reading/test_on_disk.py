import numpy as np
import pytest

from heldout.audit.splits import audit_split
from heldout.config.split import Split
from heldout.config.stages import Opening
from heldout.core.samples import OnDisk, load_samples, open_samples
from heldout.splits.methods import make_split
from heldout.study.ledger import UsersFiles
from heldout.study.opening import describe_look
from heldout.study.scored_rows import Rows
from tests.support.studies import patients


@pytest.mark.parametrize(
    ("keys", "split"),
    [
        ({"target": "grade", "task": "multiclass"}, {}),
        ({"target": ["cost", "b"], "task": "regression"}, {"folds": 3}),
    ],
)
def test_columns_left_on_disk_give_the_same_split_audit_and_look(
    read, tmp_path, monkeypatch, keys, split
):
    table = patients(600).assign(**{"a.b": lambda rows: rows.index // 5})
    table.to_csv("table.csv", index=False)
    read(path="table.csv", id="id", **keys).save(path := tmp_path / "samples.parquet", {})

    def results():
        samples = open_samples(path)
        assignment = make_split(samples, Split(**split))
        assignment.save(tmp_path / "split.parquet", {})
        files = {"samples": [path], "assignments": [tmp_path / "split.parquet"], "selections": []}
        look = describe_look(Opening(deciding={}, shown={}), files.get, UsersFiles({}, {}), None)
        audit = audit_split(samples, assignment, Split(**split))
        hashed = Rows.of(samples, assignment.rows("test")).cells
        cells = {name: its.tolist() for name, its in hashed.items()}
        return assignment.partitions.tolist(), look.look, cells, audit

    assert not isinstance(open_samples(path).table, OnDisk)
    in_memory = results()
    monkeypatch.setattr("heldout.core.samples._LONG_ROWS", 0)
    assert isinstance(open_samples(path).table, OnDisk)
    assert results() == in_memory


@pytest.mark.parametrize("path", ["table.csv", "table.parquet"])
def test_a_table_read_in_many_parts_from_disk_is_the_same(read, monkeypatch, tmp_path, path):
    table = patients(70_000)
    table.to_parquet(path) if path.endswith("parquet") else table.to_csv(path, index=False)
    keys = {"path": path, "id": "id", "target": "cost", "task": "regression"}
    whole = read(**keys)
    monkeypatch.setattr("heldout.reading.formats.spill._IN_MEMORY_BYTES", 1)
    monkeypatch.setattr("heldout.reading.formats.delimited._BLOCK_BYTES", 2**16)
    monkeypatch.setattr("heldout.storage.parquet._GROUP_ROWS", 999)
    read(**keys).save(stored := tmp_path / "samples.parquet", {})

    rows = np.random.default_rng(0).random(len(table)) < 0.3
    found = load_samples(stored, rows=rows).table
    assert found.equals(whole.table.filter(rows))
    assert np.array_equal(found["a"], table.sort_values("id")["a"][rows])
