"""From the outcome's cells to a task and its labels: classes, numbers, or times to events."""

import re
from collections import Counter
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.core.arrays import Mask
from heldout.core.schema import Finding
from heldout.core.task import Task, TaskKind, task_for
from heldout.errors import HeldoutError
from heldout.phrases import counted, quoted, some
from heldout.reading.categories import spelling_key
from heldout.reading.columns import ColumnReader
from heldout.reading.formats.source import LIMITS

_LARGEST_WEIGHT = 1e30  # Products of four sums of weights stay finite.
_OBVIOUS_PAIRS = [("0", "1"), ("false", "true"), ("no", "yes")]
# YAML turns each of these words into a boolean, so the config no longer says which it was.
_BOOLEAN_WORDS = {True: ("true", "yes", "on", "1"), False: ("false", "no", "off", "0")}
_NO_EVENT = {"0": "1", "false": "true", "no": "yes"}
_EITHER_WAY = re.compile("cens|cnsr|alive|living|surviv", re.I)
"""Under such a name, 1 means the event in some tables, and its absence in others."""
_COMPETING = (
    "List the codes of competing events in data.competing, since to censor or delete those rows "
    "would overstate the risk."
)


def task_of(
    labels: pa.ChunkedArray,
    kind: TaskKind,
    positive: str | bool | None,
    *,
    name: str,
    prefix: str = "data.",
) -> Task:
    """Check labels against the declared task, and put their classes in order.

    Messages name the keys with `prefix`, which is "--" on the command line.
    """
    counts = pc.value_counts(labels.drop_null())
    if len(counts) == 0:
        raise HeldoutError(f"The target {quoted(name)} has no labels. Check {prefix}target.")
    if not task_for(kind).has_classes:
        if len(counts) == 1:
            raise HeldoutError(f"The target {quoted(name)} has one value, so nothing to predict.")
        return task_for(kind)
    if len(counts) > LIMITS["classes"]:
        raise HeldoutError(
            f"The target {quoted(name)} has {len(counts):,} different labels, and the limit is "
            f"{LIMITS['classes']:,} classes. For quantities, set {prefix}task to regression."
        )

    rows = Counter({item["values"]: item["counts"] for item in counts.to_pylist()})
    classes = sorted(rows, key=_natural_order)
    shown = ", ".join(f"{quoted(word)} ({counted(n, 'row')})" for word, n in rows.most_common(6))
    shown += ", ..." if len(rows) > 6 else ""
    found = f"The target {quoted(name)} has {counted(len(rows), 'class', 'classes')}: {shown}."
    if twins := [word for word in classes if word.endswith(".") and word[:-1] in rows]:
        raise HeldoutError(
            f"{found} {quoted(twins[0][:-1])} and {quoted(twins[0])} are two spellings of one "
            "label. Spell each label one way."
        )
    if len(classes) == 1:
        raise HeldoutError(f"{found} A classifier needs at least two.")
    if _are_quantities(classes):
        raise HeldoutError(f"{found} These are quantities: set {prefix}task to regression.")
    if not task_for(kind).has_threshold:
        return task_for(kind, classes=tuple(classes))
    if len(classes) > 2:
        raise HeldoutError(
            f"{found} A binary task has two. Correct the labels, or set {prefix}task to "
            "multiclass or regression."
        )
    chosen = positive_class(classes, positive, prefix)
    return task_for(kind, classes=(*(word for word in classes if word != chosen), chosen))


def positive_class(classes: list[str], positive: str | bool | None, prefix: str) -> str:
    by_key = {spelling_key(word): word for word in classes}
    if isinstance(positive, str) and positive in classes:
        return positive
    if positive is None:
        wanted = [yes for no, yes in _OBVIOUS_PAIRS if by_key.keys() == {no, yes}]
    elif isinstance(positive, bool):
        wanted = list(_BOOLEAN_WORDS[positive])
    else:
        wanted = [spelling_key(positive)]
    if matches := [by_key[key] for key in wanted if key in by_key]:
        return matches[0]
    problem = "is needed" if positive is None else f"is {quoted(positive)}"
    raise HeldoutError(
        f"{prefix}positive {problem}, and the classes are {some(classes)}. "
        "Set it to the class that the probability should be about."
    )


def _number(word: str) -> float | None:
    try:
        number = float(word)
    except ValueError:
        return None
    return number if np.isfinite(number) else None


def _natural_order(word: str) -> tuple[bool, float, str, str]:
    """Put 2 before 10, and keep the order whatever the letter case or the counts."""
    number = _number(word)
    return number is None, number or 0.0, spelling_key(word), word


def _are_quantities(classes: list[str]) -> bool:
    numbers = [number for word in classes if (number := _number(word)) is not None]
    return len(numbers) == len(classes) > 20 and not all(map(float.is_integer, numbers))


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
    """`known` are the study's words, if the column is an external set's."""
    words = reader.categories(name, known)
    if words.null_count:
        problem = (
            "does not say whether the event happened. Fill it in. If it stands for another kind "
            f"of event, give that a code. {_COMPETING}"
        )
        raise reader.cells.error(name, np.asarray(words.is_null()), problem)
    return words


def competing_words(name: str, found: list[str], given: list[str]) -> list[str]:
    by_key = {spelling_key(word): word for word in found}
    if absent := [word for word in given if spelling_key(word) not in by_key]:
        raise HeldoutError(
            f"data.competing lists {some(absent)}, and the event column {quoted(name)} holds "
            f"{some(sorted(found), 6)}. Correct the code."
        )
    return [by_key[spelling_key(word)] for word in given]


def other_words(where: str, found: list[str], competing: list[str]) -> list[str]:
    """Return the words for the event and for censoring."""
    if len(rest := sorted({*found} - {*competing})) > 2:
        raise HeldoutError(
            f"{where}: there are the event codes {some(rest, 6)}, but only one can be the event, "
            f"and one censoring. Correct any code that is a mistake. {_COMPETING}"
        )
    return rest


def word_for_events(name: str, found: list[str], positive: str | bool | None) -> str:
    """With only one word, every row has the event or none does."""
    if len(found := list(found)) == 1:
        key = spelling_key(found[0])
        others = {**_NO_EVENT, **{yes: no for no, yes in _NO_EVENT.items()}}
        found += [others[key]] if key in others else []
        if isinstance(positive, str) and spelling_key(positive) not in map(spelling_key, found):
            found.append(positive)
    if positive is not None or not _EITHER_WAY.search(name):
        with suppress(HeldoutError):
            return positive_class(found, positive, "data.")
    raise HeldoutError(
        f"Besides any competing events, the event column {quoted(name)} holds {some(found)}. Set "
        "data.positive to the one that means that the event happened. The other must mean that "
        "follow-up ended without any event. For `heldout init`, the flag is --positive."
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


def read_weights(
    reader: ColumnReader, name: str, labelled: Mask, key: str = "data.weight"
) -> tuple[pa.ChunkedArray, Mask]:
    """Also return the labelled rows that stand for someone. The others are left out."""
    column, cells = reader.numbers(name, f"{key} takes numbers."), reader.cells
    weights = np.asarray(column)
    for wrong, problem in (
        (np.isnan(weights), "is no weight. Fill it in, or write 0 to leave the row out."),
        (weights < 0, "is negative, and a weight says how many a row stands for. Correct it."),
        (
            (weights > _LARGEST_WEIGHT) | ((weights > 0) & (weights < 1 / _LARGEST_WEIGHT)),
            f"is outside the range of a weight, {1 / _LARGEST_WEIGHT:g} to {_LARGEST_WEIGHT:g}. "
            "Correct it, or rescale the column.",
        ),
    ):
        if (wrong & labelled).any():
            raise cells.error(name, wrong & labelled, problem)
    counted_rows = labelled & (weights > 0)
    if labelled.any() and not counted_rows.any():
        raise HeldoutError(f"{cells.path}, column {quoted(name)}: every weight is 0. Correct them.")
    if zeros := int(labelled.sum() - counted_rows.sum()):
        message = f"Left out {counted(zeros, 'row')} with a weight of 0 in {quoted(name)}."
        reader.findings.append(
            Finding(check="zero_weights", count=zeros, columns=[name], message=message)
        )
    return column, counted_rows
