"""Those marked `cuda` need a GPU, and no Snakemake."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.metrics import log_loss

from heldout.training import devices
from heldout.training.batches import Streamed, Tensors
from heldout.training.devices import claim_least_busy, explaining_memory, set_up_device
from tests.support.members import Bench

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
MLP = {"kind": "mlp", "hidden": [16]}


def test_jobs_spread_over_the_gpus_and_take_a_place_that_falls_free(tmp_path):
    claims = [claim_least_busy(["a", "b", "c"], tmp_path) for _ in range(5)]
    assert [index for index, _ in claims] == [0, 1, 2, 0, 1]
    claims[1][1].release()
    assert claim_least_busy(["b", "c"], tmp_path)[0] == 0


def test_with_auto_a_third_job_waits_for_a_place_on_the_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda n: SimpleNamespace(uuid="a"))
    monkeypatch.setattr(torch.cuda, "set_device", lambda n: None)
    monkeypatch.setattr(devices, "_own_gpu", cache(devices._own_gpu.__wrapped__))
    others = [claim_least_busy(["a"], tmp_path)[1] for _ in range(2)]
    assert set_up_device("cuda", 1) == torch.device("cuda", 0)
    with ThreadPoolExecutor() as pool:
        third = pool.submit(set_up_device, "auto", 1)
        try:
            with pytest.raises(TimeoutError):
                third.result(timeout=0.3)
        finally:
            others[1].release()
        assert third.result() == torch.device("cuda", 0)


@pytest.mark.parametrize("device", DEVICES)
def test_out_of_memory_names_the_batch_size(device):
    with pytest.raises(ValueError, match="batch_size 512"), explaining_memory(512):
        torch.empty(2**55, device=device)


@pytest.mark.parametrize("device", DEVICES)
def test_bf16_changes_training_and_not_evaluation(tmp_path, monkeypatch, device):
    monkeypatch.chdir(tmp_path)
    bench = Bench()
    full, half = (
        bench.fit(MLP, device=device, precision=p).run.best_score for p in ("fp32", "bf16")
    )
    assert 0 < abs(full - half) < 0.05
    assert log_loss(bench.validation.outcome.values, bench.predict()) == pytest.approx(half, 1e-5)


@pytest.mark.cuda
def test_auto_takes_a_visible_gpu():
    assert set_up_device("auto", 1).index in range(torch.cuda.device_count())


@pytest.mark.cuda
def test_streamed_batches_equal_those_held_on_the_device():
    inputs, targets = torch.randn(100, 3), torch.randn(100, 1)
    held = Tensors(inputs.cuda(), [targets.cuda()])
    streamed = Streamed(Tensors(inputs, [targets]), torch.device("cuda"))
    first, second = (
        list(r.shuffled(16, torch.Generator().manual_seed(0))) for r in (held, streamed)
    )
    torch.testing.assert_close(first, second, rtol=0, atol=0)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "model", [MLP, {"kind": "tabm", "heads": 2, "width": 8}], ids=["mlp", "tabm"]
)
def test_a_built_in_network_resumes_with_its_plateau_schedule(tmp_path, monkeypatch, model, device):
    monkeypatch.chdir(tmp_path)
    bench, keys = Bench(), {"device": device, "schedule": "plateau", "lr": 0.2}
    unbroken = bench.fit(model, max_epochs=16, **keys)
    bench.resuming = {"progress": Path("resume.pt"), "fingerprint": "job", "checkpoint_seconds": 0}
    bench.fit(model, max_epochs=7, **keys)
    resumed = bench.fit(model, max_epochs=16, **keys)
    assert resumed.run.resumed_from_epoch == 7
    losses = [[epoch.train_loss for epoch in run.history] for run in (resumed, unbroken)]
    np.testing.assert_allclose(*losses, rtol=0 if device == "cpu" else 1e-4)
