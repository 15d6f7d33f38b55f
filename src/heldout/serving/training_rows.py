"""What a final model keeps of its training rows, in order to read and to judge new ones."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from heldout.core.arrays import Floats
from heldout.core.disclosure import nameable_levels, periods_of
from heldout.core.samples import Samples, open_samples
from heldout.core.schema import Schema
from heldout.ensemble.predictor import Fit, kept_by_screens
from heldout.features.preprocessing import Categorical, Preprocessing
from heldout.phrases import counted, quoted, some
from heldout.splits.assignment import Assignment
from heldout.storage.records import Record

_MARGIN = 0.1
"""Of the range's width. Rows from the very same source often lie a little past its ends."""
_DAY = 86_400 * 10**6
_LISTED = 5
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


class Range(Record):
    """Of a number, or of a date in days."""

    low: float
    high: float

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> Self | None:
        """Round the ends outwards, so that they don't give the extreme rows' values away."""
        if not len(values := _numbers(column.drop_null())):
            return None
        if pa.types.is_timestamp(column.type):
            periods = periods_of(column)
            start, end = np.array([periods.min(), periods.max() + 1], "datetime64[D]").astype(float)
            return cls(low=start - 1, high=end)  # The days just outside, which no row can have.
        low, high = float(values.min()), float(values.max())
        if not 1e-300 < high - low < 1e300:
            return cls(low=low, high=high)
        step = 10.0 ** math.floor(math.log10(high - low) - 1)
        return cls(low=math.floor(low / step) * step, high=math.ceil(high / step) * step)


class Inputs(Record):
    """How new rows are read, and what the training rows had."""

    columns: Schema
    reading: dict[str, Any]
    categories: dict[str, list[str]]
    ranges: dict[str, Range]
    never_missing: list[str]
    order: list[str]
    """The columns that the models take, as they stood in the table."""

    def as_samples(self) -> Samples:
        """Return what stands in for the study while rows are read: its columns' categories."""
        longest = max(map(len, self.categories.values()), default=0)
        words = {
            name: pa.array([*its, *[None] * (longest - len(its))], pa.string())
            for name, its in self.categories.items()
        }
        return Samples(pa.table(words), self.columns)


def describe_inputs(
    results: Path,
    samples: Path,
    assignments: Sequence[Path],
    data: Mapping[str, Any],
    fits: Sequence[tuple[Fit, bool]],
    partitions: Sequence[str],
    *,
    of_one_model: bool = False,
) -> Inputs:
    """Each fit comes with whether it reads categories itself, beyond the preprocessing's levels.

    `partitions` are those that the fits learned from. One model asks only for the columns it reads.
    """
    study = open_samples(samples)
    is_training = np.logical_or.reduce(
        [Assignment.load(path, study).rows(name) for path in assignments for name in partitions]
    )
    used, in_full, common = set(), set(), defaultdict[str, set[str | None]](set)
    for fit, sees_every_category in fits:
        preprocessing = Preprocessing.load(results / fit.preprocessing)
        own = preprocessing.for_model(fit.columns)
        names = set(own.sources)
        if fit.kind == "glm":  # Others may hand text and images to the user's code.
            names -= {*own.text, *own.images} - {*own.derived}
        used |= names
        in_full |= names if sees_every_category else set()
        for name, encoder in preprocessing.only(names).features.items():
            common[name].update(encoder.levels if isinstance(encoder, Categorical) else ())

    categories, ranges, never_missing = dict[str, list[str]](), {}, []
    schema = study.schema.only(used if of_one_model else kept_by_screens(fit for fit, _ in fits))
    if of_one_model:
        read = {
            role: [n for n in getattr(schema, role) if n in used] for role in ("text", "images")
        }
        smiles = schema.smiles if schema.smiles in used else None
        schema = schema.model_copy(update={**read, "smiles": smiles})
    for name, kind in schema.features.items():
        column = study.table[name].filter(is_training)
        if kind == "categorical":
            if name in in_full:
                common[name].update(nameable_levels(column).to_pylist())
            categories[name] = sorted(filter(None, common[name]))
        elif name in used and kind != "time-of-day" and (found := Range.of(column)):
            ranges[name] = found
        if name in used and not column.null_count:
            never_missing.append(name)
    sources = set(schema.sources)
    return Inputs(
        columns=schema.model_copy(update={"findings": []}),  # They quote rows.
        reading={key: data[key] for key in _CARRIED_OVER if key in data},
        categories=categories,
        ranges=ranges,
        never_missing=never_missing,
        order=[name for name in study.table.column_names if name in sources],
    )


def outside_training(
    rows: pa.Table, ranges: Mapping[str, Range], never_missing: list[str]
) -> Iterator[str]:
    far = {name: found for name, its in ranges.items() if (found := _far(rows[name], its))}
    yield from (f"In {quoted(name)}, {found}" for name, found in list(far.items())[:_LISTED])
    if others := list(far)[_LISTED:]:
        yield f"The same holds for {counted(len(others), 'more column')}: {some(others)}."
    if blank := [name for name in never_missing if rows[name].null_count]:
        yield (
            f"Values are missing in {some(blank)}, where no training row lacked one, so the "
            "models have not learned what that means."
        )


def _far(column: pa.ChunkedArray, known: Range) -> str | None:
    values, margin = _numbers(column), _MARGIN * (known.high - known.low)
    far = values[(values < known.low - margin) | (values > known.high + margin)]
    if not len(far):
        return None
    is_date = pa.types.is_timestamp(column.type)
    low, high, example = (
        str(np.datetime64(math.floor(value), "D")) if is_date else f"{value:.10g}"
        for value in (known.low, known.high, far[0])
    )
    return (
        f"{counted(len(far), 'row lies', 'rows lie')} well outside the range of the training rows "
        f"(about {low} to {high}), such as {example}. Predictions there are untested."
    )


def _numbers(column: pa.ChunkedArray) -> Floats:
    if pa.types.is_timestamp(column.type):
        return np.asarray(column.cast(pa.int64()), np.float64) / _DAY
    return np.asarray(column, np.float64)
