"""`heldout predict`: apply a study's frozen ensemble to new rows. It never scores."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from heldout.commands.frozen import Frozen
from heldout.commands.outputs import check_outputs, write_output
from heldout.commands.reading_keys import dialect_from, pointing_to_the_flag
from heldout.data.ids import SAMPLE_ID
from heldout.data.new_rows import NewRows, read_new_rows
from heldout.data.samples import load_samples, load_schema
from heldout.errors import HeldoutError
from heldout.phrases import counted
from heldout.predictions.members import Member
from heldout.predictions.values import Predictions
from heldout.progress import shown
from heldout.selection.applying import frozen_ensemble
from heldout.selection.record import Selection
from heldout.selection.tables import ensemble_table
from heldout.storage.files import replacing, sha256
from heldout.storage.layout import Layout
from heldout.storage.provenance import trace
from heldout.tasks.task import Threshold, threshold_of

# The study's other reading keys describe the layout of its own file.
_CARRIED_OVER = ("decimal", "encoding", "missing", "date_format", "match_case")


def run(table: Path, output: Path, directory: Path, device: str, read: Sequence[str]) -> str:
    layout = Layout(directory.resolve())
    frozen = Frozen(layout)
    data = frozen.receipt(frozen.checked(layout.samples)).recipe.settings["data"]
    check_outputs(output, [], [table, *frozen.sources()])
    if output.resolve().is_relative_to(layout.folder.resolve()):
        raise HeldoutError(f"{output} is in the study's {Layout().folder}/. Choose another folder.")
    rows = _read(table, layout.samples, data, read)

    needed, threads = list(frozen.members()), os.cpu_count() or 1
    members = [
        member.predict(rows.table, device, threads) for member in shown(needed, "Predicting")
    ]
    ensemble = frozen_ensemble([Selection.load(path) for path in frozen.selections], members)
    choices = frozen.choices()
    threshold, conformal = choices.threshold, choices.conformal
    fits = [fit for member in needed for fit in member.fits]
    used = [
        *frozen.selections,
        *(path for fit in fits for path in (fit.weights, fit.preprocessing)),
    ]
    hashes = {str(path.relative_to(layout.root)): sha256(path) for path in used}
    applied = choices.model_dump(include={"threshold", "conformal"} if conformal else {"threshold"})
    provenance = trace(applied, {str(table.absolute()): sha256(table), **hashes})

    result = ensemble_table(rows.table[SAMPLE_ID], ensemble, choices)
    for column, values in _decisions_and_spreads(ensemble, members, threshold).items():
        result = result.append_column(column, pa.array(values, from_pandas=True))
    with replacing(output) as scratch:
        header = ensemble.task.header() | {"provenance": provenance}
        notes = write_output(scratch, output.suffix, result, header)
    done = (
        f"Wrote {counted(len(result), 'row')}, from {counted(len(members), 'member')}, to {output}."
    )
    warnings = [finding.message for finding in rows.findings]
    warnings += conformal.warnings() if conformal else []
    return "\n".join([*(f"Warning: {warning}" for warning in warnings), done, *notes])


def _read(table: Path, samples: Path, data: dict[str, Any], overrides: Sequence[str]) -> NewRows:
    dialect = dialect_from(overrides, {key: data[key] for key in _CARRIED_OVER})
    words = [name for name, kind in load_schema(samples).features.items() if kind == "categorical"]
    with pointing_to_the_flag():
        return read_new_rows(table, dialect, load_samples(samples, words))


def _decisions_and_spreads(
    ensemble: Predictions, members: Sequence[Member], threshold: Threshold
) -> dict[str, np.ndarray]:
    task, values = ensemble.task, ensemble.values
    spread = np.full_like(values, np.nan)
    if len(members) > 1:
        spread = np.std([member.predictions.values for member in members], axis=0, ddof=1)
    columns = {}
    for at, (target, its_task) in enumerate((task.targets or {"": task}).items()):
        suffix, outputs = (f"_{target}", [at]) if target else ("", slice(None))
        decided = its_task.decisions(values[:, outputs], threshold_of(threshold, target))
        if decided is not None:
            columns[f"decision{suffix}"] = np.array(its_task.classes, object)[decided]
        shown = decided if task.has_an_output_per_class else at
        columns[f"spread{suffix}"] = spread[np.arange(len(spread)), shown]
    return columns
