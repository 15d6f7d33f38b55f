"""Training in this process, through the real reader and the real stored files."""

import math
import os
from pathlib import Path

import numpy as np

from heldout import user_code as imports
from heldout.config.study import Config
from heldout.features.preprocessing import Preprocessing
from heldout.models.learner import FitContext
from heldout.models.prepared import Prepared
from tests.support.samples import samples_of
from tests.support.studies import SURVIVAL, followed, patients

TARGETS = {
    "binary": {"target": "outcome", "task": "binary", "positive": "relapse"},
    "multiclass": {"target": "grade", "task": "multiclass"},
    "regression": {"target": "cost", "task": "regression"},
    "several": {"target": ["cost", "tenth"], "task": "regression"},
    "survival": SURVIVAL,
}


def weighted_bench(task="binary", **data):
    """Its weights, in `w`, follow the outcome."""
    table = patients(600)
    table["w"] = np.where(table["cost"] > 1050, 2, 9) * (1 + table.index % 3)
    return Bench(task, table, weight="w", **data)


class Bench:
    """Rows after the `training_rows` are for validation. Files go to the working directory."""

    resuming = {"progress": Path("unused.pt"), "fingerprint": "", "checkpoint_seconds": math.inf}

    def __init__(self, task="binary", table=None, training_rows=400, **data):
        # A real job has no files on record from other tests.
        os.ftruncate(imports._log(), os.lseek(imports._log(), 0, os.SEEK_SET))
        table = patients(600) if table is None else table
        table["tenth"] = (table["cost"] / 10).where(table.index % 4 > 0)
        table = followed(table) if task == "survival" and "years" not in table else table
        self.data = TARGETS[task] | {"id": "id", "features": ["a", "b", "colour"]} | data
        samples = samples_of(table, **self.data)
        in_train = (table.index < training_rows).astype(bool)
        self.samples = {"train": samples.where(in_train), "validation": samples.where(~in_train)}
        self.validation = self.samples["validation"]
        self.preprocessing = Preprocessing.fit(self.samples["train"])
        self.prepared = {n: Prepared.of(its, self.preprocessing) for n, its in self.samples.items()}

    def fit(self, model, seed=0, device="cpu", **train):
        train = {"max_epochs": 8, "batch_size": 32, "lr": 0.01, "device": device} | train
        config = Config(data={"path": "t", **self.data}, models={"m": model}, train=train)
        self.learner = config.model("m")
        prepared, whole = self.prepared, self.preprocessing
        if (own := whole.for_model(self.learner.columns)) != whole:
            prepared = {name: Prepared.of(its, own) for name, its in self.samples.items()}
        fitted = self.learner.fit(**prepared, context=FitContext(seed, 1, **self.resuming))
        fitted.save(Path(), {})
        self.weights = Path(self.learner.stored["weights"])
        return fitted

    def predict(self, table=None, device="cpu"):
        table = self.validation.table if table is None else table
        predictor = self.learner.load_predictor(self.weights, self.preprocessing, device, 1)
        return predictor.predict(table).values
