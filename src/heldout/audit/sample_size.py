"""Whether a table has the rows that Riley's criteria ask for."""

import pyarrow as pa
import pyarrow.compute as pc

from heldout.data.columns import type_of
from heldout.data.samples import Samples
from heldout.phrases import counted
from heldout.tasks.sample_size import ASSUMED_FIT


def parameters_of(column: pa.ChunkedArray) -> int:
    """Count its coefficients in a regression without splines or interactions."""
    return max(pc.count_distinct(column).as_py() - 1, 0) if type_of(column) == "categorical" else 1


def shortage(samples: Samples) -> tuple[bool, str] | None:
    """Say, before anything trains, whether rows are lacking. None if the criteria don't apply."""
    schema, task = samples.schema, samples.schema.task
    parameters = sum(parameters_of(samples.table[name]) for name in schema.features)
    if task.targets or not parameters or schema.inputs != list(schema.features):
        return None
    if not (needs := task.rows_needed(task.baseline(samples.labels), parameters, ASSUMED_FIT)):
        return None
    needed = max(needs.values())
    sentence = (
        f"For {counted(parameters, 'parameter')}, Riley's criteria ask for {needed:,} rows, and "
        f"there are {len(samples):,}. That assumes a model that explains {ASSUMED_FIT:.0%} of the "
        "variation; a stronger one needs fewer."
    )
    return len(samples) < needed, sentence
