"""A user's own training step and schedule are used, and no logic of theirs is ignored."""

import textwrap
from pathlib import Path

import numpy as np
import pytest
import torch

from heldout.errors import HeldoutError
from tests.support.members import Bench

LINE = """
    def build(spec):
        return nn.Linear(spec.n_features, spec.n_outputs)
"""
TWO_HEADS = """
    class TwoHeads(nn.Linear):
        def forward(self, inputs):
            outputs = super().forward(inputs)
            return (outputs, self.weight.square().sum()) if {when} else outputs
    def build(spec):
        return TwoHeads(spec.n_features, spec.n_outputs)
"""
STEP = """
    def training_step(model, batch):
        outputs, penalty = model(batch[0])
        return nn.BCEWithLogitsLoss()(outputs, batch[1]) + {weight} * penalty
"""
SCHEDULER = """
    def build_scheduler(optimizer, train):
        return {}
"""
LIGHTNING = """
    class Mine(nn.Linear):
        def {}(self, *arguments): ...
    def build(spec):
        return Mine(spec.n_features, spec.n_outputs)
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # So that the path is restored.


def users(*code):
    name = f"own_{len(list(Path().glob('*.py')))}.py"
    start = "from torch import nn\nfrom torch.optim.lr_scheduler import *\n"
    Path(name).write_text(start + "".join(map(textwrap.dedent, code)))
    return {"kind": "torch", "build": f"{name}:build"}


@pytest.mark.parametrize("when", ["True", "self.training"])
def test_a_step_with_the_usual_loss_trains_as_usual_and_its_auxiliary_loss_counts(when):
    bench = Bench()
    usual, expected = bench.fit(users(LINE)), bench.predict()
    same = bench.fit(users(TWO_HEADS.format(when=when), STEP.format(weight=0)))
    assert bench.predict() == pytest.approx(expected, abs=1e-5)
    assert same.history[-1].train_loss == pytest.approx(usual.history[-1].train_loss, 1e-5)
    assert same.run.own == {"loss": "training_step"}
    shrunk = bench.fit(users(TWO_HEADS.format(when=when), STEP.format(weight=10)))
    assert shrunk.checkpoint.state["weight"].norm() < usual.checkpoint.state["weight"].norm() / 5


def test_a_step_runs_in_bf16():
    step = STEP.format(weight="(str(outputs.dtype) != 'torch.bfloat16') * 1e9")
    trained = Bench().fit(users(TWO_HEADS.format(when=True), step), precision="bf16")
    assert trained.history[-1].train_loss < 1


@pytest.mark.parametrize(
    ("returned", "steps"),
    [
        ("ExponentialLR(optimizer, 0.9)", [0, 1, 2]),
        ("ExponentialLR(optimizer, 0.9), 'epoch'", [0, 1, 2]),
        ("ExponentialLR(optimizer, 0.9), 'step'", [13, 26, 39]),  # 400 rows, in batches of 32.
    ],
)
def test_a_scheduler_steps_as_often_as_it_asks(returned, steps):
    trained = Bench().fit(users(LINE, SCHEDULER.format(returned)), max_epochs=3)
    assert [epoch.lr for epoch in trained.history] == pytest.approx(0.01 * 0.9 ** np.array(steps))


@pytest.mark.parametrize(("length", "steps"), [("total_steps", 13), ("max_epochs", 1)])
def test_one_cycle_runs_through_its_cycle_whatever_that_counts(length, steps):
    scheduler = SCHEDULER.format(f"OneCycleLR(optimizer, 0.1, train.{length})")
    trained = Bench().fit(users(LINE, scheduler), max_epochs=8, patience=None)
    optimizer = torch.optim.AdamW([torch.zeros(1)])
    reference, rates = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, 8 * steps), []
    for _ in range(8 * steps):
        rates += reference.get_last_lr()
        optimizer.step(), reference.step()
    expected = rates if steps == 1 else [*rates, *reference.get_last_lr()][steps::steps]
    assert [epoch.lr for epoch in trained.history] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("code", "train", "message"),
    [
        ([TWO_HEADS.format(when=True)], {}, "returned a tuple.*training_step"),
        ([TWO_HEADS.format(when="self.training")], {}, "returned a tuple.*training_step"),
        ([LIGHTNING.format("training_step")], {}, "Mine has the method training_step"),
        ([LIGHTNING.format("configure_optimizers")], {}, "configure_optimizers.*build_optimizer"),
        (
            [LIGHTNING.format("training_step(self): ...\n        def configure_optimizers")],
            {},
            r'define training_step\(.*build_optimizer\(.*build_scheduler\(.*"interval": "step"',
        ),
        ([LINE, "def training_step(model, batch): return model(batch[0])"], {}, "mean loss"),
        ([LINE, STEP.format(weight=0)], {"class_weight": "balanced"}, "would not reach the loss"),
        ([LINE, SCHEDULER.format("StepLR(optimizer, 1), 'batch'")], {}, '"step"'),
        ([LINE, SCHEDULER.format("ReduceLROnPlateau(optimizer), 'step'")], {}, "epoch's score"),
        ([LINE, SCHEDULER.format("OneCycleLR(optimizer, 0.1, 50)")], {}, "50 steps.*take 104"),
        ([LINE, "def build_optimiser(model, train): ..."], {}, "If you meant build_optimizer"),
        ([LINE, "def train_step(model, batch): ..."], {}, "If you meant training_step"),
        ([LINE, "def build_loss(spec): return nn.HuberLoss"], {}, r"as in HuberLoss\(\)"),
        ([LINE, "def build_loss(spec): return nn.BCELoss()"], {}, "BCELoss failed on outputs"),
    ],
)
def test_what_would_be_ignored_or_would_fail_later_is_refused_by_name(code, train, message):
    with pytest.raises(HeldoutError, match=message):
        Bench().fit(users(*code), **train)


def test_the_run_records_the_settings_of_an_own_loss_and_optimizer():
    code = """
        from torch.optim import SGD
        def build_optimiser(model): return SGD(model.parameters(), lr=0.02, momentum=0.9)
        def build_optimizer(model, train): return build_optimiser(model)
        def build_loss(spec): return nn.HuberLoss(delta=0.5)
    """
    own = Bench().fit(users(LINE, code), schedule="cosine", max_epochs=3).run.own
    assert own["optimizer_settings"] == "lr=0.02, momentum=0.9"
    assert (own["loss"], own["loss_settings"]) == ("HuberLoss", "delta=0.5")
