import pytest

from heldout.audit.splits import audit_split
from heldout.config.split import Split
from heldout.config.stages import Opening
from heldout.core.samples import OnDisk, open_samples
from heldout.splits.methods import make_split
from heldout.study.ledger import UsersFiles
from heldout.study.looks import describe_look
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
