"""`heldout predict`: apply a study's frozen ensemble to new rows. It never scores."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from heldout.commands.frozen import Frozen
from heldout.commands.outputs import check_outputs, write_output
from heldout.commands.reading_keys import dialect_from, pointing_to_the_flag
from heldout.config.select import Select
from heldout.data.ids import SAMPLE_ID
from heldout.data.new_rows import NewRows, read_new_rows
from heldout.data.preprocessing import Preprocessing
from heldout.data.samples import load_samples, load_schema
from heldout.errors import HeldoutError
from heldout.learners.member import predict_member
from heldout.phrases import counted
from heldout.predictions.members import Member
from heldout.predictions.values import Predictions
from heldout.progress import shown
from heldout.selection.applying import frozen_ensemble
from heldout.selection.pooling import pool_files
from heldout.selection.record import Selection
from heldout.storage.files import RESULTS, replacing, sha256
from heldout.storage.provenance import trace
from heldout.tasks.task import Threshold, threshold_of

_SAMPLES = RESULTS / "samples.parquet"
# The study's other reading keys describe the layout of its own file.
_CARRIED_OVER = ("decimal", "encoding", "missing", "date_format", "match_case")


def run(table: Path, output: Path, directory: Path, device: str, read: Sequence[str]) -> str:
    table, output, name = table.absolute(), output.absolute(), output
    with contextlib.chdir(directory):
        frozen = Frozen()
        data = frozen.receipt(frozen.checked(_SAMPLES))
        check_outputs(output, [], [table, *frozen.sources()])
        if output.resolve().is_relative_to(RESULTS.resolve()):
            raise HeldoutError(f"{name} is in the study's {RESULTS}/. Choose another folder.")
        rows = _read(table, data.recipe.settings["data"], read)

        members, used = [], [table, *frozen.selections]
        needed = [member for path in frozen.selections for member in frozen.members(path)]
        for member in shown(needed, "Predicting"):
            preprocessing = Preprocessing.load(member.preprocessing)
            predictions = predict_member(
                member.weights, preprocessing, rows.table, device, os.cpu_count() or 1
            )
            members.append(Member(member.split, member.model, member.seed, predictions))
            used += [member.weights, member.preprocessing]
        ensemble = frozen_ensemble([Selection.load(path) for path in frozen.selections], members)
        threshold = _threshold(frozen)
        provenance = trace({"threshold": threshold}, {str(path): sha256(path) for path in used})

    result = ensemble.to_table(rows.table[SAMPLE_ID])
    for column, values in _decisions_and_spreads(ensemble, members, threshold).items():
        result = result.append_column(column, pa.array(values, from_pandas=True))
    with replacing(output) as scratch:
        header = ensemble.task.header() | {"provenance": provenance}
        notes = write_output(scratch, output.suffix, result, header)
    done = (
        f"Wrote {counted(len(result), 'row')}, from {counted(len(members), 'member')}, to {name}."
    )
    return "\n".join([*(finding.message for finding in rows.findings), done, *notes])


def _read(table: Path, data: dict[str, Any], overrides: Sequence[str]) -> NewRows:
    dialect = dialect_from(overrides, {key: data[key] for key in _CARRIED_OVER})
    words = [name for name, kind in load_schema(_SAMPLES).features.items() if kind == "categorical"]
    with pointing_to_the_flag():
        return read_new_rows(table, dialect, load_samples(_SAMPLES, words))


def _threshold(frozen: Frozen) -> Threshold:
    """Return the threshold that an external set would get."""
    first = frozen.selections[0]
    if len(frozen.selections) == 1:
        return Selection.load(first).threshold
    folders = [path.parent for path in frozen.selections]
    return pool_files(
        Select(**frozen.receipt(first).recipe.settings["select"]),
        _SAMPLES,
        [frozen.checked(folder / "assignment.parquet") for folder in folders],
        frozen.selections,
        [frozen.checked(folder / "validation/ensemble.parquet") for folder in folders],
    ).threshold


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
