"""Whether a table has the rows that Riley's criteria ask for."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from heldout.audit.record import Labels, describe_labels
from heldout.core.arrays import Mask
from heldout.core.sample_size import ASSUMED_FIT, Outcome
from heldout.core.samples import Samples
from heldout.features.preprocessing import Categorical, Date, TimeOfDay
from heldout.phrases import counted, only_if
from heldout.reading.columns import type_of
from heldout.splits.units import group_codes


def parameters_of(column: pa.ChunkedArray) -> int:
    """Count its inputs to a model, less a category's reference level. A spline adds to these."""
    match type_of(column):
        case "categorical":
            return max(Categorical.fit(column).width - 1, 0)
        case "date":
            return Date.fit(column).width
        case "time-of-day":
            return TimeOfDay.fit(column).width
    return 2 if column.null_count else 1


def outcome_of(train: Labels, baseline: Sequence[float]) -> Outcome:
    match train.target:
        case {"min": float(low), "mean": float(mean), "sd": float(sd)} if low >= 0 and mean:
            return Outcome(baseline, variation=sd / mean)
    return Outcome(baseline, event_share=(train.events or 0) / max(train.rows, 1))


def shortage(samples: Samples, train: Mask) -> tuple[bool, str] | None:
    """Say, before anything trains, whether rows are lacking. None if the criteria don't apply."""
    schema, task = samples.schema, samples.schema.task
    if task.targets or not train.any() or schema.inputs != list(schema.features):
        return None
    parameters = sum(parameters_of(samples.table[name].filter(train)) for name in schema.features)
    labels = describe_labels(samples, {"train": train}, samples.ids)["train"]
    outcome = outcome_of(labels, task.baseline(samples.labels[train]))
    if not parameters or not (needs := task.rows_needed(outcome, parameters, ASSUMED_FIT)):
        return None
    needed, groups = max(needs.values()), len(np.unique(group_codes(samples)[train]))
    sentence = (
        f"For a regression with {counted(parameters, 'parameter')}, Riley's criteria ask for "
        f"{needed:,} rows, and {labels.rows:,} will train the model"
        f"{only_if(groups < labels.rows, f', in only {groups:,} groups')}. That assumes that it "
        f"explains {ASSUMED_FIT:.0%} of the variation. A stronger one needs fewer rows, and trees "
        "and networks need more."
    )
    return groups < needed, sentence
