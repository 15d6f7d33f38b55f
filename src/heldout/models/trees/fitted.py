"""trees.zip: a JSON header, and each target's trees in a format that runs no code on loading."""

import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic_core import from_json, to_json

from heldout.core.arrays import Floats
from heldout.core.predictions import Predictions
from heldout.core.task import Task, task_for
from heldout.errors import HeldoutError
from heldout.features.preprocessing import Preprocessing
from heldout.models.learner import Learner, TreesRun, unlike_what_was_stored
from heldout.models.trees.columns import Categories, Coded, Coding
from heldout.models.trees.problem import Grown, Labels
from heldout.storage.files import replacing
from heldout.storage.migrate import FORMAT, upgraded
from heldout.storage.records import Provenance, Record, requirements

_HEADER = "heldout.json"
_BATCH = 16_384


class Target(Record):
    labels: Labels
    categories: Categories
    n_inputs: int
    mean: list[float]
    """What is predicted where no tree could be grown."""


@dataclass(frozen=True)
class FittedTrees:
    task: Task
    coding: Coding
    targets: list[Target]
    grown: list[Grown | None]
    preprocessing: Preprocessing
    threads: int
    origin: tuple[Learner, TreesRun] | None = None
    """Known until it is stored."""

    @property
    def rounds(self) -> list[int]:
        return [trees.rounds if trees else 0 for trees in self.grown]

    def predict(self, rows: pa.Table) -> Predictions:
        batches = (rows.slice(start, _BATCH) for start in range(0, len(rows), _BATCH))
        parts = [self._values(self.coding.of_rows(each, self.preprocessing)) for each in batches]
        return Predictions(self.task, np.concatenate(parts))

    def save(self, folder: Path, provenance: Provenance) -> None:
        assert self.origin
        model, run = self.origin
        header = {
            "format": FORMAT,
            "model": model.settings(),
            "task": self.task.model_dump(mode="json"),
            "coding": self.coding.model_dump(mode="json"),
            "targets": [target.model_dump(mode="json") for target in self.targets],
            "requires": requirements(model.libraries),
            "probe": self._probe(),
            "provenance": provenance,
        }
        files = {f"target-{at}": trees.to_bytes() for at, trees in enumerate(self.grown) if trees}
        path = folder / model.stored["weights"]
        with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for name, content in {_HEADER: to_json(header), **files}.items():
                # A ZipInfo has a fixed date, so that the same trees give the same file.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
        run.save(folder / model.stored["run"], provenance)

    @classmethod
    def load(
        cls,
        path: Path,
        restore: Callable[[bytes], Grown],
        preprocessing: Preprocessing,
        threads: int,
    ) -> Self:
        try:
            with zipfile.ZipFile(path) as archive:
                files = {name: archive.read(name) for name in archive.namelist()}
            header = from_json(files[_HEADER])
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
            raise HeldoutError(f"{path} is damaged ({error}). Delete it and run again.") from None
        header = upgraded(header | {"files": files}, path)
        task, coding = task_for(**header["task"]), Coding(**header["coding"])
        targets = [Target(**target) for target in header["targets"]]
        stored = [header["files"].get(f"target-{at}") for at in range(len(targets))]
        try:
            grown = [restore(content) if content else None for content in stored]
            fitted = cls(task, coding, targets, grown, preprocessing, threads)
            if header["probe"]:
                np.testing.assert_allclose(fitted._probe(), header["probe"], 1e-6, 1e-9)
        except Exception as error:
            raise unlike_what_was_stored(path, header["requires"], error) from None
        return fitted

    def _values(self, rows: Coded) -> Floats:
        columns = []
        for target, trees in zip(self.targets, self.grown, strict=True):
            if trees:
                predicted = trees.predict(target.categories.inputs(rows), self.threads)
            else:
                predicted = np.tile(target.mean, (len(rows.numbers), 1))
            columns.append(target.labels.values(predicted, self.task))
        return np.hstack(columns)

    def _probe(self) -> list[float]:
        """Predict made-up rows. Another version may load a file, and still predict otherwise."""
        values: list[float] = []
        for target, trees in zip(self.targets, self.grown, strict=True):
            if trees:
                steps = np.arange(8 * target.n_inputs).reshape(8, -1)
                inputs = np.where(steps % 11, (steps**2 % 31 - 15) / 9, np.nan).astype(np.float32)
                inputs[:, target.categories.native] = np.arange(8)[:, None]
                values += trees.predict(inputs, 1).ravel().tolist()
        return values
