"""`heldout ensemble`: average and score prediction files, with no study and no torch."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ConfigDict

from heldout.cli.outputs import check_outputs, write_output
from heldout.config.data import Dialect
from heldout.config.evaluate import Evaluate
from heldout.config.flags import dialect_from, pointing_to_the_flag
from heldout.core.arrays import Floats
from heldout.core.ids import SAMPLE_ID, check_ids, positions_in
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions, align, average
from heldout.core.samples import encode
from heldout.core.task import Task, TaskKind, task_for
from heldout.errors import HeldoutError
from heldout.evaluation.dependence import Dependence
from heldout.evaluation.labelled import LabelledSet, SplitPredictions
from heldout.evaluation.results import Metrics
from heldout.evaluation.scoring import build_metrics
from heldout.phrases import counted, only_if, quoted, some
from heldout.reading.categories import spelling_key
from heldout.reading.columns import ColumnReader
from heldout.reading.names import names_a_sampling_weight
from heldout.reading.outcomes import positive_class, read_weights, task_of
from heldout.reading.predictions import Columns, ImportedFile
from heldout.reading.tables import read_cells
from heldout.report.text import as_text
from heldout.storage.files import replacing, sha256
from heldout.storage.records import Record, trace

Claim = TypeVar("Claim", bound=str)
_OTHER_CLASS = {"0": "1", "1": "0", "false": "true", "true": "false", "no": "yes", "yes": "no"}
_NEED_LABELS = ("report", "threshold", "bootstrap", "label_column", "group_column", "weight_column")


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
    weight_column: str | None
    task: TaskKind | None
    positive: str | None
    read: list[str]

    @property
    def inputs(self) -> list[Path]:
        return [*self.predictions, *filter(None, [self.labels])]


@dataclass(frozen=True)
class LabelFile:
    reader: ColumnReader
    ids: pa.ChunkedArray
    column: str

    @classmethod
    def read(cls, path: Path, id_columns: Sequence[str], column: str, dialect: Dialect) -> Self:
        """Read labels whose IDs are in the first of `id_columns` that the file has."""
        cells = read_cells(path, dialect, column)
        id_column = next(filter(cells.finder.matches, id_columns), id_columns[0])
        ids = cells.text(cells.finder.find(id_column, "--id-column"))
        check_ids(ids, path)
        return cls(ColumnReader(cells, dialect), ids, cells.finder.find(column, "--label-column"))

    def labels(self, task: Task) -> Floats:
        if not task.has_classes:
            labels = self.reader.numbers(self.column, "For classes, set --task.")
        else:
            labels = self.reader.categories(self.column, task.classes)
        encoded = encode(self._filled(self.column, labels), task)
        if np.isnan(encoded).any():
            raise self.reader.cells.error(
                self.column,
                np.isnan(encoded),
                f"is not one of the predictions' classes, {some(task.classes, 10)}. "
                "Correct the label.",
            )
        return encoded

    def groups(self, column: str) -> pa.ChunkedArray:
        name = self.reader.cells.finder.find(column, "--group-column")
        return self._filled(name, self.reader.unified(name, self.reader.cells.text(name)))

    def weights(self, column: str | None) -> tuple[Floats, list[str]]:
        """Also return what the scores' notes must say of them."""
        cells, everyone = self.reader.cells, np.ones(len(self.ids), bool)
        if column is None:
            names = list(filter(names_a_sampling_weight, cells.table.column_names))
            note = f"Each row counts once. To weight by {some(names)}, give --weight-column."
            return np.ones(len(self.ids)), only_if(names, [note])
        name = cells.finder.find(column, "--weight-column")
        weights, kept = read_weights(self.reader, name, everyone, "--weight-column")
        zeros = f" That leaves out {counted((~kept).sum(), 'row')} with a weight of 0."
        note = f"The scores are weighted by {quoted(name)}.{only_if(not kept.all(), zeros)}"
        return np.asarray(weights), [note]

    def binary_task(self, positive: str | None) -> Task:
        words = self._filled(self.column, self.reader.categories(self.column))
        found = pc.unique(words).to_pylist()
        if len(found) > 1:
            return task_of(words, "binary", positive, name=self.column, prefix="--")
        # Labels of one class are scored too, so the other class needs a name.
        (word,) = found
        is_negative = positive is not None and spelling_key(positive) != spelling_key(word)
        other = _OTHER_CLASS.get(spelling_key(word), positive if is_negative else f"not {word}")
        classes = [word, str(other)]
        chosen = positive_class(classes, positive, "--")
        return task_for("binary", classes=(*(c for c in classes if c != chosen), chosen))

    def _filled(self, name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        if column.null_count:
            problem = "has no value. Fill it in, or remove the sample from every file."
            raise self.reader.cells.error(name, np.asarray(column.is_null()), problem)
        return column


def run(request: Request) -> str:
    """Write the outputs, all or none, and return the text for the terminal."""
    _check(request)
    with pointing_to_the_flag():
        files, labels = _read(request)
        task, reference = _agreed_task(files, labels, request.task, request.positive)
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

    lines = [as_text(metrics, [metrics], "Scores"), ""] if metrics else []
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


def _agreed_task(
    files: Sequence[ImportedFile],
    labels: LabelFile | None,
    kind: TaskKind | None,
    positive: str | None,
) -> tuple[Task, str]:
    """Return the task, and the name of its source. Nothing is guessed from the values."""
    kinds = {"--task": kind} | {str(file.cells.path): file.kind for file in files}
    # Other tools call any output "prediction", so that name yields to --task.
    for file in files:
        if kind and file.kind == "regression" and not file.recorded:
            del kinds[str(file.cells.path)]
    task = task_for(kind := _the_one(kinds, "task") or "binary")
    if positive is not None and not task.has_threshold:
        raise HeldoutError(f"--positive is for binary tasks, and the task is {kind}. Remove it.")
    positives = {"--positive": positive} | {str(f.cells.path): f.positive for f in files}
    positive = _the_one(positives, "positive class")

    for file in files:
        if file.named_task:
            return file.named_task, str(file.cells.path)
    if task.has_an_output_per_class:
        classes = tuple(sorted(files[0].class_columns(task)))
        return task_for(kind, classes=classes), str(files[0].cells.path)
    if task.has_threshold and labels:
        return labels.binary_task(positive), str(labels.reader.cells.path)
    return task, str(files[0].cells.path)


def _the_one(claims: dict[str, Claim | None], what: str) -> Claim | None:
    made = [(source, claim) for source, claim in claims.items() if claim is not None]
    for source, claim in made[1:]:
        if spelling_key(claim) != spelling_key(made[0][1]):
            raise HeldoutError(
                f"The {what} is {quoted(made[0][1])} for {made[0][0]}, but {quoted(claim)} for "
                f"{source}. Only predictions of the same thing can be combined."
            )
    return made[0][1] if made else None


def _score(
    request: Request,
    file: LabelFile,
    ids: pa.ChunkedArray,
    members: Sequence[Predictions],
    ensemble: Predictions,
) -> Metrics:
    task = ensemble.task
    rows = positions_in(file.ids, ids, source=request.labels, reference="the predictions")
    weights, notes = file.weights(request.weight_column)
    kept = np.flatnonzero(weights[rows])
    rows, ids, ensemble = rows[kept], ids.take(kept), ensemble.take(kept)
    outcome = Outcome(file.labels(task)[rows], weights=weights[rows])
    groups = file.groups(request.group_column).take(rows) if request.group_column else ids
    threshold = 0.5 if request.threshold is None else request.threshold
    split = SplitPredictions(
        rows=np.arange(len(ids)),
        ensemble=ensemble,
        members={
            name: {"seed-0": member.take(kept)}
            for name, member in zip(_model_names(request.predictions), members, strict=True)
        },
        baseline=Predictions(task, np.tile(task.baseline(outcome), (len(outcome), 1))),
        threshold=threshold if task.has_threshold else None,
    )
    labelled = LabelledSet(
        partition=None,
        ids=ids,
        outcome=outcome,
        dependence=Dependence.of(groups),
        splits=[split],
        metric=task.headline,
        notes=["With no training rows, the baseline is the prior or mean of these labels.", *notes],
    )
    resamples = Evaluate().bootstrap if request.bootstrap is None else request.bootstrap
    return build_metrics(labelled, resamples)


def _model_names(paths: Sequence[Path]) -> list[str]:
    """Return the shortest kind of name that tells all files apart."""
    for names in ([path.stem for path in paths], [str(path) for path in paths]):
        if len(set(names)) == len(names):
            return names
    return [f"{path} ({number})" for number, path in enumerate(paths, start=1)]
