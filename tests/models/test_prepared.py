import numpy as np
import pytest

from heldout.config.split import Split
from heldout.features.packed import Packed
from heldout.features.preprocessing import Preprocessing
from heldout.models.training_rows import TrainingRows, save_training_rows
from heldout.splits.methods import make_split
from tests.support.samples import samples_of
from tests.support.studies import patients

DATA = {"target": "cost", "task": "regression", "id": "id", "features": ["a", "b", "colour"]}


def stored_rows(table, folder):
    split = Split(method="column", column="part")
    samples = samples_of(table, split, **DATA)
    files = [folder / f"{name}.parquet" for name in ("rows", "samples", "assignment")]
    samples.save(files[1], {})
    make_split(samples, split).save(files[2], {})
    save_training_rows(*files, None)
    return files[0]


@pytest.mark.parametrize("part_rows", [2, 7, 75, 1000])
def test_inputs_stay_beside_their_labels_in_parts_of_any_length(tmp_path, monkeypatch, part_rows):
    monkeypatch.setattr("heldout.models.training_rows._PART_ROWS", part_rows)
    table = patients(100)
    rows = TrainingRows(stored_rows(table, tmp_path))
    for mask, name in zip(rows.fold(0), ["train", "validation"], strict=True):
        expected = samples_of(table[table["part"] == name], **DATA)
        preprocessing = Preprocessing.fit(expected)
        prepared = rows.prepared(mask, preprocessing)
        assert np.array_equal(prepared.inputs.unpack(), preprocessing.transform(expected.table))
        assert np.array_equal(prepared.outcome.values, expected.table["cost"])
        assert prepared.rows.equals(preprocessing.raw(expected.table))


def test_test_rows_leave_no_trace_in_what_training_reads(tmp_path, monkeypatch):
    monkeypatch.setattr("heldout.models.training_rows._PART_ROWS", 7)
    table = patients(100)
    fewer = table.drop(table.index[table["part"] == "test"][::2])
    one, other = stored_rows(table, tmp_path / "all"), stored_rows(fewer, tmp_path / "fewer")
    assert one.read_bytes() == other.read_bytes()


@pytest.mark.parametrize("bits", [0, 1, 8, 9, 20])
def test_packing_loses_nothing(bits):
    random = np.random.default_rng(bits)
    is_bit, inputs = random.permutation(20) < bits, random.normal(size=(50, 20)).astype(np.float32)
    inputs[:, is_bit] = inputs[:, is_bit] > 0
    packed, rows = Packed.of(inputs, is_bit), random.permutation(50)[:7]
    np.testing.assert_array_equal(packed.unpack(rows), inputs[rows], strict=True)
    for position in np.flatnonzero(~is_bit):
        assert np.array_equal(packed.number(position), inputs[:, position])
