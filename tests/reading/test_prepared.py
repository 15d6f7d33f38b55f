import numpy as np
import pytest

from heldout.core.samples import load_samples
from heldout.features.preprocessing import Preprocessing
from heldout.models.prepared import Packed, load_prepared, save_prepared
from tests.support.studies import patients


def test_inputs_stay_beside_their_labels_across_batches(read, tmp_path):
    rows = "".join(f"{n},{'abc'[n % 3]},{n}\n" for n in range(40_000))
    samples = read("x,word,y\n" + rows, task="regression")
    preprocessing = Preprocessing.fit(samples)
    save_prepared(tmp_path / "train.arrow", samples, preprocessing)

    prepared = load_prepared(tmp_path / "train.arrow")
    assert np.array_equal(prepared.inputs.unpack(), preprocessing.transform(samples.table))
    assert np.array_equal(prepared.outcome.values, np.arange(40_000))
    assert (prepared.task, prepared.preprocessing) == (samples.schema.task, preprocessing)


@pytest.mark.parametrize("bits", [0, 1, 8, 9, 20])
def test_packing_loses_nothing(bits):
    random = np.random.default_rng(bits)
    is_bit, inputs = random.permutation(20) < bits, random.normal(size=(50, 20)).astype(np.float32)
    inputs[:, is_bit] = inputs[:, is_bit] > 0
    packed, rows = Packed.of(inputs, is_bit), random.permutation(50)[:7]
    np.testing.assert_array_equal(packed.unpack(rows), inputs[rows], strict=True)
    for position in np.flatnonzero(~is_bit):
        assert np.array_equal(packed.number(position), inputs[:, position])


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
