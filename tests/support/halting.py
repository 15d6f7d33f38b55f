"""A study whose training can be made to halt in mid-run, so that a test can kill it there."""

import time

from tests.support.studies import Study

CODE = """
import os, pathlib, time
from torch import nn

class Halting(nn.Sequential):
    steps = 0

    def forward(self, inputs):
        self.steps += self.training
        if self.steps == 50 and os.path.exists("halt"):
            os.remove("halt")
            facts = [os.environ.get(name, "") for name in ("SLURM_JOB_ID", "CUDA_VISIBLE_DEVICES")]
            pathlib.Path("halted.part").write_text(" ".join(facts))
            os.rename("halted.part", "halted")
            time.sleep(600)
        if self.steps < 50 and self.training and os.path.exists("halt"):
            time.sleep(0.1)  # Epochs of over a second each leave their state in memory.
        return super().forward(inputs)

def build(spec):
    return Halting(nn.Linear(spec.n_features, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 1))
"""
MODEL = {"kind": "torch", "build": "halting.py:build", "train": {"schedule": "cosine"}}
RUN = "split-0/runs/mine/seed-0"
EPOCHS_DONE = 4
"""An epoch has 11 steps."""


def halting_study(folder):
    study = Study.create(folder, models={"line": None, "mine": MODEL})
    (study / "halting.py").write_text(CODE)
    return study


def start_until_halted(study, *arguments):
    (study / "halt").touch()
    process = study.start(*arguments)
    while not (study / "halted").exists():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.1)
    return process


def scores(study):
    return study.metrics("validation") | {"provenance": None}
