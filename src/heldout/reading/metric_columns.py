"""Stored samples, made ready for the metrics that a study adds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.config.stages import Measuring
from heldout.core.arrays import Mask
from heldout.core.ids import SAMPLE_ID
from heldout.core.samples import DETAILS, Samples, SamplesFile, load_samples
from heldout.reading.columns import ColumnReader
from heldout.reading.names import ColumnFinder
from heldout.reading.tables import Cells


def load_for_metrics(
    path: Path, settings: Measuring, columns: Sequence[str] = (), rows: Mask | None = None
) -> Samples:
    samples, added = load_samples(path, columns, rows), settings.added
    schema, table = samples.schema, samples.table
    if added.own:
        (target,) = schema.targets
        labels, outcome = schema.typed_classes(target), samples.outcome
        details = {SAMPLE_ID: samples.ids}
        listed = [name for name in added.columns if name not in (SAMPLE_ID, *schema.labels)]
        for name, column in metric_columns(path, settings, listed).items():
            details[name] = column if rows is None else column.filter(rows)
        details[target] = labels[outcome.values.astype(np.intp)] if len(labels) else outcome.values
        if schema.event:
            details[schema.event] = np.asarray(outcome.events)
        table = table.append_column(DETAILS, pa.table(details).to_struct_array())
        added = added.model_copy(update={"labels": labels.tolist(), "always": schema.labels})
    schema = schema.model_copy(update={"task": schema.task.adding(added)})
    return replace(samples, table=table, schema=schema)


def metric_columns(
    path: Path, settings: Measuring, names: Sequence[str]
) -> dict[str, pa.ChunkedArray]:
    """Return the columns that the user's metrics list, each typed by all of its rows."""
    if not names:  # Opening a wide table takes time.
        return {}
    stored, typed = SamplesFile(path), {}
    source = "the external set" if "external" in path.parts else "the data"
    finder = ColumnFinder(stored.file.schema_arrow.names, source)
    for name in names:
        samples = stored.load([column := finder.find(name, "evaluate.metrics")])
        typed[name] = samples.table[column]
        if column not in samples.schema.features:  # A column with no role is stored as text.
            reader = ColumnReader(Cells(Path(source), samples.table), settings.dialect)
            typed[name] = reader.infer(column)
    return typed
