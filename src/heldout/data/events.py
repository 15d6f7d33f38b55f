"""Reading a time to an event: the times, and which of them were censored."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.data.categories import spelling_key
from heldout.data.columns import ColumnReader
from heldout.data.labels import positive_class
from heldout.errors import HeldoutError
from heldout.phrases import only_if, quoted, some

_NO_EVENT = {"0": "1", "false": "true", "no": "yes"}
_EITHER_WAY = re.compile("cens|cnsr|alive|living|surviv", re.I)
"""Under such a name, 1 means the event in some tables, and its absence in others."""
_COMPETING = (
    "heldout doesn't model competing risks, and to censor or delete the rows with a competing "
    "event would overstate the risk. It can predict a combined endpoint, such as recurrence or "
    "death: give every kind of event one code, and name the outcome as combined."
)


def read_times(reader: ColumnReader, name: str) -> pa.ChunkedArray:
    times = reader.numbers(name, "Give the time from the start of follow-up, as a number.")
    if times.null_count:
        problem = "is no time. Give the last time at which the row was followed, or delete the row."
        raise reader.cells.error(name, np.asarray(times.is_null()), problem)
    if (negative := np.asarray(times) < 0).any():
        problem = "is a negative time. Correct it, or delete the row."
        raise reader.cells.error(name, negative, problem)
    return times


def read_events(reader: ColumnReader, name: str, known: list[str]) -> pa.ChunkedArray:
    """`known` are the words that the column must keep to, if it is an external set's."""
    words = reader.categories(name, known)
    if words.null_count:
        problem = (
            "does not say whether the event happened. Fill it in. If it stands for another kind "
            f"of event, it is no missing value. {_COMPETING}"
        )
        raise reader.cells.error(name, np.asarray(words.is_null()), problem)
    if len(found := sorted({*known, *pc.unique(words).to_pylist()})) > 2:
        raise HeldoutError(
            f"{reader.cells.path}, column {quoted(name)}: there are the event codes "
            f"{some(found, 6)}{only_if(known, ', with those of the study')}, but there can be only "
            "two: one for the event, and one for censoring. Correct any code that is a mistake. "
            f"{_COMPETING}"
        )
    return words


def word_for_events(name: str, words: pa.ChunkedArray, positive: str | bool | None) -> str:
    """With only one word, every row has the event or none does."""
    found: list[str] = sorted(pc.unique(words).to_pylist())
    if len(found) == 1:
        key = spelling_key(found[0])
        others = {**_NO_EVENT, **{yes: no for no, yes in _NO_EVENT.items()}}
        found += [others[key]] if key in others else []
        if isinstance(positive, str) and spelling_key(positive) not in map(spelling_key, found):
            found.append(positive)
    if positive is not None or not _EITHER_WAY.search(name):
        with suppress(HeldoutError):
            return positive_class(found, positive, "data.")
    raise HeldoutError(
        f"The event column {quoted(name)} holds {some(found)}. Set data.positive to the one that "
        "means that the event happened. The other must mean that follow-up ended without any "
        "event. For `heldout init`, the flag is --positive."
    )


def check_follow_up(
    times: pa.ChunkedArray, events: pa.ChunkedArray, horizon: float, source: object
) -> None:
    if not pc.any(events).as_py():
        raise HeldoutError(
            f"{source} has no event: every row is censored. Check data.event and data.positive."
        )
    first, last = pc.min(times.filter(events)).as_py(), pc.max(times).as_py()
    if horizon >= last:
        raise HeldoutError(
            f"data.horizon is {horizon:g}, but no row of {source} is followed beyond {last:g}. "
            f"Some must outlast it, so choose less, such as {0.998 * last:.4g}, in the target's "
            "units."
        )
    if horizon < first:
        raise HeldoutError(
            f"data.horizon is {horizon:g}, but the first event in {source} is at {first:g}. "
            "Choose a later one, in the target's units."
        )
