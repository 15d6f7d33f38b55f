"""`heldout init --validate`: the models of a study that trains nothing."""

import re
from collections.abc import Sequence

import numpy as np

from heldout.audit.validation_size import for_risks
from heldout.core.arrays import Floats
from heldout.core.task import metric_name
from heldout.errors import HeldoutError
from heldout.init.presets import Keys, Preset
from heldout.models.column import as_risks
from heldout.phrases import counted, listed, only_if, quoted
from heldout.reading.columns import ColumnReader

_LONGEST_NAME = 24


def models_of(columns: Sequence[str]) -> dict[str, Keys]:
    """Name each model after its column, if that makes a short name."""
    models: dict[str, Keys] = {}
    for column in dict.fromkeys(columns):
        name = re.sub(r"[^a-z0-9]+", "_", column.lower()).strip("_")
        name = name if 0 < len(name) <= _LONGEST_NAME else "published"
        name += only_if(name in models, f"_{len(models) + 1}")
        models[name] = {"kind": "column", "column": column}
    return models


def validation_preset(columns: Sequence[str]) -> Preset:
    reason = (
        f"split.method is none: every row tests {listed(map(quoted, columns))} as published, and "
        "nothing is trained."
    )
    return Preset({}, models_of(columns), {}, 0, [reason])


def read_risks(reader: ColumnReader, name: str) -> Floats:
    """Numbers up to 100 may be points as well as percentages, so only a sign settles that."""
    column = reader.numbers(name)
    if blanks := column.null_count:
        raise HeldoutError(
            f"{quoted(name)} is blank in {counted(blanks, 'row')}. Fill those in or remove them."
        )
    numbers = np.asarray(column)[:, None]
    has_sign = np.array([reader.learned[name].unit == "%"])
    return as_risks(numbers, has_sign, [name], "the data")[:, 0]


def shortage_for(risks: Floats, positives: int, rows: int) -> tuple[bool, str]:
    """Say whether rows are lacking. It takes the count of outcomes, and no score."""
    needs = for_risks(risks, positives / rows)
    asked = listed(f"{count:,} for the {metric_name(name)}" for name, count in needs.items())
    sentence = (
        f"For precise estimates, Riley's criteria for a validation study ask for these numbers of "
        f"rows: {asked}. There are {rows:,}."
    )
    return rows < max(needs.values(), default=0), only_if(needs, sentence)
