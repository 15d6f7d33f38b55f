"""Fit candidate models as the workflow would, and store their predictions."""

import math
import pickle
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.presets.candidates import TRAIN
from benchmarks.presets.tables import Table
from heldout.config.file import load_config
from heldout.core.predictions import Predictions
from heldout.ensemble.members import load_aligned
from heldout.models.learner import FitContext
from heldout.models.members import train_member
from heldout.models.training_rows import TrainingRows, save_training_rows
from heldout.reading.samples import read_samples
from heldout.splits.methods import make_split
from heldout.storage.layout import MemberFolder

INNER_FOLDS = 5


@dataclass(frozen=True)
class Member:
    out_of_fold: Predictions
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

    def member(self, name: str, model: dict[str, Any]) -> Member:
        path = self._folder / f"{name}.pickle"
        if not path.exists():
            path.write_bytes(pickle.dumps(self._fit(model)))
        return pickle.loads(path.read_bytes())

    def _fit(self, model: dict[str, Any]) -> Member:
        config = load_config(self._study | {"models": {"m": model}})
        learner = config.model("m")
        member = MemberFolder(self._folder / "member")
        context = FitContext(0, 1, member.progress, "", math.inf)
        files = self._folder / "samples.parquet", self._folder / "assignment.parquet"
        self._samples.save(files[0], {})
        self._assignment.save(files[1], {})

        start, design = time.process_time(), config.design("m", 0)
        save_training_rows(rows := self._folder / "rows.parquet", *files, None)
        train_member(learner, design, TrainingRows(rows), member, context, dict)
        out_of_fold = load_aligned(member.out_of_fold, self.train)
        shutil.rmtree(member.folder)
        return Member(out_of_fold, time.process_time() - start)
