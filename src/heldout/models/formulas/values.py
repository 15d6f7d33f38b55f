"""An expression's value in each row, and its checks against a table."""

import math
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.core.arrays import Floats, Mask
from heldout.core.ids import SAMPLE_ID, first_ids
from heldout.errors import HeldoutError
from heldout.models.formulas.syntax import OPERATIONS, Expression, nodes_of
from heldout.phrases import counted, quoted, some, suggestion
from heldout.reading.categories import TRUTHS, spelling_key
from heldout.reading.names import ColumnFinder

FEATURES = "the study's list of features"
_WHY_UNDEFINED = dict.fromkeys(["log", "log2", "log10"], "takes the logarithm of 0 or less") | {
    "sqrt": "takes the root of a negative number",
    "/": "divides by 0",
}


def values_of(expression: Expression, rows: pa.Table, term: str) -> Floats:
    """It is NaN only where a cell is blank. `term` names it in an error."""
    if not isinstance(expression, list):
        return np.full(len(rows), expression)
    operation, *parts = expression
    if operation == "column":
        return np.asarray(rows[parts[0]], np.float64)
    if operation == "is":
        column, level = rows[parts[0]], parts[1]
        matches = pc.is_in(column, pa.array(_spellings(level, column), column.type))
        return np.where(np.asarray(column.is_null()), np.nan, np.asarray(matches))
    operands = [values_of(part, rows, term) for part in parts]
    is_blank = np.isnan(operands).any(axis=0)
    with np.errstate(all="ignore"):
        values = np.where(is_blank, np.nan, OPERATIONS[operation](*operands))
    if (is_undefined := ~(np.isfinite(values) | is_blank)).any():
        raise HeldoutError(
            f"The term {quoted(term)} {_WHY_UNDEFINED.get(operation, 'has no finite value')} in "
            f"{some_rows(rows, is_undefined)}. Correct those cells, or write a term that is "
            "defined there, such as log(x + 1) or log(pmax(x, 0.1))."
        )
    return values


def some_rows(rows: pa.Table, chosen: Mask) -> str:
    return f"{counted(int(chosen.sum()), 'row')} ({first_ids(rows[SAMPLE_ID].filter(chosen))})"


def bound(expression: Expression, kinds: Mapping[str, str], key: str) -> Expression:
    """Return it with the columns' own names. `kinds` has their types."""
    if not isinstance(expression, list):
        return expression
    operation, *parts = expression
    if operation in OPERATIONS:
        return [operation, *(bound(part, kinds, key) for part in parts)]
    name = ColumnFinder(kinds, FEATURES).find(parts[0], key)
    if kinds[name] == "numeric":
        return [operation, name, *(_as_number(level, name, key) for level in parts[1:])]
    if kinds[name] == "categorical" and operation == "is":
        return [operation, name, parts[1]]
    way_out = f' Name one of its levels, as in I({name} == "a") or, in an equation, {name}=a.'
    raise HeldoutError(
        f"{key}: {quoted(name)} is a {kinds[name]} column, and the term needs a number."
        + (way_out if kinds[name] == "categorical" else "")
    )


def require_levels(expression: Expression, table: pa.Table, key: str) -> None:
    """A misspelled level would give a term that is 0 in every row."""
    for _, name, level in (node for node in nodes_of(expression) if node[0] == "is"):
        found = _spellings(level, table[name])
        if len(found) > 1:
            raise HeldoutError(
                f"{key}: a term can't tell {some(found)} in {quoted(name)} apart. Rename one."
            )
        if not found:
            levels = sorted(pc.unique(table[name].drop_null()).to_pylist())
            raise HeldoutError(
                f"{key}: no row has {quoted(level)} in {quoted(name)}. "
                + suggestion(str(level), map(str, levels))
            )


def _spellings(level: str | float, column: pa.ChunkedArray) -> list[str | float]:
    values = pc.unique(column.drop_null()).to_pylist()
    if isinstance(level, str):
        return [its for its in values if spelling_key(its) == spelling_key(level)]
    return [its for its in values if its == level]


def _as_number(level: str, name: str, key: str) -> float:
    """A column of yes and no is read as 1 and 0."""
    try:
        if math.isfinite(number := float(TRUTHS.get(spelling_key(level), level))):
            return number
    except ValueError:
        pass
    raise HeldoutError(
        f"{key}: {quoted(name)} holds numbers, and {quoted(level)} is none. For a range, write a "
        f"comparison such as I({name} > 50)."
    )
