"""`heldout.load_model`: an export, with scikit-learn's interface."""

import os
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from heldout.arguments import require_count, require_device, warn
from heldout.core.arrays import Floats
from heldout.core.predictions import value_columns
from heldout.errors import HeldoutError
from heldout.phrases import some
from heldout.reading.categories import unify
from heldout.serving.final import FinalModel
from heldout.serving.manifest import Manifest


def load_model(folder: str | os.PathLike[str], *, device: str = "cpu", threads: int = 1) -> "Model":
    """Load what `heldout export` wrote. This runs any Python files that the export includes."""
    require_device(device)
    require_count("threads", threads)
    root = Path(folder).resolve()
    final = FinalModel(root, Manifest.of_export(root), device, threads).keep_in_memory()
    task = final.study.schema.task
    return (Classifier if task.has_classes else Regressor)(final)


class Model(BaseEstimator):  # type: ignore[misc]
    """Takes a DataFrame, by its columns' names, or an array in the order of `feature_names_in_`."""

    def __init__(self, final: FinalModel) -> None:
        self.final, self._schema = final, final.study.schema
        ids = [self._schema.id] if self._schema.id and final.manifest.has_dataset else []
        # SHAP sets the public name to None, and then passes arrays.
        self._columns = [*dict.fromkeys([*final.manifest.inputs.order, *ids])]
        self.feature_names_in_ = np.array(self._columns, object)
        self.n_features_in_ = len(self.feature_names_in_)

    def __repr__(self) -> str:
        return f"heldout.load_model({str(self.final.root)!r})"

    def fit(self, *data: Any, **options: Any) -> NoReturn:
        """Always raises. scikit-learn's tools look for this method even if they never call it."""
        raise HeldoutError("An exported model is frozen. To train it on other rows, run a study.")

    def predict_table(self, rows: Any) -> pd.DataFrame:
        """Return every column of `heldout predict`, under the rows' index."""
        return self._table(rows)

    def _table(self, rows: Any) -> pd.DataFrame:
        table, warnings = self.final.predict_frame(self._as_frame(rows))
        warn(warnings, depth=2)
        return table

    def _as_frame(self, rows: Any) -> pd.DataFrame:
        if isinstance(rows, pd.DataFrame):
            return rows
        if hasattr(rows, "to_pandas"):  # Its columns have names, which must not be lost.
            return pd.DataFrame(rows.to_pandas())
        array = rows if isinstance(rows, np.ndarray) else np.array(rows, object)
        if array.ndim != 2 or array.shape[1] != self.n_features_in_:
            raise HeldoutError(
                f"The rows have the shape {array.shape}. Give a DataFrame, or an array of shape "
                f"(rows, {self.n_features_in_}) with the columns {some(self._columns)}."
            )
        return pd.DataFrame(array, columns=self._columns)


class Regressor(RegressorMixin, Model):  # type: ignore[misc]
    def predict(self, rows: Any) -> Floats:
        """Return values, or risks by the horizon: (rows,), or (rows, targets) for several."""
        values = self._table(rows)[value_columns(self._schema.task)].to_numpy(np.float64, copy=True)
        return values if self._schema.task.targets else values[:, 0]

    def score(self, *data: Any, **options: Any) -> float:
        if self._schema.task.has_events:
            raise HeldoutError("R² says nothing of a risk. Score such rows under data.external.")
        return float(super().score(*data, **options))


class Classifier(ClassifierMixin, Model):  # type: ignore[misc]
    """With several targets, `classes_` and `predict_proba` give a list with an item for each."""

    @property
    def classes_(self) -> Any:
        """Sorted, as scikit-learn's metrics assume. So the positive class need not be the last."""
        return self._one_or_all(
            [np.sort(self._schema.typed_classes(name)) for name in self._schema.tasks]
        )

    def predict_proba(self, rows: Any) -> Any:
        """Return (rows, classes), in the order of `classes_`."""
        task = self._schema.task
        values, each = self._table(rows)[value_columns(task)].to_numpy(np.float64), []
        for at, (name, its) in enumerate(self._schema.tasks.items()):
            by_class = values
            if not its.has_an_output_per_class:
                by_class = np.column_stack([1 - values[:, at], values[:, at]])
            each.append(by_class[:, np.argsort(self._schema.typed_classes(name))])
        return self._one_or_all(each)

    def predict(self, rows: Any) -> np.ndarray:
        """Return the decided classes, by the study's threshold: (rows,), or (rows, targets)."""
        table, task, each = self._table(rows), self._schema.task, []
        for name, its in self._schema.tasks.items():
            decided = table[f"decision_{name}" if task.targets else "decision"]
            if decided.isna().any():
                raise HeldoutError("A row is no molecule, so it has no class. Use predict_table.")
            each.append(
                self._schema.typed_classes(name)[
                    pd.Index(its.classes).get_indexer(pd.Index(decided))
                ]
            )
        return np.column_stack(each) if task.targets else each[0]

    def score(self, rows: Any, labels: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. Labels match however they are typed, so "1" is 1."""
        decided = self.predict(rows).reshape(len(labels), -1)
        given, is_right = np.asarray(labels, object).reshape(decided.shape), []
        for at, (name, task) in enumerate(self._schema.tasks.items()):
            words = pa.chunked_array([list(map(str, given[:, at]))], pa.string())
            found = pd.Index(task.classes).get_indexer(
                unify(
                    words, self.final.manifest.inputs.reading["match_case"], task.classes
                ).column.to_pandas()
            )
            is_right.append(
                (found >= 0) & (self._schema.typed_classes(name)[found] == decided[:, at])
            )
        return float(np.average(np.all(is_right, axis=0), weights=sample_weight))

    def _one_or_all(self, each: list[Any]) -> Any:
        return each if self._schema.task.targets else each[0]
