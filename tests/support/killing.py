"""Training in a process of its own, which can kill itself at a chosen point."""

import logging
import os
import pickle
import signal
from pathlib import Path

import torch

CODE = """
import os, random
import numpy as np
import torch
from torch import nn

class Noisy(torch.utils.data.Dataset):
    items = 0

    def __init__(self, rows, spec):
        self.values, self.training = torch.tensor(rows[["a", "b"]].fillna(0).values), spec.training

    def __len__(self):
        return len(self.values)

    def __getitem__(self, row):
        Noisy.items += 1
        if Noisy.items == int(os.environ["AT_ITEM"]):
            os.kill(os.getpid(), int(os.environ["SIGNAL"]))
        noise = random.random() + np.random.rand() + torch.rand(()) - 1.5
        return (self.values[row] + noise * self.training).float()

def build(spec):
    return nn.Sequential(nn.Linear(2, 8), nn.BatchNorm1d(8), nn.Dropout(0.3), nn.Linear(8, 1))

def build_scheduler(optimizer, train):
    return torch.optim.lr_scheduler.LambdaLR(optimizer, lambda epoch: np.exp(-epoch / 9))
"""
MODEL = {"kind": "torch", "build": "noisy.py:build", "dataset": "noisy.py:Noisy"}


def train(folder, bench, at_item=0, at_save=0, by=signal.SIGKILL, seconds=0, fingerprint="job"):
    os.chdir(folder)
    os.environ |= {"AT_ITEM": str(at_item), "SIGNAL": str(int(by))}
    logging.basicConfig(filename="log.txt", level=logging.INFO)
    torch.set_num_threads(1)
    Path("noisy.py").write_text(CODE)
    write_bytes, saves = Path.write_bytes, []

    def torn_at_a_save(path, content):
        saves.append(path)
        if len(saves) == at_save:
            write_bytes(path, content[: len(content) // 2])
            os.kill(os.getpid(), by)
        write_bytes(path, content)

    Path.write_bytes = torn_at_a_save
    bench.resuming = {
        "progress": Path("resume.pt"),
        "fingerprint": fingerprint,
        "checkpoint_seconds": seconds,
    }
    trained = bench.fit(MODEL, lr=0.1, max_epochs=30, patience=3)
    result = trained.checkpoint.state, trained.history, bench.predict(), trained.run
    write_bytes(Path("result.pickle"), pickle.dumps(result))
