"""From the target's cells to a task and its labels."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Floats
from heldout.data.categories import spelling_key
from heldout.data.limits import LIMITS
from heldout.errors import HeldoutError
from heldout.phrases import counted, quoted, some
from heldout.tasks import TaskKind, task_for
from heldout.tasks.task import Task

_OBVIOUS_PAIRS = [("0", "1"), ("false", "true"), ("no", "yes")]
# YAML turns each of these words into a boolean, so the config no longer says which it was.
_BOOLEAN_WORDS = {True: ("true", "yes", "on", "1"), False: ("false", "no", "off", "0")}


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


def encode(labels: pa.ChunkedArray, task: Task) -> Floats:
    """Return the values for regression, or else each label's position in `task.classes`."""
    if task.has_classes:
        labels = pc.index_in(labels, pa.array(task.classes, pa.string()))
    return np.asarray(labels.cast(pa.float64()))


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
