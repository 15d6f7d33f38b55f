"""The kind `column`: an existing score, as predictions."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from heldout.config.data import Dialect
from heldout.config.stages import ScoringAColumn
from heldout.core.arrays import Floats
from heldout.core.ids import first_ids
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.samples import SamplesFile, load_samples
from heldout.core.task import Task
from heldout.errors import HeldoutError
from heldout.features.preprocessing import Scaling
from heldout.metrics.survival.follow_up import martingale_residuals
from heldout.phrases import counted, only_if, quoted, some
from heldout.reading.columns import ColumnReader
from heldout.reading.names import ColumnFinder
from heldout.reading.tables import Cells
from heldout.splits.assignment import Assignment
from heldout.storage.files import NamedFiles

log = logging.getLogger(__name__)


def load_scores(path: Path, names: Sequence[str], dialect: Dialect, source: str) -> Floats:
    """Return (samples, names). `source` says in a message whose samples they are."""
    stored = SamplesFile(path)
    finder = ColumnFinder(stored.file.schema_arrow.names, source)
    columns = [finder.find(name, "A model's column") for name in names]
    samples = stored.load(columns)
    if targets := set(columns).intersection(samples.schema.outcomes):
        raise HeldoutError(f"A model's column, {quoted(min(targets))}, is the target itself.")
    reader, scores = ColumnReader(Cells(path, samples.table), dialect), []
    for name in columns:
        try:
            numbers = reader.numbers(name)
        except HeldoutError:
            values = some(pc.unique(reader.present(name).drop_null()).to_pylist())
            raise HeldoutError(
                f"A score must be a number in every row, and {quoted(name)} of {source} holds "
                f"{values}. Write grades as numbers, such as 1 to 5."
            ) from None
        if blanks := numbers.null_count:
            ids = first_ids(samples.ids.filter(numbers.is_null()))
            raise HeldoutError(
                f"The score {quoted(name)} is blank in {blanks:,} of the "
                f"{counted(len(samples), 'row')} of {source} ({ids}). All models are compared on "
                "the same rows, so fill those in or remove them."
            )
        scores.append(np.asarray(numbers))
    return np.column_stack(scores)


def column_predictions(settings: ScoringAColumn, inputs: NamedFiles, partition: str) -> Predictions:
    """Predict a partition of `samples`, with what the training rows of the `study` say."""
    model, dialect = settings.model, settings.dialect
    study, scored = (load_samples(inputs(name)[0], columns=[]) for name in ("study", "samples"))
    train = Assignment.load(inputs("study_assignment")[0], study).rows("train")
    rows = Assignment.load(inputs("assignment")[0], scored).rows(partition)
    task = study.schema.task
    names = model.column * (task.n_outputs // len(model.column))
    known = load_scores(inputs("study")[0], names, dialect, "the data")
    new = load_scores(inputs("samples")[0], names, dialect, "the external set")[rows]

    as_is = model.as_is
    if as_is is None:
        as_is = not model.reverse and (not task.predicts_probabilities or _are_probabilities(known))
    if as_is:
        return Predictions(task, new)
    if not train.any():
        raise HeldoutError(f"There are no training rows to fit the score {quoted(names[0])} on.")

    sign = -1 if model.reverse else 1
    targets = zip(study.schema.tasks.values(), study.outcome[train].targets(), strict=True)
    outputs = [
        _on_a_line(its_task, outcome, sign * known[train, at][rows], sign * new[:, at], names[at])
        for at, (its_task, (rows, outcome)) in enumerate(targets)
    ]
    return Predictions.from_outputs(task, np.column_stack(outputs))


def _are_probabilities(scores: Floats) -> bool:
    """A column of only 0 and 1 is a flag, and claims no certainty."""
    return bool(((scores >= 0) & (scores <= 1)).all() and (scores % 1).any())


def _on_a_line(task: Task, outcome: Outcome, known: Floats, new: Floats, name: str) -> Floats:
    """Return outputs that rise with the score, so that its ranking stays."""
    scaling = Scaling.fit(known)
    known, new = scaling.apply(known), scaling.apply(new)
    severity = martingale_residuals(outcome) if task.has_events else outcome.values
    if np.mean(known * (severity - severity.mean())) < -3 * severity.std() / np.sqrt(len(known)):
        what = "risk" if task.predicts_probabilities else "target"
        what += only_if(task.positive, f" of {quoted(task.positive)}")
        log.warning(
            f"The score {quoted(name)} points the wrong way: on the training rows, what it ranks "
            f"higher has a lower {what}. That flatters every model beside it. If so by design, "
            "change `reverse` for it."
        )
    slope, intercept = task.line(outcome, known)
    return intercept + slope * new
