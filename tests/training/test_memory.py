from pathlib import Path

import numpy as np
import pytest
import torch

from heldout.errors import HeldoutError
from heldout.training.devices import explaining_memory
from tests.support.members import Bench

MLP = {"kind": "mlp", "hidden": [16]}
OWN = """
import torch
class Net(torch.nn.Linear):
    def forward(self, x):
        if x.dtype == torch.float64:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return super().forward(x)
def build(spec):
    return Net(spec.n_features, spec.n_outputs)
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


def leave_room_for(rows, monkeypatch):
    forward = torch.nn.Linear.forward

    def cramped(layer, inputs):
        if len(inputs) > rows:
            torch.empty(2**55)
        return forward(layer, inputs)

    monkeypatch.setattr(torch.nn.Linear, "forward", cramped)


def test_a_network_that_has_room_to_train_has_room_to_be_evaluated(monkeypatch):
    bench = Bench()
    roomy, predicted = bench.fit(MLP, monitor="log_loss"), bench.predict()
    leave_room_for(40, monkeypatch)
    assert bench.fit(MLP, monitor="log_loss").run.best_score == pytest.approx(roomy.run.best_score)
    np.testing.assert_allclose(bench.predict(), predicted, rtol=1e-12)


def test_without_room_for_one_row_the_error_says_so(monkeypatch):
    bench = Bench()
    bench.fit(MLP, max_epochs=1)
    leave_room_for(0, monkeypatch)
    with pytest.raises(HeldoutError, match="ran out of memory"):
        bench.predict()


def test_a_full_device_is_not_taken_for_a_network_that_needs_float32():
    Path("mine.py").write_text(OWN)
    bench = Bench()
    bench.fit({"kind": "torch", "build": "mine.py:build"}, max_epochs=1)
    with pytest.raises(HeldoutError, match="ran out of memory"):
        bench.predict()


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        MemoryError(),
    ],
)
def test_other_allocators_are_explained_too(error):
    with pytest.raises(HeldoutError, match="batch_size 8"), explaining_memory(8):
        raise error
