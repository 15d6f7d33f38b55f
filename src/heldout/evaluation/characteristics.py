"""characteristics.json: the rows behind a report, for Table 1. Validation reads no test label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.audit.sample_size import parameters_of
from heldout.core.arrays import Floats, Mask
from heldout.core.disclosure import FEWEST_ROWS, OTHER, nameable_levels, periods_of
from heldout.core.outcome import COMPETING, ENDINGS, Outcome, effective_size, weighted_quantiles
from heldout.core.samples import Samples, SamplesFile, type_of
from heldout.core.schema import Schema
from heldout.phrases import natural_order
from heldout.splits.assignment import Assignment
from heldout.storage.files import NamedFiles
from heldout.storage.parquet import read_from
from heldout.storage.records import Record, Stored

_LEVELS = 12
_FEW_NUMBERS = 6
_SKEWED = 1.0
_QUARTILES = np.array([0.25, 0.5, 0.75])
_YEARS = (1800, 2200)
MAX_COLUMNS = 40
_MAX_OUTCOMES = 6


class Distribution(Record):
    """One column, in one group of rows."""

    missing: int
    counts: dict[str, int] = {}
    missing_share: float | None = None
    shares: dict[str, float] = {}
    """Of the weight. Both are given only if the rows' weights differ."""
    numbers: dict[str, float] = {}
    """mean, sd, q1, median and q3."""
    ends: tuple[str, str] | None = None
    """The first and the last time of day or, of dates, their years or months."""


class Characteristic(Record):
    column: str
    is_target: bool
    shown_as: Literal["counts", "mean", "median", "ends"]
    is_whole: bool = False
    groups: list[Distribution]
    difference: float | None = None
    """Between the last two groups: the standardised mean difference, without its sign."""


class Contrast(Record):
    """Some groups of rows, side by side."""

    groups: list[tuple[str, int]]
    """The name of each, and its number of rows."""
    characteristics: list[Characteristic]
    weights: list[float] = []
    """The total of each group, if any rows' weights differ."""


class Characteristics(Stored):
    by_outcome: Contrast
    against_development: Contrast | None
    """The rows that made the model beside those that test it, unless the two overlap."""
    parameters: dict[str, int]
    """How many coefficients each feature would have in a regression."""


@dataclass(frozen=True)
class _Rows:
    stored: SamplesFile
    mask: Mask
    outcome: Outcome
    """Of all the file's rows."""

    def column(self, name: str) -> pa.ChunkedArray:
        """Read one at a time, since a long table's features need not fit in memory."""
        return read_from(self.stored.file, [name], self.mask)[name]


def describe_rows(inputs: NamedFiles, *, is_sealed: bool) -> Characteristics:
    stored = SamplesFile(inputs("samples")[0])
    study = stored.load([])
    schema, fitted, tested = study.schema, np.zeros(len(study), bool), np.zeros(len(study), bool)
    for path in inputs("assignments"):
        assignment = Assignment.load(path, study)
        fitted |= assignment.rows("train") | assignment.rows("validation")
        tested |= assignment.rows("test")

    # A published model was made elsewhere, so an external set is compared with the study's rows.
    title, development = ("Development", fitted) if fitted.any() else ("Study", tested)
    earlier, others = _Rows(stored, development, study.outcome), {}
    own, labelled = replace(earlier, mask=fitted | (tested & is_sealed)), study
    if is_sealed and fitted.any() and not (fitted & tested).any():
        others = {"Test": replace(earlier, mask=tested)}
    for external in map(SamplesFile, inputs("external")):
        labelled = external.load([])
        own = _Rows(external, np.ones(len(labelled), bool), labelled.outcome)
        others = {"External": own}

    return Characteristics(
        by_outcome=_contrast([("All", own), *_outcomes(own, labelled).items()], study),
        against_development=_contrast([(title, earlier), *others.items()], study)
        if others
        else None,
        parameters={name: parameters_of(earlier.column(name)) for name in schema.features},
    )


def _outcomes(rows: _Rows, samples: Samples) -> dict[str, _Rows]:
    task, found = samples.schema.task, {}
    if not task.targets:
        for name, its in _by_outcome(samples.outcome[rows.mask], samples.schema).items():
            mask = rows.mask.copy()
            mask[rows.mask] = its
            found[name] = replace(rows, mask=mask)
    has_few = any(0 < its.mask.sum() < FEWEST_ROWS for its in found.values())
    return {} if has_few or len(found) > _MAX_OUTCOMES else found


def _by_outcome(outcome: Outcome, schema: Schema) -> dict[str, Mask]:
    """Return the rows of each column of Table 1."""
    if schema.task.has_events:
        names = ENDINGS if schema.competing else ENDINGS[:COMPETING]
        return {
            name.capitalize(): np.asarray(outcome.events == code) for code, name in enumerate(names)
        }
    if schema.task.has_classes:
        return {name: outcome.values == at for at, name in enumerate(schema.task.classes)}
    (target,), median = schema.targets, float(np.median(outcome.values))
    if outcome.is_weighted:
        median = float(_weighted_quartiles(outcome.values, outcome.weights)[1])
    is_low = outcome.values <= median
    halves = {f"{target} ≤ {median:g}": is_low, f"{target} > {median:g}": ~is_low}
    return {} if is_low.all() else halves


def _contrast(groups: Sequence[tuple[str, _Rows]], study: Samples) -> Contrast:
    schema = study.schema
    names = [*schema.labels[:MAX_COLUMNS], *list(schema.features)[:MAX_COLUMNS]]
    outcomes = [rows.outcome[rows.mask] for _, rows in groups]
    is_weighted = any(its.is_weighted for its in outcomes)
    weights = [its.weights for its in outcomes] if is_weighted else []
    return Contrast(
        weights=[float(its.sum()) for its in weights],
        groups=[(title, int(rows.mask.sum())) for title, rows in groups],
        characteristics=[
            characteristic(
                name,
                [rows.column(name) for _, rows in groups],
                weights,
                is_target=name in schema.labels,
            )
            for name in names
        ],
    )


def characteristic(
    name: str,
    groups: Sequence[pa.ChunkedArray],
    weights: Sequence[Floats] = (),
    *,
    is_target: bool = False,
) -> Characteristic:
    """All groups get the same levels and the same kind of summary."""
    known = [group.drop_null() for group in groups]
    pairs = [(its, np.asarray(groups[at].is_valid())) for at, its in enumerate(weights)]
    of_known = [its[has_value] for its, has_value in pairs] or [None] * len(groups)
    together = pa.chunked_array([c for its in known for c in its.chunks], groups[0].type)
    kind, is_whole, difference = type_of(together), False, None
    found: list[dict[str, Any]]
    if kind == "numeric":
        values = np.asarray(together)
        is_whole = bool((values == values.round()).all())
    if kind == "categorical" or (is_whole and len(pc.unique(together)) <= _FEW_NUMBERS):
        shown_as, found = "counts", _counts(known, of_known, together, is_target)
        sizes = [its.get("shares", its["counts"]) for its in found]
        difference = _between_shares(*sizes[-2:]) if len(groups) > 1 else None
    elif kind == "numeric":
        are_years = is_whole and _YEARS[0] <= values.min() and values.max() <= _YEARS[1]
        shown_as = "median" if are_years or abs(_skewness(values)) > _SKEWED else "mean"
        numbers = list(map(_numbers, map(np.asarray, known), of_known))
        found = [{"numbers": its} for its in numbers]
        difference = _between_means(*numbers[-2:]) if len(groups) > 1 else None
    else:
        shown_as, found = "ends", [{"ends": _ends(its, together)} for its in known]
    for at, (its, has_value) in enumerate(pairs):
        found[at]["missing_share"] = float(its[~has_value].sum() / (its.sum() or 1))
    return Characteristic(
        column=name,
        is_target=is_target,
        shown_as=shown_as,
        is_whole=is_whole,
        groups=[
            Distribution(missing=group.null_count, **its)
            for group, its in zip(groups, found, strict=True)
        ],
        difference=difference,
    )


def _counts(
    groups: Sequence[pa.ChunkedArray],
    weights: Sequence[Floats | None],
    together: pa.ChunkedArray,
    is_target: bool,
) -> list[dict[str, Any]]:
    totals = pc.value_counts(together)
    distinct = len(totals)
    if not is_target:  # Groups can overlap, so a level needs enough rows in one of them.
        common = pa.concat_arrays(list(map(nameable_levels, groups)))
        totals = totals.filter(pc.is_in(totals.field("values"), common))
    order = pc.sort_indices(totals, [("counts", "descending"), ("values", "ascending")])
    kept = totals.field("values").take(order[:_LEVELS]).to_pylist()
    values = {its if isinstance(its, str) else f"{its:.0f}": its for its in kept}
    names = sorted(values, key=natural_order)
    levels = pa.array([values[name] for name in names], together.type)

    def by_level(group: pa.ChunkedArray, shares: Floats | None = None) -> dict[str, float]:
        positions = np.asarray(pc.index_in(group, levels).fill_null(len(levels)), np.intp)
        *sizes, others = np.bincount(positions, shares, len(levels) + 1).tolist()
        found = dict(zip(names, sizes, strict=True))
        return found | ({OTHER: found.get(OTHER, 0) + others} if distinct > len(levels) else {})

    return [
        {"counts": by_level(group)}
        | ({} if its is None else {"shares": by_level(group, its / its.sum())})
        for group, its in zip(groups, weights, strict=True)
    ]


def _numbers(values: Floats, weights: Floats | None) -> dict[str, float]:
    if not len(values):
        return {}
    unit = np.abs(values).max() or 1  # Keeps the squares from overflowing.
    scaled, size = values / unit, float(len(values))
    if weights is None or not np.ptp(weights):
        quartiles, weights = 2 * np.quantile(values / 2, _QUARTILES), np.ones(len(values))
    else:
        quartiles, size = _weighted_quartiles(values, weights), effective_size(weights)
        weights = weights * (size / weights.sum())
    mean = (weights * scaled).sum() / size
    found = dict(zip(("q1", "median", "q3"), quartiles.tolist(), strict=True))
    found["mean"] = float(unit * mean)
    if size > 1:
        found["sd"] = float(unit * math.sqrt((weights * (scaled - mean) ** 2).sum() / (size - 1)))
    return found


def _weighted_quartiles(values: Floats, weights: Floats) -> Floats:
    """Where a quartile falls between two values, take their middle, as a median does."""
    below, above = weighted_quantiles(values, weights, [_QUARTILES - 1e-10, _QUARTILES + 1e-10])
    return np.asarray(below / 2 + above / 2)


def _skewness(values: Floats) -> float:
    centred = (scaled := values / np.abs(values).max()) - scaled.mean()
    return float((centred**3).mean() / centred.std() ** 3) if centred.std() else 0.0


def _ends(times: pa.ChunkedArray, together: pa.ChunkedArray) -> tuple[str, str] | None:
    if not len(times):
        return None
    if type_of(times) == "date":
        periods = np.asarray(times).astype(periods_of(together).dtype)
        return str(periods.min()), str(periods.max())
    first, last = (end.isoformat() for end in pc.min_max(times).as_py().values())
    return first, last


def _between_means(first: dict[str, float], second: dict[str, float]) -> float | None:
    if "sd" not in first or "sd" not in second or not (sd := math.hypot(first["sd"], second["sd"])):
        return None
    return abs(first["mean"] / sd - second["mean"] / sd) * math.sqrt(2)


def _between_shares(*counts: dict[str, float]) -> float | None:
    """Yang and Dalton's difference: the Mahalanobis distance between the levels' shares."""
    sizes = np.array([list(its.values()) for its in counts], float)
    if not sizes.sum(axis=1).all():
        return None
    first, second = sizes / sizes.sum(axis=1, keepdims=True)
    if not first @ second:
        return None  # With no level in common, it is infinite.
    covariance = sum(np.diag(its) - np.outer(its, its) for its in (first, second)) / 2
    squared = (first - second) @ np.linalg.pinv(covariance, 1e-10) @ (first - second)
    return math.sqrt(max(squared, 0))
