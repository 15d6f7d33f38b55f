"""The kind `column`: an existing score, as predictions."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from heldout.config.data import Dialect
from heldout.config.models import ColumnScore
from heldout.config.stages import ScoringAColumn
from heldout.core.arrays import Floats, Mask
from heldout.core.ids import first_ids
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.samples import SamplesFile, load_samples, load_schema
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
_HALF_A_PERCENT = 0.005


def load_scores(path: Path, names: Sequence[str], dialect: Dialect, source: str) -> Floats:
    """Return (samples, names). `source` says in a message whose samples they are."""
    return _read(path, names, dialect, source)[0]


def load_as_is(path: Path, model: ColumnScore, dialect: Dialect, source: str) -> Floats:
    """Return a model's columns as the predictions that they are. Percentages become risks."""
    scores, has_sign = _read(path, model.column, dialect, source)
    if not load_schema(path).task.predicts_probabilities:
        return scores
    return as_risks(scores, has_sign | model.percent, model.column, source)


def as_risks(scores: Floats, are_percent: Mask, names: Sequence[str], source: str) -> Floats:
    risks = scores / np.where(are_percent, 100, 1)
    for name, its, given, is_percent in zip(names, risks.T, scores.T, are_percent, strict=True):
        if (its != its.clip(0, 1)).any():
            may_be = not is_percent and given.min() >= 0 and given.max() <= 100
            raise HeldoutError(
                f"A risk lies from 0 to {'100%' if is_percent else 1}, and {quoted(name)} of "
                f"{source} goes from {given.min():g} to {given.max():g}. "
                + only_if(may_be, "If those are percentages, give its model `percent: true`. ")
                + "Points or a linear predictor must first be turned into the published risks."
            )
        _soften_ends(its, name)
    return np.asarray(risks)


def _soften_ends(risks: Floats, name: str) -> None:
    """A rounded 0 or 1 has infinite log-odds, so one row would decide the calibration slope."""
    room = np.minimum(risks, 1 - risks)
    if room.any() and (ends := int((room == 0).sum())):
        least = min(room[room > 0].min() / 2, _HALF_A_PERCENT)
        risks[:] = risks.clip(least, 1 - least)
        log.warning(
            f"The risk in {quoted(name)} is exactly 0 or 1 in {counted(ends, 'row')}. That is "
            f"taken for rounding, and counts as {least:.3g} from that end."
        )


def check_columns(models: Mapping[str, Any], path: Path, dialect: Dialect, source: str) -> None:
    """Refuse what can't be a prediction, before a look is spent on it. `models` are as stored."""
    for model in (ColumnScore(**its) for its in models.values() if its["kind"] == "column"):
        if not model.learns:
            load_as_is(path, model, dialect, source)


def _read(path: Path, names: Sequence[str], dialect: Dialect, source: str) -> tuple[Floats, Mask]:
    """Also say of each column whether its cells have a percent sign."""
    stored = SamplesFile(path)
    finder = ColumnFinder(stored.file.schema_arrow.names, source)
    columns = [finder.find(name, "A model's column") for name in names]
    samples = stored.load(columns)
    if targets := set(columns).intersection(samples.schema.outcomes):
        role = "weight" if min(targets) == samples.schema.weight else "target"
        raise HeldoutError(f"A model's column, {quoted(min(targets))}, is the {role} itself.")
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
    # A feature lost its sign when the table was read, and any other column just now.
    forms = ((samples.schema.forms.get(name), reader.learned[name]) for name in columns)
    has_sign = [any(form and form.unit == "%" for form in its) for its in forms]
    return np.column_stack(scores), np.array(has_sign)


def column_predictions(settings: ScoringAColumn, inputs: NamedFiles, partition: str) -> Predictions:
    """Predict a partition of `samples`, with what the training rows of the `study` say."""
    model, dialect = settings.model, settings.dialect
    study, scored = (load_samples(inputs(name)[0], columns=[]) for name in ("study", "samples"))
    train = Assignment.load(inputs("study_assignment")[0], study).rows("train")
    rows = Assignment.load(inputs("assignment")[0], scored).rows(partition)
    task = study.schema.task
    names = model.column * (task.n_outputs // len(model.column))
    known, has_sign = _read(inputs("study")[0], names, dialect, "the data")
    path = inputs("samples")[0]
    source = "the data" if path == inputs("study")[0] else "the external set"

    if _is_as_is(model, task, known):
        values = load_as_is(path, model, dialect, source)[rows]
        return Predictions(task, np.tile(values, len(names) // len(model.column)))
    if not train.any():
        raise HeldoutError(f"There are no training rows to fit the score {quoted(names[0])} on.")
    if has_sign.any() and model.as_is is None and not model.reverse:
        log.warning(
            f"The score {quoted(names[0])} has percent signs, and was turned into a risk by a "
            "regression on the training rows. If it already is one, give its model `as_is: true`. "
            "If not, `as_is: false`."
        )

    new = load_scores(path, names, dialect, source)[rows]
    sign = -1 if model.reverse else 1
    targets = zip(study.schema.tasks.values(), study.outcome[train].targets(), strict=True)
    outputs = [
        _on_a_line(its_task, outcome, sign * known[train, at][rows], sign * new[:, at], names[at])
        for at, (its_task, (rows, outcome)) in enumerate(targets)
    ]
    return Predictions.from_outputs(task, np.column_stack(outputs))


def scores_as_is(
    models: Mapping[str, ColumnScore], path: Path, dialect: Dialect
) -> dict[str, bool]:
    """Say what becomes of each score whose settings leave that to its values."""
    task = load_schema(path).task
    return {
        name: _is_as_is(model, task, load_scores(path, model.column, dialect, "the data"))
        for name, model in models.items()
        if model.as_is is None and model.learns
    }


def _is_as_is(model: ColumnScore, task: Task, scores: Floats) -> bool:
    if (given := model.percent or model.as_is) is not None:
        return given
    return not model.reverse and (not task.predicts_probabilities or _are_probabilities(scores))


def _are_probabilities(scores: Floats) -> bool:
    """A column of only 0 and 1 is a flag, and claims no certainty."""
    return bool(((scores >= 0) & (scores <= 1)).all() and (scores % 1).any())


def _on_a_line(task: Task, outcome: Outcome, known: Floats, new: Floats, name: str) -> Floats:
    """Return outputs that rise with the score, so that its ranking stays."""
    scaling = Scaling.fit(known)
    known, new = scaling.apply(known), scaling.apply(new)
    severity = martingale_residuals(outcome) if task.has_events else outcome.values
    weights = outcome.scaled_weights
    x, y = (its - np.mean(weights * its) for its in (known, severity))
    error = np.sqrt(np.mean((weights * y) ** 2) / len(known))
    if np.mean(weights * x * y) < -3 * error:
        what = "risk" if task.predicts_probabilities else "target"
        what += only_if(task.positive, f" of {quoted(task.positive)}")
        log.warning(
            f"The score {quoted(name)} points the wrong way: on the training rows, what it ranks "
            f"higher has a lower {what}. That flatters every model beside it. If so by design, "
            "change `reverse` for it."
        )
    slope, intercept = task.line(outcome, known)
    return intercept + slope * new
