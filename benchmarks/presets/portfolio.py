"""Fit candidate models as the workflow would, and store their predictions."""

import math
import pickle
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.presets.candidates import TRAIN
from benchmarks.presets.tables import Table
from heldout.config.loading import load_config
from heldout.data.prepared import Prepared
from heldout.data.preprocessing import Preprocessing
from heldout.data.reading import read_samples
from heldout.learners.learner import FitContext
from heldout.predictions.averaging import average
from heldout.predictions.values import Predictions
from heldout.splits.inner import inner_splits
from heldout.splits.methods import make_split
from heldout.splits.units import codes_of

INNER_FOLDS = 5


@dataclass(frozen=True)
class Member:
    out_of_fold: Predictions
    test: Predictions
    cpu: float


class Portfolio:
    """The models of one split of one table."""

    def __init__(self, table: Table, number: int, cache: Path) -> None:
        self.table, self._folder = table, cache / "portfolio" / f"{table.name}-{number}"
        self._folder.mkdir(parents=True, exist_ok=True)
        data = {"path": str(table.split(number, cache)), "target": "label", "task": table.task}
        if table.task == "binary":
            data["positive"] = pd.read_csv(data["path"])["label"].value_counts().idxmin()
        split = {"method": "column", "column": "partition", "inner_folds": INNER_FOLDS}
        self._study = {"data": data | {"id": "id"}, "split": split, "train": TRAIN}
        config = load_config(self._study)
        self._samples = read_samples(config.data, config.split.columns)
        self._assignment = make_split(self._samples, config.split)
        self.train = self._samples.where(self._assignment.rows("train"))
        self.test = self._samples.where(self._assignment.rows("test"))

    def member(self, name: str, model: dict[str, Any]) -> Member:
        path = self._folder / f"{name}.pickle"
        if not path.exists():
            path.write_bytes(pickle.dumps(self._fit(model)))
        return pickle.loads(path.read_bytes())

    def _fit(self, model: dict[str, Any]) -> Member:
        learner = load_config(self._study | {"models": {"m": model}}).model("m")
        context = FitContext(0, 1, self._folder / "progress", "", math.inf)
        samples, groups = self._samples, codes_of(self._assignment.groups)

        def fitted(*parts: np.ndarray) -> Any:
            preprocessing = Preprocessing.fit(samples.where(parts[0]))
            train, *rest = (Prepared.of(samples.where(p), preprocessing, groups[p]) for p in parts)
            return learner.fit(train, rest[0] if learner.needs_validation else None, context)

        start, rows, held_out, tests = time.process_time(), [], [], []
        for fold in inner_splits(self._assignment, None, INNER_FOLDS):
            fit = fitted(fold.rows("train"), fold.rows("validation"))
            rows.append(np.flatnonzero(fold.rows("validation")))
            held_out.append(fit.predict(samples.where(fold.rows("validation")).table))
            if learner.needs_validation:
                tests.append(fit.predict(self.test.table))
        test = average(tests or [fitted(self._assignment.rows("train")).predict(self.test.table)])
        values = np.vstack([part.values for part in held_out])[np.argsort(np.concatenate(rows))]
        return Member(Predictions(test.task, values), test, time.process_time() - start)
