"""Training in this process, through the real reader and the real stored files."""

import math
from dataclasses import replace
from pathlib import Path

import torch

from heldout.config.study import Config
from heldout.data.prepared import load_prepared, save_prepared
from heldout.data.preprocessing import Preprocessing
from heldout.learners.estimator.fitting import fit_member
from heldout.learners.member import predict_member
from heldout.learners.network.resuming import Resumer
from heldout.learners.network.training import train_member
from tests.support.samples import samples_of
from tests.support.studies import patients

TARGETS = {
    "binary": {"target": "outcome", "task": "binary", "positive": "relapse"},
    "multiclass": {"target": "grade", "task": "multiclass"},
    "regression": {"target": "cost", "task": "regression"},
    "several": {"target": ["cost", "tenth"], "task": "regression"},
}


class Bench:
    """400 training and 200 validation rows. Files go to the working directory."""

    resumer = None

    def __init__(self, task="binary", table=None, **data):
        table = patients(600) if table is None else table
        table["tenth"] = (table["cost"] / 10).where(table.index % 4 > 0)
        self.data = TARGETS[task] | {"id": "id", "features": ["a", "b", "colour"]} | data
        samples = samples_of(table, **self.data)
        in_train = (table.index < 400).astype(bool)
        self.samples = {"train": samples.where(in_train), "validation": samples.where(~in_train)}
        self.validation = self.samples["validation"]
        self.preprocessing = Preprocessing.fit(self.samples["train"])
        self.prepared = {}
        for name, rows in self.samples.items():
            save_prepared(Path(f"{name}.arrow"), rows, self.preprocessing)
            raw = self.preprocessing.raw(rows.table)
            self.prepared[name] = replace(load_prepared(Path(f"{name}.arrow")), rows=raw)

    def fit(self, model, seed=0, device="cpu", **train):
        train = {"max_epochs": 8, "batch_size": 32, "lr": 0.01} | train
        config = Config(data={"path": "t", **self.data}, models={"m": model}, train=train)
        if model["kind"] == "sklearn":
            result, _ = fit_member(config.model("m"), seed, self.prepared["train"], threads=1)
            self.weights = Path("estimator.skops")
            result.save(self.weights, {})
            return result
        resumer = self.resumer or Resumer(Path("unused.pt"), "", math.inf)
        result = train_member(
            config.model("m"), seed, device=torch.device(device), resumer=resumer, **self.prepared
        )
        self.weights = Path("best.pt")
        result.checkpoint.save(self.weights, {})
        return result

    def predict(self, table=None, device="cpu"):
        table = self.validation.table if table is None else table
        return predict_member(self.weights, self.preprocessing, table, device, 1).values
