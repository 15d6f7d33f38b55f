import pytest

from heldout.audit.splits import audit_split
from heldout.config.split import Split
from heldout.data.on_disk import OnDisk
from heldout.data.samples import load_samples, open_samples
from heldout.looks import describe_look
from heldout.splits.methods import make_split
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

    def results(samples):
        assignment = make_split(samples, Split(**split))
        look = describe_look({"deciding": {}, "shown": {}}, samples, [assignment], [], {})
        audit = audit_split(samples, assignment, Split(**split))
        return assignment.partitions.tolist(), look.look, look.ids, audit

    monkeypatch.setattr("heldout.data.samples._LONG_ROWS", 0)
    opened = open_samples(path)
    assert isinstance(opened.table, OnDisk)
    assert results(opened) == results(load_samples(path))
