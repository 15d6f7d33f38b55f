"""What `heldout init` proposes for single columns: their types, and a time to an event."""

import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.core.arrays import Floats
from heldout.core.samples import Samples
from heldout.errors import HeldoutError
from heldout.phrases import quoted
from heldout.reading.categories import rows_by_word
from heldout.reading.columns import ColumnReader
from heldout.reading.names import names_a_code, names_a_sampling_weight
from heldout.reading.outcomes import read_weights
from heldout.reading.tables import Cells
from heldout.splits.units import count, duplicate_codes

_NUMBER = r"^\d+(\.\d+)?$"
# Not 12kg, 120H or ERR01, which are found among measurements.
_CODE = r"(?i)^([a-z]{1,2}-?\d\d[\da-z.]*|\d{4,}[a-z])$"
_ANY_CODE = r"(?i)^([a-z]+[-.]?\d|\d+[-.]?[a-z])[-\da-z.]*$"

_TIME = re.compile(
    r"time|days?|weeks?|months?|years?|yrs|dur|fu|follow|tenure|surv|^(os|pfs|dfs|rfs)", re.I
)
_EVENT = re.compile(r"event|status|dea[dt]|died|censor|relapse|recur|fail|churn|fustat", re.I)
_IN_DAYS = (7, 30, 90, 180, 365, 730, 1095, 1825, 3650, 7300)
_IN_MONTHS = (1, 3, 6, 12, 24, 36, 60, 120, 240)
_STILL_FOLLOWED = 1 / 3
_LONGEST_IN_MONTHS = 400


def holds_codes(reader: ColumnReader, name: str) -> bool:
    """Whether a column would be refused, and data.categorical is what it needs."""
    column = reader.present(name)
    if column.type != pa.string():
        return False
    with suppress(pa.ArrowInvalid):
        column.cast(pa.float64())
        return False
    if not are_codes(name, column):
        return False
    try:
        reader.infer(name)
    except HeldoutError:
        return True
    return False


def are_codes(name: str, column: pa.ChunkedArray) -> bool:
    """Whether numbers and words such as 428 and V57 are codes, not measurements with a typo."""
    is_number = pc.match_substring_regex(column, _NUMBER)
    words, numbers = column.filter(pc.invert(is_number)), column.filter(is_number)
    is_named = names_a_code(name)
    if not pc.all(pc.match_substring_regex(words, _ANY_CODE if is_named else _CODE)).as_py():
        return False
    if is_named or len(pc.unique(words)) >= 5 or not len(numbers):
        return True
    # Measurements have decimals, seldom repeat, or fill their range.
    cells = np.asarray(numbers.cast(pa.float64()))
    low, high = np.quantile(cells, [0.1, 0.9])
    distinct = len(np.unique(cells))
    is_sparse = 2 * distinct < min(len(cells), high - low)
    return bool(len(words) > 1 and (cells % 1 == 0).mean() > 0.5 and is_sparse)


def may_be_weights(reader: ColumnReader, name: str) -> bool:
    with suppress(HeldoutError):
        return names_a_sampling_weight(name) and bool(len(reader.numbers(name).drop_null()))
    return False


def weight_by_word(reader: ColumnReader, name: str, weight: str | None) -> Mapping[str, float]:
    """Return each class's weight or, without sound weights, its rows. The audit names a fault."""
    words = reader.categories(name)
    if weight:
        with suppress(HeldoutError):
            weights, kept = read_weights(reader, weight, np.asarray(words.is_valid()))
            table = pa.table({"word": words, "weight": weights}).filter(kept)
            totals = table.group_by("word").aggregate([("weight", "sum")]).to_pydict()
            return dict(zip(totals["word"], totals["weight_sum"], strict=True))
    return rows_by_word(words)


def horizon_for(name: str, times: Floats) -> tuple[float, str]:
    """Return the latest customary time that a third of the rows outlast, and why."""
    latest = float(np.quantile(times, 1 - _STILL_FOLLOWED, method="lower"))
    rounded = [step * 10.0**power for power in range(-6, 13) for step in (1, 2, 3, 5)]
    customary: tuple[float, ...] = ()
    if "month" in name.lower():
        customary = _IN_MONTHS
    elif "day" in name.lower() or (
        times.max() > _LONGEST_IN_MONTHS and not re.search("hour|min|sec|cycle|km|mile", name, re.I)
    ):
        customary = _IN_DAYS
    fitting = (
        [its for its in steps if latest / 4 < its < latest] for steps in (customary, rounded)
    )
    horizon = float(f"{next(filter(None, fitting), [times.max() / 2])[-1]:.6g}")
    reason = (
        "it is the latest customary time that a third of the rows outlast "
        f"({np.mean(times > horizon):.0%} do). "
        "Set the time that matters to your question"
    )
    return horizon, reason


def question_about_events(cells: Cells, target: str) -> str | None:
    """Ask if the target and another column are named like a time and its event."""

    def is_event(name: str) -> bool:
        return bool(_EVENT.search(name)) and len(pc.unique(cells.text(name).drop_null())) in (2, 3)

    def is_time(name: str) -> bool:
        values = cells.text(name).drop_null()
        are_numbers = pc.all(pc.match_substring_regex(values, r"^\s*[\d.,]+\s*$")).as_py()
        return bool(_TIME.search(name) and are_numbers) and len(pc.unique(values)) > 5

    others = [name for name in cells.table.column_names if name != target]
    pair: tuple[str | None, str | None]
    if is_event(target):
        pair = next((name for name in others if _TIME.search(name) and is_time(name)), None), target
    else:
        pair = target if is_time(target) else None, next(filter(is_event, others), None)
    if None in pair:
        return None
    time, event = map(quoted, pair)
    return (
        f"Is {time} the time until {event}, or until follow-up ended? Then some rows are censored, "
        f"and each column gives the other away. Start again with --target {time} --event {event}."
    )


def namesakes(names: list[str], outcomes: list[str]) -> list[str]:
    """Return the columns that are named like the time or the event, as `years5` is like `years`."""
    stems = {re.sub(r"[\W\d_]+$", "", name.lower()) for name in outcomes}
    return [name for name in names if re.sub(r"[\W\d_]+$", "", name.lower()) in stems - {""}]


def are_coarse(samples: Samples) -> bool:
    """Whether many rows repeat another by chance.

    Nearly as many then do once each column is shuffled. And unlike copies, or one patient's rows,
    they differ in their outcome at least half as much as any two rows.
    """
    features, rows = list(samples.schema.features), len(samples)
    if set(samples.schema.inputs) != set(features):  # Texts and images don't coincide.
        return False
    codes = duplicate_codes(samples.table, features)
    if (repeats := rows - count(codes)) < rows / 10:
        return False
    for labelled, outcome in samples.outcome.targets():
        ranks = pd.Series(outcome.values).rank()
        within = ranks.groupby(codes[labelled]).transform("var").mean()
        if not within > ranks.var() / 2:
            return False
    order = np.random.default_rng(0).permutation
    shuffled = pa.table({name: samples.table[name].take(order(rows)) for name in features})
    return rows - count(duplicate_codes(shuffled, features)) > 0.8 * repeats
