"""The columns whose type `heldout init` writes into the config."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.data.columns import ColumnReader
from heldout.data.hints import names_a_code
from heldout.errors import HeldoutError

_NUMBER = r"^\d+(\.\d+)?$"
# Not 12kg, 120H or ERR01, which are found among measurements.
_CODE = r"(?i)^([a-z]{1,2}-?\d\d[\da-z.]*|\d{4,}[a-z])$"
_ANY_CODE = r"(?i)^([a-z]+[-.]?\d|\d+[-.]?[a-z])[-\da-z.]*$"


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
