"""The warning about a batch or a site that stands between the features and the outcome."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.audit.inspected import MAX_ROWS, MIN_ROWS, as_numbers
from heldout.audit.lookalikes import without_a_role
from heldout.config.base import TEST, TRAIN, VALIDATION
from heldout.core.arrays import Floats, Integers
from heldout.core.samples import Samples, encode
from heldout.core.schema import Finding
from heldout.phrases import only_if, quoted
from heldout.reading.names import (
    names_a_batch,
    names_a_code,
    names_a_date,
    names_a_person,
    unit_ids,
)
from heldout.splits.assignment import Assignment
from heldout.splits.units import codes_of, count

_DATE = re.compile(r"\d{1,4}([-/. ])(\d\d?|[A-Za-z]{3})\1\d{1,4}($|[ T])")
_CODE = re.compile(r"[A-Za-z]{1,3}[-_ ]?\d+")
_FLAGS = {"yes", "no", "y", "n", "true", "false"}
_MIN_SPREAD = 0.5
"""The standard deviation of the levels' log odds. Alone, such levels give an AUC near 0.64."""
_MIN_TOLD_APART = 0.7
_FEATURES, _CELLS = 5_000, 500_000


def independent_rows(assignment: Assignment) -> Integers:
    """Draw one row of each unit, or a patient's rows would pass for the mark of their site."""
    rows = np.flatnonzero(assignment.partitions <= VALIDATION)
    rows = np.random.default_rng(0).permutation(rows)[:MAX_ROWS]
    return rows[np.unique(codes_of(assignment.groups.take(rows)), return_index=True)[1]]


def batch_confounding(samples: Samples, partitions: Integers, rows: Integers) -> Iterator[Finding]:
    """Name each batch that predicts the outcome and shows in the features, the worst first."""
    found: dict[str, tuple[float, int]] = {}
    for name in without_a_role(samples):
        if (levels := _levels(samples, name)) is None:
            continue
        trained = levels[(partitions == TRAIN) & (levels >= 0)]
        if np.isin(levels[partitions == TEST], trained).mean() <= 0.25:
            continue
        for known, outcome in _outcomes(samples, rows[levels[rows] >= 0]):
            codes = codes_of(levels[known])
            explained = _explained(outcome, codes)
            if explained and (told := _told_apart(samples, name, known, codes, outcome)):
                its = explained * (2 * told - 1), count(levels)
                found[name] = max(its, found.get(name, its))
    for name, (_, values) in sorted(found.items(), key=lambda item: -item[1][0]):
        has_times = pc.count_distinct(samples.table[name]).as_py() > values
        yield Finding(
            check="batch_confounding",
            count=values,
            columns=[name],
            message=f"{quoted(name)} looks like a batch or a site. The outcome differs between its "
            f"{values:,} {'days' if has_times else 'values'} and the features tell them apart, so "
            "a model can score well just by recognising them. If the score should hold for new "
            f"ones, {only_if(has_times, 'remove the time of day, and ')}use split.method leave_out "
            f"with {quoted(name)} as split.column or, if there are many, make it split.group.",
        )


def _levels(samples: Samples, name: str) -> Integers | None:
    """Return a column that is named or shaped like a batch as codes, with -1 for a blank."""
    is_named, is_date = names_a_batch(name), names_a_date(name)
    if samples.schema.features.get(name) == "numeric" and not (is_named or is_date):
        return None
    column = samples.table[name]
    first = set(column.drop_null()[:100].cast(pa.string()).to_pylist())
    is_named |= all(names_a_batch(re.sub(r"[\W_][A-Z]$", "", its)) for its in first)
    is_date |= all(map(_DATE.match, first))
    is_code = all(map(_CODE.fullmatch, first)) and len({re.sub(r"\d", "", x) for x in first}) == 1
    is_other = names_a_person(name) or unit_ids([name]) or names_a_code(name)
    if not (is_named or ((is_date or is_code) and not is_other)):
        return None
    column = by_day(column) if is_date else column
    values = pc.unique(column).drop_null()
    size = (len(column) - column.null_count) / max(len(values), 1)
    # A few codes are more often grades or stages, and many dates are a time series.
    is_shaped = size >= 10 and (len(values) <= 100 if is_date else len(values) >= 6)
    is_batch = is_shaped or (is_named and size >= 3 and not set(map(str.lower, first)) <= _FLAGS)
    return np.asarray(pc.index_in(column, values).fill_null(-1), np.intp) if is_batch else None


def _outcomes(samples: Samples, rows: Integers) -> Iterator[tuple[Integers, Floats]]:
    """Yield each target's labelled rows, and its columns on the scale of a 0/1 outcome."""
    for name, task in samples.schema.tasks.items():
        labels = encode(samples.table[name].take(rows), task)
        known, labels = rows[~np.isnan(labels)], labels[~np.isnan(labels)]
        if len(known) < MIN_ROWS:
            continue
        if task.has_classes:
            yield known, 1.0 * (labels[:, None] == np.unique(labels))
        elif task.has_events:
            # Log-rank scores, so that a site with shorter follow-up has no other outcome for that.
            events = samples.outcome.had_event[known]
            _, time, leaving = np.unique(labels, return_inverse=True, return_counts=True)
            hazard = np.bincount(time, events) / leaving[::-1].cumsum()[::-1]
            yield known, (events - hazard.cumsum()[time])[:, None]
        else:
            yield known, 3**0.5 * pd.DataFrame(labels).rank(pct=True).to_numpy()


def _explained(outcome: Floats, codes: Integers) -> float:
    """Return the share of variance that the levels explain, or 0 if it is slight or by chance."""
    centred, sizes = (outcome - outcome.mean(axis=0)).T, np.bincount(codes)
    variance = outcome.var(axis=0, ddof=1)

    def share(codes: Integers) -> float:
        between = [(np.bincount(codes, column) ** 2 / sizes).sum() for column in centred]
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = 1 - (variance * (len(codes) - 1) - between) / variance / (sizes - 1).sum()
        return float(shares[shares > _MIN_SPREAD**2 * variance].max(initial=0))

    # A permutation test at 1%. An F test would take one event in a tiny site for an effect.
    found, random = share(codes), np.random.default_rng(0)
    is_clear = found and sum(share(random.permutation(codes)) >= found for _ in range(199)) <= 1
    return found if is_clear else 0.0


def _told_apart(
    samples: Samples, name: str, rows: Integers, codes: Integers, outcome: Floats
) -> float:
    """Return how often the features say which of two rows has which level, or 0 if seldom."""
    names = [other for other in samples.schema.features if other != name]
    if not (names := names[:: len(names) // _FEATURES + 1]):
        return 0.0
    size = int(np.clip(_CELLS // len(names), 500, 5_000))
    inputs, codes = _inputs(samples, names, rows[:size]), codes_of(codes[:size])
    # A ridge regression for each level, which predicts every row from the others.
    ideal = (codes[:, None] == np.arange(count(codes))) / np.bincount(codes)
    basis, singular, _ = np.linalg.svd(inputs, full_matrices=False)
    basis *= singular / np.sqrt(singular**2 + inputs.shape[1])
    residuals = ideal - ideal.mean(axis=0) - basis @ (basis.T @ ideal)
    scores = ideal - residuals / (1 - 1 / len(codes) - (basis**2).sum(axis=1, keepdims=True))
    # Paired rows share their outcome, so that a true marker of it is no mark of the batch.
    # If the outcome all but is the batch, nothing can tell the two apart, and any pairs do.
    for order in (np.lexsort(outcome[:size].T), np.arange(len(codes))):
        differs = np.diff(codes[order]) != 0
        one, other = order[:-1][differs], order[1:][differs]
        if len(one) >= MIN_ROWS:
            break
    gap, pairs = scores[one] - scores[other], np.arange(len(one))
    right = (gap[pairs, codes[one]] > gap[pairs, codes[other]]).sum()
    is_clear = right > max(_MIN_TOLD_APART * len(one), len(one) / 2 + 1.25 * len(one) ** 0.5)
    return float(right / len(one)) if is_clear else 0.0


def _inputs(samples: Samples, names: list[str], rows: Integers) -> Floats:
    """Return standardised ranks, with indicators for blanks and for up to 20 categories each."""
    columns: list[Floats] = []
    for name in names:
        values = as_numbers(samples.table[name].take(rows))
        is_category = samples.schema.features[name] == "categorical"
        columns += list(1.0 * (np.unique(values)[:20, None] == values)) if is_category else [values]
    ranks = pd.DataFrame(np.transpose(columns)).rank(pct=True).to_numpy()
    inputs = np.column_stack([np.nan_to_num(ranks, nan=0.5), np.isnan(ranks)])
    inputs = inputs[:, np.ptp(inputs, axis=0) > 0]
    return np.asarray((inputs - inputs.mean(axis=0)) / inputs.std(axis=0))


def by_day(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The samples of one run have the same day, but not the same time."""
    return pc.replace_substring_regex(column.cast(pa.string()), r"(\d)[ T]\d\d?:\d\d.*", r"\1")
