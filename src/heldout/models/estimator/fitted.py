"""estimator.skops: fitted estimators, in a format that runs no code of its own on loading."""

import json
import warnings
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import skops.io

from heldout.config.kinds import of_its_kind
from heldout.core.arrays import Floats
from heldout.core.predictions import Predictions
from heldout.core.task import Task, task_for
from heldout.errors import USER_MODULE, HeldoutError
from heldout.features.preprocessing import Preprocessing
from heldout.models.estimator.frames import Frames
from heldout.models.estimator.nested import BOOSTERS, libraries_of, predicting_on
from heldout.models.estimator.settings import SklearnSettings
from heldout.models.learner import EstimatorRun, unlike_what_was_stored
from heldout.phrases import some
from heldout.storage.files import replacing
from heldout.storage.migrate import FORMAT, upgraded
from heldout.storage.records import Provenance, requirements
from heldout.user_code import function_at, local_packages, start_recording

_HEADER = "heldout.json"
_LIBRARIES = ("sklearn", *BOOSTERS)
_TRUSTED = (*_LIBRARIES, "numpy", "scipy", "collections")


@dataclass(frozen=True)
class Estimators:
    model: SklearnSettings
    task: Task
    n_features: int
    estimators: list[Any]
    """One per target."""
    classes: list[list[int] | None]
    """For each estimator that was given other class numbers, the study's number for each."""
    frames: Frames | None
    """With `inputs: table`."""
    preprocessing: Preprocessing
    threads: int
    run: EstimatorRun | None = None
    """Known until it is stored."""

    def predict(self, rows: pa.Table) -> Predictions:
        if self.frames:
            frame = self.frames.of(self.preprocessing.raw(rows))
            return Predictions(self.task, self._of_inputs(frame, self.threads))
        batches = self.preprocessing.batches(rows)
        parts = [self._of_inputs(inputs.astype(np.float64), self.threads) for inputs in batches]
        return Predictions(self.task, np.concatenate(parts))

    def save(self, folder: Path, provenance: Provenance) -> None:
        path = folder / self.model.stored["weights"]
        used = libraries_of(self.estimators)
        header = {
            "format": FORMAT,
            "model": self.model.model_dump(mode="json"),
            "task": self.task.model_dump(mode="json"),
            "n_features": self.n_features,
            "classes": self.classes,
            "frames": self.frames and self.frames.model_dump(),
            "requires": requirements({"sklearn", "skops", *used.intersection(_LIBRARIES)}),
            "probe": self._probe().tolist(),
            "provenance": provenance,
        }
        with replacing(path) as scratch:
            skops.io.dump(
                self.estimators, scratch, compression=zipfile.ZIP_DEFLATED, compresslevel=1
            )
            with zipfile.ZipFile(scratch, "a") as archive:
                archive.writestr(_HEADER, json.dumps(header))
        if self.run:
            self.run.save(folder / self.model.stored["run"], provenance)

    @classmethod
    def load(cls, path: Path, preprocessing: Preprocessing, threads: int) -> Self:
        with zipfile.ZipFile(path) as archive:
            header = upgraded(json.loads(archive.read(_HEADER)), path)
        model, task = of_its_kind(header["model"]), task_for(**header["task"])
        data = path.read_bytes()
        start_recording()  # Loading imports the estimator's package, which may be the user's.
        if model.package is None:
            function_at(model.estimator)  # The user's file may define a class that is stored.
        trusted = _trusted(_types(data), model, path)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # Of other versions, which the probe judges.
                estimators = skops.io.loads(data, trusted)
                frames = Frames(**header["frames"]) if header["frames"] else None
                parts = header["n_features"], estimators, header["classes"], frames
                fitted = cls(model, task, *parts, preprocessing, threads)
                np.testing.assert_allclose(fitted._probe(), header["probe"], 1e-6, 1e-9)
        except Exception as error:
            raise unlike_what_was_stored(path, header["requires"], error) from None
        return fitted

    def _probe(self) -> Floats:
        """Predict made-up rows. Another version may load a file, and still predict otherwise."""
        made_up: Any = np.sin(np.arange(8.0 * self.n_features) ** 2).reshape(8, -1)
        made_up = self.frames.made_up(8) if self.frames else made_up
        return np.empty(0) if made_up is None else self._of_inputs(made_up, 1)

    def _of_inputs(self, inputs: Any, threads: int) -> Floats:
        columns = []
        for estimator, classes in zip(self.estimators, self.classes, strict=True):
            with predicting_on(threads, estimator):
                columns.append(self._values(estimator, classes, inputs))
        return np.hstack(columns)

    def _values(self, estimator: Any, classes: list[int] | None, inputs: Any) -> Floats:
        if not self.task.has_classes:
            return np.asarray(estimator.predict(inputs), np.float64).reshape(len(inputs), 1)
        is_binary = not self.task.has_an_output_per_class
        values = np.zeros((len(inputs), 2 if is_binary else self.task.n_outputs))
        own = np.asarray(estimator.classes_, np.intp)
        values[:, own if classes is None else np.take(classes, own)] = estimator.predict_proba(
            inputs
        )
        return values[:, 1:] if is_binary else values / values.sum(axis=1, keepdims=True)


def _types(data: bytes) -> list[str]:
    """Return the stored types that skops doesn't vouch for by itself."""
    return list(skops.io.get_untrusted_types(data=data))


def _trusted(types: list[str], model: SklearnSettings, path: Path) -> list[str]:
    packages = {*_TRUSTED, model.package, *local_packages()}
    plain = {"builtins.int", "builtins.float", "builtins.object", "functools.partial"}
    unknown = [
        name
        for name in types
        if not (name.partition(".")[0] in packages or name.startswith(USER_MODULE) or name in plain)
    ]
    if unknown:
        raise HeldoutError(
            f"{path} holds {some(unknown)}, from outside the estimator's package and the known "
            "libraries, so heldout won't load it. Use an estimator without those parts."
        )
    return types
