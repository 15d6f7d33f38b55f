"""`on_epoch_end` sees training, and can't change it."""

import json
from pathlib import Path

import pytest
import torch

from heldout.errors import HeldoutError
from tests.support.members import Bench
from tests.test_docs import blocks

NETWORK = """
import json, os, random
import numpy as np
import torch
from torch import nn

class Noise(nn.Module):
    def forward(self, inputs):
        return inputs + self.training * (random.random() + np.random.rand() - 1)

def build(spec):
    global REAL
    REAL = nn.Sequential(
        Noise(), nn.Linear(spec.n_features, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 1)
    )
    return REAL

def build_optimizer(model, train):
    global OPTIMIZER
    OPTIMIZER = torch.optim.AdamW(model.parameters(), train.lr)
    return OPTIMIZER

"""
RECORDING = """
    if os.path.exists("stop") and end.epoch == 3:
        os.remove("stop")
        raise KeyboardInterrupt
    layer = end.model[1]
    seen = [end.epoch, end.validation_loss, len(end.history), end.best_epoch, end.model.training]
    with open("seen.jsonl", "a") as file:
        print(json.dumps([*seen, layer.weight.tolist(), bool(layer.weight.grad.any())]), file=file)
"""


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return Bench()


def fit(bench, file, body=None):
    Path(file).write_text(
        NETWORK + (f"\ndef on_epoch_end(end):\n    {body.strip()}" if body else "")
    )
    return bench.fit({"kind": "torch", "build": f"{file}:build"}, max_epochs=4)


def test_drawing_numbers_and_wrecking_the_copy_change_nothing(bench):
    body = """
    random.random(), np.random.seed(1), torch.rand(3)
    end.model.train()(torch.randn(9, end.spec.n_features))
    for weight in end.model.parameters():
        weight.data.zero_()
    """
    plain, hooked = fit(bench, "plain.py"), fit(bench, "hooked.py", body)
    assert hooked.history == plain.history
    torch.testing.assert_close(hooked.checkpoint.state, plain.checkpoint.state, rtol=0, atol=0)


@pytest.mark.parametrize(
    "body",
    [
        "REAL[1].weight.data.zero_()",
        "REAL[1].requires_grad_(False)",
        "REAL[3].p = 0.1",
        "OPTIMIZER.param_groups[0]['lr'] /= 2",
    ],
)
def test_a_change_to_the_real_network_is_refused(bench, body):
    with pytest.raises(HeldoutError, match="on_epoch_end changed the network that is training"):
        fit(bench, "meddling.py", body)


def test_it_sees_every_epoch_across_a_resume(bench):
    bench.resuming = {"progress": Path("resume.pt"), "fingerprint": "job", "checkpoint_seconds": 0}
    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        fit(bench, "mine.py", RECORDING)
    trained = fit(bench, "mine.py", RECORDING)
    seen = list(map(json.loads, Path("seen.jsonl").read_text().splitlines()))
    assert trained.run.resumed_from_epoch == 2
    assert [row[:3] for row in seen] == [
        [e.epoch, e.validation_loss, e.epoch] for e in trained.history
    ]
    best = trained.run.best_epoch
    assert seen[best - 1][3:] == [best, False, trained.checkpoint.state["1.weight"].tolist(), True]


def test_the_manuals_example_writes_a_file_for_each_epoch(bench):
    (hook,) = blocks("python", "docs/networks.md", having="on_epoch_end")
    Path("manual.py").write_text(NETWORK + hook)
    bench.resuming = bench.resuming | {"name": "split-0/mine/seed-0"}
    bench.fit({"kind": "torch", "build": "manual.py:build"}, max_epochs=2)
    norms = json.loads(Path("gradients/split-0/mine/seed-0/epoch-2.txt").read_text())
    assert len(norms) == 6
    assert max(norms) > 0
