"""A study's CPU time, roughly: the data decides when boosting and networks stop."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from heldout.config.models import NGRAMS
from heldout.config.split import Split
from heldout.core.samples import FINGERPRINT_BITS, Samples
from heldout.explain.dependence import GRID_VALUES, LEADING_COLUMNS, VARIED_ROWS
from heldout.explain.rows import MAX_ROWS, permutations_for
from heldout.init.encoders import Contents, encoders_of
from heldout.splits.dealing import Pool
from heldout.splits.units import count

_MOLECULAR_INPUTS = FINGERPRINT_BITS + 220  # RDKit has about that many descriptors.
_ROWS_PER_EVENT = 10
_START_SECONDS = 10
_JOB_SECONDS = 0.1
_JOBS_PER_SPLIT, _JOBS_PER_MEMBER = 9, 2


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    evidence: int
    """What the rows are worth to a score: fewer, with groups or a rare outcome."""
    outputs: int = 1
    has_events: bool = False
    contents: Contents = field(default_factory=Contents)
    features: int = 0
    """The table's own columns, which each fit prepares one by one."""

    @classmethod
    def of(cls, samples: Samples, split: Split) -> Self:
        schema, pool = samples.schema, Pool.of(samples, split)
        molecular = _MOLECULAR_INPUTS if schema.smiles else 0
        events = len(samples) - np.bincount(pool.classes).max()
        return cls(
            rows=len(samples),
            columns=len(schema.features) + molecular,
            evidence=min(count(pool.groups), int(_ROWS_PER_EVENT * events) or len(samples)),
            outputs=schema.task.n_outputs,
            has_events=schema.task.has_events,
            contents=Contents.of(samples),
            features=len(schema.features),
        )

    @classmethod
    def guessed(cls, rows: int, columns: int, *, has_molecules: bool) -> Self:
        """Return the shape of a table that can't be read yet."""
        return cls(rows, _MOLECULAR_INPUTS if has_molecules else columns, evidence=rows)


class _Rate(NamedTuple):
    """The seconds of one fit."""

    fixed: float
    per_1000_rows: float
    """With 20 columns."""
    is_per_output: bool


_RATES = {
    "glm": _Rate(0.02, 0.05, is_per_output=True),
    "lightgbm": _Rate(0.06, 0.05, is_per_output=True),
    "catboost": _Rate(0.05, 0.15, is_per_output=True),
    "forest": _Rate(0.12, 0.22, is_per_output=False),
    "mlp": _Rate(0.1, 0.35, is_per_output=False),
    "tabm": _Rate(0.15, 0.75, is_per_output=False),
}
_SECONDS_PER_COLUMN, _COLUMNS_IN_THE_RATES = 3e-4, 200
_SCORING_PAIRS = 0.7
_TABM_WIDTH = 64
"""The width that its rate is for."""
_MICROSECONDS_PER_PREDICTION = {"glm": 1, "catboost": 1, "tabm": 55}
_USUAL_MICROSECONDS = 7
_HAVE_ONE_FIT = ("glm", "forest")
_STOPPING_AND_FITTING_AGAIN = 1.7
_SECONDS_PER_CHARACTER = 1e-6
_EMBEDDINGS_PER_FIT, _BF16_GAIN = 6, 3
"""Three epochs, each three times the work of embedding, on two thirds of the rows."""
_AFFORDABLE_SHARE = 0.3


def cpu_seconds(shape: Shape, split: Split, models: Mapping[str, Mapping[str, Any]]) -> float:
    size = 0.7 * shape.rows / 1000 * max(0.7, (shape.columns / 20) ** 0.5)
    per_split = _JOBS_PER_SPLIT * _JOB_SECONDS
    for model in models.values():
        fits = float(split.inner_folds or 1)
        reading = (fits + 1) * _seconds_to_read(shape, model)
        if split.inner_folds and model["kind"] not in _HAVE_ONE_FIT:
            fits *= _STOPPING_AND_FITTING_AGAIN
        if model["kind"] == "finetune":
            embeddings = _EMBEDDINGS_PER_FIT / (_BF16_GAIN if "train" in model else 1)
            per_split += fits * embeddings * shape.contents.seconds_to_embed(model["encoder"])
            continue
        rate = _RATES[model["kind"]]
        work = size * (shape.outputs if rate.is_per_output else 1)
        work *= model.get("width", _TABM_WIDTH) / _TABM_WIDTH
        fixed = rate.fixed + _SECONDS_PER_COLUMN * max(shape.features - _COLUMNS_IN_THE_RATES, 0)
        member = fits * (fixed + rate.per_1000_rows * work) + _JOBS_PER_MEMBER * _JOB_SECONDS
        per_split += model.get("search", 1) * (member + reading)
    if shape.has_events:  # Resampling pairs of rows costs as much as a fit.
        per_split += _SCORING_PAIRS * size * (len(models) + 2)
    return (split.count + split.refit) * per_split


def embedding_seconds(shape: Shape, models: Mapping[str, Mapping[str, Any]]) -> float:
    """Return what the frozen encoders take, which is the same under any design."""
    return sum(map(shape.contents.seconds_to_embed, encoders_of(models, "text", "images")))


def _seconds_to_read(shape: Shape, model: Mapping[str, Any]) -> float:
    """Return what n-grams, or the many columns of an embedding, add to one fit."""
    if model.get("text") == NGRAMS:
        return _SECONDS_PER_CHARACTER * shape.contents.characters
    return 0.3 + shape.rows / 4000 * shape.outputs if model.keys() & {"text", "images"} else 0


def importance_seconds(
    shape: Shape, split: Split, models: Mapping[str, Mapping[str, Any]]
) -> float:
    """Return what `evaluate.importance` adds. It predicts the test rows again for each column."""
    tested = shape.rows if split.has_folds else math.ceil(split.test * shape.rows)
    rows = min(tested, MAX_ROWS) * split.repeats
    varied = min(shape.columns, LEADING_COLUMNS) * GRID_VALUES * min(tested, VARIED_ROWS)
    contents = shape.contents
    columns = shape.columns + bool(contents.characters) + len(contents.image_columns)
    predictions = columns * rows * permutations_for(rows) + varied
    seconds = 2 * _JOB_SECONDS
    for model in models.values():
        kind, trials = model["kind"], model.get("search", 1)
        fits = trials * (1 if kind in _HAVE_ONE_FIT else split.inner_folds or 1)
        if kind == "finetune":
            return math.inf
        seconds += fits * 2 * rows / shape.rows * _seconds_to_read(shape, model)
        each = _MICROSECONDS_PER_PREDICTION.get(kind, _USUAL_MICROSECONDS) / 1e6
        each *= max(1, shape.columns / 20) ** 0.5
        each *= shape.outputs if _RATES[kind].is_per_output else 1
        seconds += fits * predictions * each + 2 * _JOB_SECONDS
    return seconds if split.inner_folds else 2 * seconds  # The validation rows too.


def is_affordable(added: float, cpu: float) -> bool:
    return added <= _AFFORDABLE_SHARE * (cpu + _START_SECONDS)


def as_a_range(cpu: float) -> str:
    """Say how long that takes on two cores."""
    low, high = (_START_SECONDS + factor * cpu / 2 for factor in (0.5, 2))
    unit, seconds = ("hours", 3600) if low > 3600 else ("minutes", 60)
    if high < 120:
        unit, seconds = "seconds", 1
    first, last = (_rounded(time / seconds) for time in (low, high))
    return f"{first:,g} to {last:,g} {unit}"


def _rounded(value: float) -> float:
    """Claim no more precision than there is."""
    return 5 * round(value / 5) if value > 12 else round(value) or 0.5
