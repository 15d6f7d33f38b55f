"""`heldout ensemble`: average and score prediction files, with no study and no torch."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import ConfigDict

from heldout.commands.labelling import LabelFile, agreed_task
from heldout.commands.outputs import check_outputs, write_output
from heldout.commands.reading_keys import dialect_from, pointing_to_the_flag
from heldout.config.evaluate import Evaluate
from heldout.data.ids import SAMPLE_ID, positions_in
from heldout.errors import HeldoutError
from heldout.evaluation.building import build_metrics
from heldout.evaluation.dependence import Dependence
from heldout.evaluation.labelled import LabelledPredictions
from heldout.evaluation.results import Metrics
from heldout.phrases import counted
from heldout.predictions.averaging import align, average
from heldout.predictions.imported import Columns, ImportedFile
from heldout.predictions.values import Predictions
from heldout.report.summary import summarise_one
from heldout.report.text import as_text
from heldout.storage.files import replacing, sha256
from heldout.storage.provenance import trace
from heldout.storage.records import Record
from heldout.tasks import TaskKind

_NEED_LABELS = ("report", "threshold", "bootstrap", "label_column", "group_column")


class Request(Record):
    """The command's options."""

    model_config = ConfigDict(allow_inf_nan=True)  # They get messages of their own.

    predictions: list[Path]
    output: Path
    weights: list[float] | None
    labels: Path | None
    report: Path | None
    threshold: float | None
    bootstrap: int | None
    id_column: list[str] | None
    value_column: list[str] | None
    label_column: str | None
    group_column: str | None
    task: TaskKind | None
    positive: str | None
    read: list[str]

    @property
    def inputs(self) -> list[Path]:
        return [*self.predictions, *filter(None, [self.labels])]


def run(request: Request) -> str:
    """Write the outputs, all or none, and return the text for the terminal."""
    _check(request)
    with pointing_to_the_flag():
        files, labels = _read(request)
        task, reference = agreed_task(files, labels, request.task, request.positive)
        tables = [file.identified(task, reference) for file in files]
    if request.threshold is not None and not task.has_threshold:
        raise HeldoutError(f"--threshold is for binary tasks, and the task is {task.kind}.")
    if labels and task.has_events:
        raise HeldoutError(
            f"{reference} predicts censored times, which --labels can't hold. Score it in a study, "
            "as a model of the kind `predictions`."
        )
    if labels and task.targets:
        raise HeldoutError(f"{reference} has several targets, and --labels scores only one.")
    ids, members = align(tables)
    ensemble = average(members, request.weights)
    metrics = _score(request, labels, ids, members, ensemble) if labels else None

    hashes = {str(path): sha256(path) for path in request.inputs}
    provenance = trace(request.model_dump(mode="json"), hashes)
    header: dict[str, Any] = task.header() | {"provenance": provenance}
    header["positive"] = task.positive or request.positive
    with ExitStack() as stack:
        scratch = stack.enter_context(replacing(request.output))
        notes = write_output(scratch, request.output.suffix, ensemble.to_table(ids), header)
        if metrics and request.report:
            metrics.save(stack.enter_context(replacing(request.report)), provenance)

    lines = [as_text(summarise_one(metrics), "Scores"), ""] if metrics else []
    lines += [f"Wrote the mean for {counted(len(ids), 'sample')} to {request.output}.", *notes]
    if request.report:
        lines.append(f"Wrote the scores to {request.report}.")
    return "\n".join(lines)


def _check(request: Request) -> None:
    for name in _NEED_LABELS:
        if getattr(request, name) is not None and request.labels is None:
            raise HeldoutError(f"--{name.replace('_', '-')} is for scoring. Give --labels too.")
    if not 0 <= (request.threshold or 0) <= 1:
        raise HeldoutError(f"--threshold is {request.threshold}. Give a probability, from 0 to 1.")
    if request.bootstrap and not 2 <= request.bootstrap <= 100_000:
        raise HeldoutError(f"--bootstrap is {request.bootstrap}. Give 0, or 2 to 100,000.")
    check_outputs(request.output, filter(None, [request.report]), request.inputs)


def _read(request: Request) -> tuple[list[ImportedFile], LabelFile | None]:
    count, dialect = len(request.predictions), dialect_from(request.read)
    ids = _per_file(request.id_column, count, "--id-column")
    values = _per_file(request.value_column, count, "--value-column")
    files = [
        ImportedFile.read(path, Columns(id_column, value, "--id-column", "--value-column"), dialect)
        for path, id_column, value in zip(request.predictions, ids, values, strict=True)
    ]
    if request.labels is None:
        return files, None
    id_columns = [*(request.id_column or []), SAMPLE_ID]
    return files, LabelFile.read(
        request.labels, id_columns, request.label_column or "label", dialect
    )


def _per_file(names: list[str] | None, count: int, flag: str) -> Sequence[str | None]:
    if names is None:
        return [None] * count
    if len(names) == 1:
        return names * count
    if len(names) != count:
        raise HeldoutError(
            f"{flag} has {len(names)} names for {counted(count, 'file')} of predictions. "
            "Give one for all, or one for each."
        )
    return names


def _score(
    request: Request,
    file: LabelFile,
    ids: pa.ChunkedArray,
    members: Sequence[Predictions],
    ensemble: Predictions,
) -> Metrics:
    task = ensemble.task
    rows = positions_in(file.ids, ids, source=request.labels, reference="the predictions")
    labels = file.labels(task)[rows]
    groups = file.groups(request.group_column).take(rows) if request.group_column else ids
    threshold = 0.5 if request.threshold is None else request.threshold
    labelled = LabelledPredictions(
        partition=None,
        ids=ids,
        labels=labels,
        dependence=Dependence.of(groups),
        ensemble=ensemble,
        members={
            name: {"seed-0": member}
            for name, member in zip(_model_names(request.predictions), members, strict=True)
        },
        baseline=Predictions(task, np.tile(task.baseline(labels), (len(labels), 1))),
        threshold=threshold if task.has_threshold else None,
        metric=task.headline,
        notes=["With no training rows, the baseline is the prior or mean of these labels."],
    )
    resamples = Evaluate().bootstrap if request.bootstrap is None else request.bootstrap
    return build_metrics(labelled, resamples)


def _model_names(paths: Sequence[Path]) -> list[str]:
    """Return the shortest kind of name that tells all files apart."""
    for names in ([path.stem for path in paths], [str(path) for path in paths]):
        if len(set(names)) == len(names):
            return names
    return [f"{path} ({number})" for number, path in enumerate(paths, start=1)]
