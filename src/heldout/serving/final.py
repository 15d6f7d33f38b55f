"""A final model at work: from new rows to predictions, decisions and warnings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from heldout.config.data import Dialect
from heldout.core.ids import SAMPLE_ID
from heldout.core.predictions import Predictions
from heldout.core.samples import FILE_ROW
from heldout.core.task import Threshold, threshold_of
from heldout.ensemble.members import ByMember
from heldout.ensemble.predictor import Fit, LoadedFit, Loader
from heldout.progress import shown
from heldout.reading.missing_codes import refuse_codes
from heldout.reading.new_rows import NewRows, type_new_rows
from heldout.reading.tables import cells_of
from heldout.serving.isolation import Workspace
from heldout.serving.kept_rows import keeps_rows
from heldout.serving.manifest import Manifest
from heldout.serving.training_rows import outside_training
from heldout.storage.records import Provenance, trace


@dataclass(frozen=True)
class Answer:
    table: pa.Table
    warnings: list[str]


class FinalModel:
    """The ensemble of a study's folder or of an export, which `root` is."""

    def __init__(self, root: Path, manifest: Manifest, device: str, threads: int) -> None:
        self.root, self.manifest = root, manifest
        self.workspace = Workspace(root / manifest.code_folder, manifest.own_files)
        self.study = manifest.inputs.as_samples()
        self._loader = Loader(root / manifest.fits_folder, device, threads, uses_cache=False)
        self._in_memory: dict[str, LoadedFit] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process, such as one of joblib's, loads the fits for itself."""
        return _loaded, (self.root, self.manifest, self._loader.device, self._loader.threads)

    def keep_in_memory(self) -> "FinalModel":
        """Load every fit now. Otherwise each is loaded when its turn comes, and then dropped."""
        with self.workspace.entered():
            self._in_memory = {f.weights: self._load(f) for f in self.manifest.predictor.each(Fit)}
        return self

    def predict(self, rows: NewRows) -> Answer:
        manifest = self.manifest
        if rows.dialect:
            for name, known in manifest.inputs.ranges.items():
                refuse_codes(name, rows.table[name], known.low, known.high, rows.dialect)
        with self.workspace.entered():
            members = {
                member.key: member.predict(rows.table, self._load)
                for member in shown(manifest.members, "Predicting")
            }
            self._loader.deriver.forget()
        ensemble = manifest.predictor.combine(members)
        table = manifest.table_of(rows.table[SAMPLE_ID], ensemble)
        for name, values in _decisions_and_spreads(ensemble, members, manifest.threshold).items():
            table = table.append_column(name, pa.array(values, from_pandas=True))
        warnings = [
            *(finding.with_examples for finding in rows.findings),
            *outside_training(rows.table, manifest.inputs.ranges, manifest.inputs.never_missing),
            *(manifest.conformal.warnings() if manifest.conformal else []),
        ]
        return Answer(table, warnings)

    def predict_frame(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """Return a row for each of its rows, under its index, and the warnings."""
        dialect = Dialect(**self.manifest.inputs.reading)
        cells, schema = cells_of(frame, dialect), self.study.schema
        # Nothing is joined by these IDs, so they may repeat, or be left out if no code reads them.
        ids = None
        if schema.id and (self.manifest.has_dataset or cells.finder.matches(schema.id)):
            ids = cells.text(cells.finder.find(schema.id, "A column of the study is missing"))
        numbers = pa.chunked_array([np.arange(1, len(frame) + 1)]).cast(pa.string())
        rows = type_new_rows(cells, dialect, self.study, numbers if ids is None else ids)
        answer = self.predict(rows)
        result: pd.DataFrame = answer.table.drop_columns(SAMPLE_ID).to_pandas()
        if len(result) < len(frame):  # Molecules that don't parse were left out.
            result = result.set_axis(rows.table[FILE_ROW].to_pylist()).reindex(range(len(frame)))
        if ids is not None:
            result.insert(0, SAMPLE_ID, ids.to_pandas())
        return result.set_axis(frame.index), answer.warnings

    def models_with_rows(self, training_rows: pa.Table) -> list[str]:
        """Return the names of the models that keep some of their training rows."""
        found = set()
        with self.workspace.entered():
            for member in self.manifest.members:
                fits = (self._load(fit) for fit in member.each(Fit) if fit.kind == "sklearn")
                keeping = (
                    keeps_rows(fit.predictor, fit.with_derived(training_rows)) for fit in fits
                )
                if member.model not in found and any(keeping):
                    found.add(member.model)
        return sorted(found)

    def provenance(self, inputs: dict[str, str]) -> Provenance:
        applied = {"threshold", "conformal"} if self.manifest.conformal else {"threshold"}
        return trace(self.manifest.model_dump(include=applied), inputs | self.manifest.files)

    def _load(self, fit: Fit) -> LoadedFit:
        return self._in_memory.get(fit.weights) or self._loader(fit)


def _loaded(root: Path, manifest: Manifest, device: str, threads: int) -> FinalModel:
    manifest.check_files(root)
    return FinalModel(root, manifest, device, threads).keep_in_memory()


def _decisions_and_spreads(
    ensemble: Predictions, members: ByMember, threshold: Threshold
) -> dict[str, np.ndarray]:
    task, values = ensemble.task, ensemble.values
    spread = np.full_like(values, np.nan)
    if len(members) > 1:
        spread = np.std([its.values for its in members.values()], axis=0, ddof=1)
    columns = {}
    for at, (target, its_task) in enumerate((task.targets or {"": task}).items()):
        suffix, outputs = (f"_{target}", [at]) if target else ("", slice(None))
        decided = Predictions(its_task, values[:, outputs]).decisions(
            threshold_of(threshold, target)
        )
        if decided is not None:
            columns[f"decision{suffix}"] = np.array(its_task.classes, object)[decided]
        shown = decided if task.has_an_output_per_class else at
        columns[f"spread{suffix}"] = spread[np.arange(len(spread)), shown]
    return columns
