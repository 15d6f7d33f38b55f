"""The columns that a glm's `splines`, `missing_indicators` and `reference` name."""

from collections.abc import Mapping, Sequence

from heldout.data.names import ColumnFinder
from heldout.errors import HeldoutError
from heldout.phrases import only_if, quoted
from heldout.tasks.task import Task

_SOURCE = "the model's list of features"


def spline_columns(splines: Sequence[str], kinds: Mapping[str, str], key: str) -> list[str]:
    finder = ColumnFinder(kinds, _SOURCE)
    names = [finder.find(name, f"{key}splines") for name in splines]
    for name in names:
        if kinds[name] != "numeric":
            raise HeldoutError(
                f"{key}splines: {quoted(name)} is a {kinds[name]} column, and a spline needs "
                "numbers. Remove it from the list."
            )
    return names


def flagged_columns(names: Sequence[str], kinds: Mapping[str, str], key: str) -> list[str]:
    return [ColumnFinder(kinds, _SOURCE).find(name, f"{key}missing_indicators") for name in names]


def reference_levels(
    reference: Mapping[str, str],
    kinds: Mapping[str, str],
    task: Task,
    targets: Sequence[str],
    key: str,
) -> dict[str, str]:
    """A multiclass target has a reference level too."""
    finder = ColumnFinder([*kinds, *only_if(task.has_an_output_per_class, list(targets))], _SOURCE)
    levels = {finder.find(name, f"{key}reference"): level for name, level in reference.items()}
    for name in levels:
        if kinds.get(name, "categorical") != "categorical":
            raise HeldoutError(
                f"{key}reference: {quoted(name)} is a {kinds[name]} column, which has no levels. "
                "Remove it here, or list it in data.categorical."
            )
    return levels
