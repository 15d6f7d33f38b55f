"""Units: the sets of rows that must not part, by group and as copies.

A unit is a code per row. Codes run from 0 in the order of each unit's first row.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from heldout.core.arrays import Integers
from heldout.core.samples import NEAR_COPIES, Samples


def codes_of(values: pa.ChunkedArray | Integers) -> Integers:
    """Give equal values equal codes. Null is a value."""
    if isinstance(values, np.ndarray):
        return pd.factorize(values)[0]
    return np.asarray(pc.index_in(values, pc.unique(values), skip_nulls=False), np.intp)


def group_codes(samples: Samples) -> Integers:
    group = samples.schema.group
    return np.arange(len(samples)) if group is None else codes_of(samples.table[group])


def duplicate_codes(table: pa.Table, features: Sequence[str]) -> Integers:
    """Give copies one code: rows with identical features, or with nearly one text or image."""
    codes = _identical(table, features)
    return tie(codes, codes_of(table[NEAR_COPIES])) if NEAR_COPIES in table.column_names else codes


def _identical(table: pa.Table, features: Sequence[str]) -> Integers:
    """Rows with no feature at all are not alike."""
    has_value = np.zeros(len(table), bool)
    for name in features:
        if has_value.all():
            break
        has_value |= np.asarray(table[name].is_valid())

    # Each column parts the rows that are still alike, and those left alone drop out.
    rows = np.flatnonzero(has_value)
    alike = np.zeros(len(rows), np.intp)
    for name in features:
        if not len(rows):
            break
        alike = codes_of(alike * len(rows) + codes_of(table[name].take(rows)))
        shared = np.bincount(alike)[alike] > 1
        rows, alike = rows[shared], alike[shared]

    codes = np.arange(len(table))
    codes[rows] = len(table) + alike
    return codes_of(codes)


def tie(first: Integers, second: Integers) -> Integers:
    """Join rows that share either code, directly or through other rows."""
    offset = count(first)
    size = offset + count(second)
    links = coo_array((np.ones(len(first), bool), (first, offset + second)), shape=(size, size))
    _, components = connected_components(links, directed=False)
    return codes_of(components[first].astype(np.intp))


def count(units: Integers) -> int:
    return int(units.max(initial=-1)) + 1


def first_rows(units: Integers) -> Integers:
    """Return, for each row, the first row of its unit."""
    return np.unique(units, return_index=True)[1][units]
