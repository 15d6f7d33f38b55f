import numpy as np

from heldout.data.prepared import load_prepared, save_prepared
from heldout.data.preprocessing import Preprocessing


def test_inputs_stay_beside_their_labels_across_batches(read, tmp_path):
    rows = "".join(f"{n},{'abc'[n % 3]},{n}\n" for n in range(40_000))
    samples = read("x,word,y\n" + rows, task="regression")
    preprocessing = Preprocessing.fit(samples)
    save_prepared(tmp_path / "train.arrow", samples, preprocessing)

    prepared = load_prepared(tmp_path / "train.arrow")
    assert np.array_equal(prepared.inputs.unpack(), preprocessing.transform(samples.table))
    assert np.array_equal(prepared.labels, np.arange(40_000))
    assert (prepared.task, prepared.target_scaling) == (samples.schema.task, preprocessing.target)
