"""Warnings about columns that seem to have another role than the one they were given."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa

from heldout.audit.inspected import Inspected, are_whole, as_numbers, neighbours
from heldout.config.split import Split
from heldout.core.arrays import Floats, Integers
from heldout.core.ids import SAMPLE_ID
from heldout.core.samples import Samples, computed_columns, type_of
from heldout.core.schema import Finding
from heldout.phrases import fold_name, only_if, quoted
from heldout.reading.names import names_a_person, unit_ids

_ID_NAME = re.compile(r"(?i:(^|[\W_])u?id|#)$|[a-z]U?I[dD]$")
_DATES_AND_TIMES = ("date", "time-of-day")
_MIN_GROUPS = 5
SURE_GROUPS = 10
"""With fewer values, a column such as `study_id` may well be a category."""
_ALIKE = 0.4
_PAIRS = 2_000
_COLUMNS_COMPARED = 200


def identifiers(inspected: Inspected) -> Iterator[Finding]:
    for name in inspected.whole_features:
        kind = inspected.samples.schema.features[name]
        column = inspected.samples.table[name].drop_null()
        values = as_numbers(column)
        distinct = len(np.unique(values))
        if distinct < 0.95 * len(values) or distinct < 20:
            continue
        census = inspected.census(name)
        # Whole numbers are a quantity unless they fill their range or have an identifier's name.
        is_serial = _ID_NAME.search(name) or values.max() <= values.min() + 2 * census.rows
        if census.values >= 0.95 * census.rows and (kind == "categorical" or is_serial):
            yield Finding(
                check="identifier",
                count=census.values,
                columns=[name],
                message=f"{quoted(name)} differs in nearly every row, like an identifier. "
                "Make it data.id, or list it in data.exclude or, if it is free text, in data.text.",
            )


def without_a_role(samples: Samples) -> list[str]:
    """Return the features, and the columns that the study doesn't use."""
    schema = samples.schema
    has_role = {SAMPLE_ID, schema.id, schema.split_column, schema.smiles}
    has_role |= {*schema.outcomes, *schema.text, *schema.images, *computed_columns(schema)}
    return [name for name in samples.table.column_names if name not in has_role]


def hidden_groups(inspected: Inspected, split: Split, cluster: str | None) -> Iterator[Finding]:
    """Look for a column whose values, such as patients, lie on both sides of the split.

    Excluded columns count too: leaving the patient out of the features stops no leak.
    """
    schema, table = inspected.samples.schema, inspected.samples.table
    compared = [as_numbers(table[name]) for name in list(schema.features)[:_COLUMNS_COMPARED]]
    features = _Features(np.reshape(compared, (len(compared), len(table))).T)

    units = set(unit_ids([name for name in table.column_names if name != SAMPLE_ID]))
    found: dict[str, Floats] = {}
    measured = schema.features.keys() - inspected.whole_features - units
    measured |= set(schema.lists.values())  # Their items are the features.
    for name in (n for n in without_a_role(inspected.samples) if n not in measured):
        column = table[name]
        if name not in schema.features:
            with suppress(pa.ArrowInvalid):
                column = column.cast(pa.float64())
        values = np.where(column.is_valid(), as_numbers(column), np.nan)
        if name in units:
            census = inspected.census(name)
            if census.parted and census.values >= _MIN_GROUPS:
                found[name] = values
        elif _looks_like_groups(name, values, type_of(column), inspected, features):
            found[name] = values

    for name, values in found.items():
        if cluster and fold_name(name) == fold_name(cluster):
            continue
        # A patient's age looks like a group only because the patient is one.
        if name not in units and any(_is_finer(other, values) for other in found.values()):
            continue
        groups = inspected.census(name).values
        # A time or a supplied split may put one patient's rows in several partitions on purpose.
        is_leak = name in units and groups >= SURE_GROUPS and split.method == "random"
        is_error = is_leak and name not in split.ungrouped
        yield Finding(
            check="possible_group",
            level="error" if is_error else "warning",
            count=groups,
            columns=[name],
            message=f"The {groups:,} values of {quoted(name)} look like groups of related rows, "
            "and this split puts some on both sides. If the score should hold for new ones, set "
            f"split.group to {quoted(name)}."
            + only_if(is_error, " If it is meant for known ones, list it in split.ungrouped.")
            + only_if(
                split.method == "time" and not cluster,
                " If it is meant for later rows of known ones, set evaluate.cluster.",
            ),
        )


def repeated_units(samples: Samples, cluster: str | None) -> Iterator[Finding]:
    """Without a split, a patient's several rows leak nothing, but make intervals too narrow."""
    for name in [] if cluster else unit_ids(without_a_role(samples)):
        values = samples.table[name].drop_null()
        if _MIN_GROUPS <= (groups := len(values.unique())) < len(values):
            yield Finding(
                check="repeated_units",
                count=groups,
                columns=[name],
                message=f"The {groups:,} values of {quoted(name)} look like groups of related "
                "rows, and the intervals take all rows as independent, so they may be too narrow. "
                f"Set split.group to {quoted(name)}.",
            )


class _Features:
    def __init__(self, values: Floats) -> None:
        self._values = values
        counts = [np.unique(column, return_counts=True)[1] for column in values.T]
        self._distinct = np.array([len(count) for count in counts])
        self._vary = np.array([count.max() < 0.9 * len(values) for count in counts], bool)

    def attributes(self, first: Integers, second: Integers, groups: int) -> int:
        """Count the coarser features that paired rows always share, as a patient's sex."""
        every = len(first) // _PAIRS + 1
        equal = self._values[first[::every]] == self._values[second[::every]]
        return int(((equal.mean(axis=0) >= 0.99) & self._vary & (self._distinct < groups)).sum())


def _looks_like_groups(
    name: str, values: Floats, kind: str, inspected: Inspected, features: _Features
) -> bool:
    if kind in _DATES_AND_TIMES or not are_whole(values):
        return False
    has_id_name, is_person = bool(_ID_NAME.search(name)), names_a_person(name)
    is_quantity = kind == "numeric" and not has_id_name
    first, second, equal = neighbours(values)
    pairs = first[equal], second[equal]
    sampled = int((~np.isnan(values)).sum() - equal.sum())
    has_pairs = sampled >= _MIN_GROUPS and equal.sum() >= 30
    likeness = inspected.likeness(*pairs) if has_pairs else 0.0
    if has_pairs and kind == "numeric":
        # In a quantity, rows with the next value are nearly as alike as rows with the same.
        likeness -= inspected.likeness(*_pairs_one_value_apart(values))
    if is_quantity and not is_person and likeness < _ALIKE:
        return False  # This spares a table of counts the census of each column.

    census = inspected.census(name)
    groups = census.values
    if not (census.parted > 0.25 and _MIN_GROUPS <= groups <= 0.8 * census.rows):
        return False
    # An ID with few values, or with very many rows for each, is more often a category's code.
    if is_person or (has_id_name and groups >= max(20, census.rows / 20)):
        return True
    if not has_pairs or (is_quantity and groups > census.rows / 2):
        return False
    attributes = features.attributes(*pairs, sampled)
    if likeness >= _ALIKE:
        return groups >= 20 or attributes > 0 or has_id_name
    return attributes >= 2 and groups >= 20


def _pairs_one_value_apart(values: Floats) -> tuple[Integers, Integers]:
    rows = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    _, starts, rank, sizes = np.unique(
        values[rows], return_index=True, return_inverse=True, return_counts=True
    )
    beside = np.where(rank + 1 < len(sizes), rank + 1, rank - 1)
    return rows, rows[starts[beside] + np.arange(len(rows)) % sizes[beside]]


def _is_finer(fine: Floats, coarse: Floats) -> bool:
    first, second, equal = neighbours(fine)
    is_nested = equal.any() and (coarse[first[equal]] == coarse[second[equal]]).mean() >= 0.99
    return bool(is_nested and len(np.unique(fine)) > len(np.unique(coarse)))
