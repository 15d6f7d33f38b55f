"""What a final model keeps of its training rows, in order to read and to judge new ones."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from heldout.core.disclosure import nameable_levels
from heldout.core.samples import open_samples
from heldout.features.preprocessing import Categorical, Preprocessing
from heldout.reading.names import chosen_columns
from heldout.serving.manifest import Fit, Inputs
from heldout.serving.ranges import Range
from heldout.splits.assignment import Assignment

# The study's other reading keys describe the layout of its own file.
_CARRIED_OVER = (
    "decimal",
    "encoding",
    "missing",
    "not_missing",
    "date_format",
    "transpose",
    "match_case",
)


def describe_inputs(
    root: Path,
    samples: Path,
    assignments: Sequence[Path],
    data: Mapping[str, Any],
    fits: Sequence[tuple[Fit, bool]],
    partitions: Sequence[str],
) -> Inputs:
    """Each fit comes with whether it reads categories itself, beyond the preprocessing's levels.

    `partitions` are those that the fits learned from.
    """
    study = open_samples(samples)
    is_training = np.logical_or.reduce(
        [Assignment.load(path, study).rows(name) for path in assignments for name in partitions]
    )
    used, in_full, common = set(), set(), defaultdict[str, set[str | None]](set)
    for fit, sees_every_category in fits:
        preprocessing = Preprocessing.load(root / fit.preprocessing)
        names = chosen_columns(fit.columns, preprocessing.sources, "A model's ")
        used |= names
        in_full |= names if sees_every_category else set()
        for name, encoder in preprocessing.only(names).features.items():
            common[name].update(encoder.levels if isinstance(encoder, Categorical) else ())

    categories, ranges, never_missing = dict[str, list[str]](), {}, []
    for name, kind in study.schema.features.items():
        column = study.table[name].filter(is_training)
        if kind == "categorical":
            if name in in_full:
                common[name].update(nameable_levels(column).to_pylist())
            categories[name] = sorted(filter(None, common[name]))
        elif name in used and kind != "time-of-day" and (found := Range.of(column)):
            ranges[name] = found
        if name in used and not column.null_count:
            never_missing.append(name)
    sources = set(study.schema.sources)
    return Inputs(
        columns=study.schema.model_copy(update={"findings": []}),  # They quote rows.
        reading={key: data[key] for key in _CARRIED_OVER if key in data},
        categories=categories,
        ranges=ranges,
        never_missing=never_missing,
        order=[name for name in study.table.column_names if name in sources],
    )
