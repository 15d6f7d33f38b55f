"""Giving each column a type: numeric, date or categorical."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Floats, Mask
from heldout.config.data import Dialect
from heldout.data.categories import unify
from heldout.data.dates import DATE_LIKE, read_dates
from heldout.data.numbers import DRESSED_NUMBER, NumberReader, numbers_among
from heldout.data.tables import Cells, as_text
from heldout.errors import HeldoutError
from heldout.findings import Finding
from heldout.phrases import counted, quoted

ColumnType = Literal["numeric", "date", "categorical"]

_MANY_VALUES = 10
_AS_CODES = "If the column holds codes, list it in data.categorical."


def type_of(column: pa.ChunkedArray | pa.Field) -> ColumnType:
    if pa.types.is_floating(column.type):
        return "numeric"
    return "date" if pa.types.is_timestamp(column.type) else "categorical"


class ColumnReader:
    """Types the columns of one file, as float64, timestamps or strings with nulls."""

    def __init__(self, cells: Cells, dialect: Dialect) -> None:
        self.cells = cells
        self.dialect = dialect
        self.findings: list[Finding] = []
        self._numbers = NumberReader(cells, dialect)
        self._missing_codes = numbers_among(dialect.missing)

    def infer(self, name: str) -> pa.ChunkedArray:
        """Read a column as what most of its cells are. A cell that doesn't fit is an error."""
        column = self.present(name)
        if pa.types.is_nested(column.type):
            raise HeldoutError(
                f"Column {quoted(name)} of {self.cells.path} holds lists or records. "
                "Give each value its own column, or list it in data.exclude."
            )
        if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
            return self.dates(name)
        if column.type == pa.string() and self._are_dates(name, column):
            return self.dates(name)
        numbers = self._numbers.read(name, column)
        if _prevail(~np.isnan(numbers), column):
            return self._checked(name, column, numbers, _AS_CODES)

        half = (len(column) - column.null_count) / 2
        dressed = _matches(column, DRESSED_NUMBER)
        distinct = len(pc.unique(column.filter(dressed)))
        # A few values such as "9th" or "3rd" are categories.
        if dressed.sum() >= 1.8 * half and distinct > min(20, half):
            raise self.cells.error(
                name,
                dressed & np.isnan(numbers),
                f"is a number with a unit or a sign around it. Write plain numbers. {_AS_CODES}",
            )
        return self.categories(name)

    def numbers(self, name: str, way_out: str = "") -> pa.ChunkedArray:
        column = self.present(name)
        if pa.types.is_temporal(column.type) or pa.types.is_nested(column.type):
            column = as_text(column)
        return self._checked(name, column, self._numbers.read(name, column), way_out)

    def dates(self, name: str) -> pa.ChunkedArray:
        column = self.present(name)
        dates = read_dates(self.cells, name, column, self.dialect.date_format)
        if (wrong := np.isnat(dates) & np.asarray(column.is_valid())).any():
            raise self.cells.error(
                name,
                wrong,
                "is not a date like the others. Correct it, add it to data.missing, or set "
                f"data.date_format. {_AS_CODES}",
            )
        return pa.chunked_array([pa.array(dates, from_pandas=True)])

    def categories(self, name: str, known: Iterable[str] = ()) -> pa.ChunkedArray:
        """Read words. A word that means "no value" is a category if it is `known`."""
        known = list(known)
        return self.unified(name, as_text(self.present(name, known)), known)

    def unified(
        self, name: str, text: pa.ChunkedArray, known: Iterable[str] = ()
    ) -> pa.ChunkedArray:
        result = unify(text, self.dialect.match_case, known)
        if result.recased:
            old, new = min(result.recased.items())
            self.findings.append(
                Finding(
                    check="merged_spellings",
                    count=len(result.recased),
                    columns=[name],
                    message=f"In {quoted(name)}, {counted(len(result.recased), 'spelling')} "
                    f"joined another: {quoted(old)} is read as {quoted(new)}. If letter case "
                    "has a meaning, set data.match_case: true.",
                )
            )
        return result.column

    def present(self, name: str, known: Iterable[str] = ()) -> pa.ChunkedArray:
        """Return a column as numbers, dates or text, with null for every "no value"."""
        column = self.cells.table[name]
        missing = sorted(set(self.dialect.missing) - set(known))
        kind = column.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            precision = kind if pa.types.is_floating(kind) else pa.float64()
            codes = pa.array(numbers_among(missing)).cast(precision)
            absent = pc.is_in(column.cast(precision, safe=False), codes)
        elif pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_nested(kind):
            return column
        else:
            column = as_text(column)
            # pandas saves the code -999 as -999.0 in a column with blanks.
            missing += [f"{word}.0" for word in missing if word.lstrip("-").isdecimal()]
            absent = pc.is_in(column, pa.array(missing, pa.string()))
        return pc.if_else(absent, None, column) if pc.any(absent).as_py() else column

    def _are_dates(self, name: str, column: pa.ChunkedArray) -> bool:
        # The first cells spare a numeric column the search.
        first = column.drop_null()[:1000]
        if _matches(first, DATE_LIKE).any() and _prevail(_matches(column, DATE_LIKE), column):
            return True
        if self.dialect.date_format is None or not len(first):
            return False
        dates = read_dates(self.cells, name, first, self.dialect.date_format)
        return bool(np.isnat(dates).mean() < 0.5)

    def _checked(
        self, name: str, column: pa.ChunkedArray, numbers: Floats, way_out: str
    ) -> pa.ChunkedArray:
        if (wrong := ~np.isfinite(numbers) & np.asarray(column.is_valid())).any():
            raise self.cells.error(
                name,
                wrong,
                "is not a finite number. Correct it or, if it means that there is no value, "
                f"add it to data.missing. {way_out}".rstrip(),
            )
        numbers = np.where(np.isin(numbers, self._missing_codes), np.nan, numbers)
        # Adding zero turns -0.0 into 0.0, so that equal numbers have equal bytes.
        return pa.chunked_array([pa.array(numbers + 0.0, from_pandas=True)])


def _prevail(fitting: Mask, column: pa.ChunkedArray) -> bool:
    """Whether half of the filled cells fit a type or, if they have many values, most values do.

    So a word for "no value" can fill most of a column without making it categorical.
    """
    if 2 * fitting.sum() >= len(column) - column.null_count:
        return True
    values: int = pc.count_distinct(column.filter(fitting)).as_py()
    return values >= _MANY_VALUES and 2 * values > pc.count_distinct(column).as_py()


def _matches(column: pa.ChunkedArray, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(column, pattern).fill_null(False), dtype=bool)
