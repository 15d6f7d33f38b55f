"""A partition as the arrays that training takes, made once and shared by every member."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.arrays import Floats
from heldout.data.preprocessing import Inputs, Preprocessing, Scaling
from heldout.data.samples import Samples
from heldout.files import replacing
from heldout.parquet import header_of, with_header
from heldout.tasks import Task


@dataclass(frozen=True)
class Prepared:
    inputs: Inputs
    labels: Floats
    task: Task
    target_scaling: Scaling


def save_prepared(path: Path, samples: Samples, preprocessing: Preprocessing) -> None:
    """Write an Arrow file that holds nothing of any other partition, not even a hash."""
    header = {
        "task": samples.schema.task.model_dump(mode="json"),
        "target_scaling": preprocessing.target.model_dump(),
    }
    fields = {"inputs": pa.list_(pa.float32(), preprocessing.width), "label": pa.float64()}
    schema = with_header(pa.schema(fields).empty_table(), header).schema
    labels, start = samples.labels, 0
    with replacing(path) as scratch, pa.ipc.new_file(scratch, schema) as writer:
        for inputs in preprocessing.batches(samples.table):
            rows = pa.FixedSizeListArray.from_arrays(inputs.ravel(), preprocessing.width)
            writer.write(pa.record_batch([rows, labels[start : start + len(rows)]], schema=schema))
            start += len(rows)


def load_prepared(path: Path) -> Prepared:
    with pa.memory_map(str(path)) as file:
        table = pa.ipc.open_file(file).read_all()
        header = header_of(table.schema, path)
        inputs = np.concatenate([np.asarray(rows.flatten()) for rows in table["inputs"].chunks])
        return Prepared(
            inputs=inputs.reshape(len(table), -1),
            labels=np.array(table["label"]),
            task=Task.model_validate(header["task"]),
            target_scaling=Scaling.model_validate(header["target_scaling"]),
        )
