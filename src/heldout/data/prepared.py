"""A partition as the arrays that training takes, made once and shared by every member."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.arrays import Floats
from heldout.data.preprocessing import Inputs, Preprocessing, TargetScaling
from heldout.data.samples import Samples
from heldout.data.spec import Spec
from heldout.errors import HeldoutError
from heldout.files import replacing
from heldout.parquet import header_of, with_header
from heldout.tasks import Task


@dataclass(frozen=True)
class Prepared:
    inputs: Inputs
    labels: Floats
    task: Task
    target_scaling: TargetScaling
    spec: Spec
    rows: pa.Table = None
    """The rows before preprocessing, for a model with a `dataset`."""

    def require_features(self) -> None:
        if not self.spec.n_features:
            raise HeldoutError(
                "The table has no column to learn from. Check data.exclude and data.features. "
                "Columns in data.text serve only a model with a `dataset`."
            )


def save_prepared(path: Path, samples: Samples, preprocessing: Preprocessing) -> None:
    """Write an Arrow file that holds nothing of any other partition, not even a hash."""
    task = samples.schema.task
    spec = Spec(
        task=task.kind,
        n_outputs=task.n_outputs,
        classes=task.classes,
        targets=samples.schema.targets,
        columns=preprocessing.columns(),
    )
    header = {
        "task": task.model_dump(mode="json"),
        "target_scaling": preprocessing.target.model_dump(),
        "spec": spec.model_dump(mode="json"),
    }
    labels, start = samples.labels.reshape(len(samples), -1), 0
    fields = {"inputs": pa.large_list(pa.float32()), "labels": pa.large_list(pa.float64())}
    schema = with_header(pa.schema(fields).empty_table(), header).schema
    with replacing(path) as scratch, pa.ipc.new_file(scratch, schema) as writer:
        for inputs in preprocessing.batches(samples.table):
            columns = [_as_lists(inputs), _as_lists(labels[start : start + len(inputs)])]
            writer.write(pa.record_batch(columns, schema=schema))
            start += len(inputs)


def load_prepared(path: Path) -> Prepared:
    with pa.memory_map(str(path)) as file:
        table = pa.ipc.open_file(file).read_all()
        header = header_of(table.schema, path)
        task = Task.model_validate(header["task"])
        labels = _as_matrix(table["labels"])
        return Prepared(
            inputs=_as_matrix(table["inputs"]),
            labels=labels if task.targets else labels[:, 0],
            task=task,
            target_scaling=TargetScaling.model_validate(header["target_scaling"]),
            spec=Spec.model_validate(header["spec"]),
        )


def _as_lists(matrix: np.ndarray) -> pa.Array:
    offsets = np.arange(len(matrix) + 1) * matrix.shape[1]
    return pa.LargeListArray.from_arrays(offsets, matrix.ravel())


def _as_matrix(column: pa.ChunkedArray) -> np.ndarray:
    values = np.concatenate([np.asarray(rows.flatten()) for rows in column.chunks])
    return values.reshape(len(column), len(values) // len(column))
