"""Giving each column a type: numeric, date, time of day or categorical."""

import re
from collections.abc import Iterable
from itertools import compress
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Floats, Mask
from heldout.config.data import Dialect
from heldout.data.blocks import in_blocks, is_short
from heldout.data.categories import unify
from heldout.data.clock import are_dotted_times, could_be_times, read_times
from heldout.data.dates import DATE_LIKE, are_among, could_be_year_first, read_dates
from heldout.data.findings import Finding
from heldout.data.numbers import DETECTION_LIMIT, DRESSED_NUMBER, NumberReader, numbers_among
from heldout.data.tables import Cells, as_text
from heldout.errors import HeldoutError
from heldout.phrases import counted, quoted

ColumnType = Literal["numeric", "date", "time-of-day", "categorical"]

_MANY_VALUES = 10
_AS_CODES = "If the column holds codes, list it in data.categorical."
_A_LIMIT = (
    "is a detection limit or another bound. Write a number in its place, such as the limit or, "
    "for a lower one, half of it."
)
_A_UNIT = "is a number with a unit or a sign around it. Write plain numbers."


def type_of(column: pa.ChunkedArray | pa.Field) -> ColumnType:
    if pa.types.is_floating(column.type):
        return "numeric"
    if pa.types.is_time(column.type):
        return "time-of-day"
    return "date" if pa.types.is_timestamp(column.type) else "categorical"


class ColumnReader:
    """Types the columns of one file, as float64, timestamps or strings with nulls."""

    def __init__(self, cells: Cells, dialect: Dialect) -> None:
        self.cells = cells
        self.dialect = dialect
        self.findings: list[Finding] = []
        self._numbers = NumberReader(cells, dialect)
        self._missing_codes = numbers_among(dialect.missing)
        self._missing_limits = [w for w in dialect.missing if re.match(DETECTION_LIMIT, w)]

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
            return self._dates_or_times(name, column)
        numbers = self._numbers.read(name, column)
        if _prevail(~np.isnan(numbers), column):
            return self._checked(name, column, numbers, _AS_CODES)

        half = (len(column) - column.null_count) / 2
        dressed = _matches(column, DRESSED_NUMBER)
        distinct = len(pc.unique(column.filter(dressed)))
        # A few values such as "9th" or "3rd" are categories.
        if dressed.sum() >= 1.8 * half and distinct > min(20, half):
            raise self._not_numbers(name, column, dressed & np.isnan(numbers), _AS_CODES)
        return self.categories(name)

    def plain_numbers(self, names: Iterable[str]) -> dict[str, pa.ChunkedArray]:
        """Read at once those columns that hold only numbers such as -1.5, and missing values.

        `infer` and `numbers` give the same, one column at a time. They take what is left out here.
        """
        table, plain = self.cells.table, dict[str, pa.ChunkedArray]()
        if not is_short(len(table)) or self.dialect.date_format or self._missing_limits:
            return plain
        for block in in_blocks((name, table[name]) for name in names):
            if len(block.keys) == 1 or pa.types.is_temporal(block.columns[0].type):
                continue
            cells = self._without_missing(block.cells)
            numbers = self._numbers.read_plain(cells)
            fits = block.matrix(np.isfinite(numbers) | np.asarray(cells.is_null())).all(axis=1)
            typed = zip(block.keys, block.split(self._as_column(numbers)), strict=True)
            plain.update(compress(typed, np.asarray(fits)))
        return plain

    def as_type(self, name: str, kind: ColumnType, known: Iterable[str] = ()) -> pa.ChunkedArray:
        """Read a column as a given type, whatever its cells look like."""
        if kind == "categorical":
            return self.categories(name, known)
        return {"numeric": self.numbers, "date": self.dates, "time-of-day": self.times}[kind](name)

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
        if self.dialect.date_format is None and could_be_year_first(column):
            example = column.drop_null()[0].as_py()
            year_first = example[2].join(["%y", "%m", "%d"])
            self.findings.append(
                Finding(
                    check="date_order",
                    count=len(column) - column.null_count,
                    columns=[name],
                    message=f"In {quoted(name)}, the dates are read with their year last, but each "
                    "could also have its year first. Set data.date_format, as in "
                    f'"{year_first}", to settle it.',
                    examples=f"One is {quoted(example)}.",
                )
            )
        absent = np.isnat(dates) | are_among(dates, self.dialect.missing)
        return pa.chunked_array([pa.array(dates, mask=absent)])

    def times(self, name: str) -> pa.ChunkedArray:
        text = as_text(self.present(name))
        times = read_times(text)
        if (wrong := np.asarray(pc.and_(times.is_null(), text.is_valid()))).any():
            raise self.cells.error(
                name,
                wrong,
                "is not a time of day, such as 14:45 or 2:45 PM. Correct it, or add it to "
                "data.missing. Write durations as plain numbers.",
            )
        return times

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
                    "joined another. If letter case has a meaning, set data.match_case: true.",
                    examples=f"For example, {quoted(old)} is read as {quoted(new)}.",
                )
            )
        return result.column

    def present(self, name: str, known: Iterable[str] = ()) -> pa.ChunkedArray:
        """Return a column as numbers, dates or text, with null for every "no value"."""
        return self._without_missing(self.cells.table[name], known)

    def _without_missing(
        self, column: pa.ChunkedArray, known: Iterable[str] = ()
    ) -> pa.ChunkedArray:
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

    def _dates_or_times(self, name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """18.00.00 has the form of a date. It is a time only where it can't be read as one."""
        try:
            return self.dates(name)
        except HeldoutError as error:
            values = pc.unique(column.drop_null())
            if are_dotted_times(name, values):
                return self.times(name)
            if not could_be_times(values):
                raise
            raise HeldoutError(
                f"{error} If it holds times of day, list it in data.time_of_day."
            ) from None

    def _not_numbers(
        self, name: str, column: pa.ChunkedArray, wrong: Mask, way_out: str
    ) -> HeldoutError:
        """Say what the wrong cells are. data.missing would discard a limit or an amount."""
        text = as_text(column)
        problem = (
            "is not a finite number. Correct it or, if it means that there is no value, add it "
            "to data.missing."
        )
        if (limits := wrong & _matches(text, DETECTION_LIMIT)).any():
            wrong, problem = limits, _A_LIMIT
        elif (units := wrong & _matches(text, DRESSED_NUMBER) & _matches(text, r"[^\d., ]")).any():
            wrong, problem = units, _A_UNIT
        return self.cells.error(name, wrong, f"{problem} {way_out}".rstrip())

    def _note_missing_limits(self, name: str) -> None:
        for word in self._missing_limits:
            if count := pc.sum(pc.equal(self.cells.text(name), word)).as_py():
                self.findings.append(
                    Finding(
                        check="limit_as_missing",
                        count=count,
                        columns=[name],
                        message=f"data.missing lists {quoted(word)}, so {quoted(name)} loses its "
                        f"most extreme values, in {counted(count, 'row')}. That {_A_LIMIT}",
                    )
                )

    def _checked(
        self, name: str, column: pa.ChunkedArray, numbers: Floats, way_out: str
    ) -> pa.ChunkedArray:
        if (wrong := ~np.isfinite(numbers) & np.asarray(column.is_valid())).any():
            raise self._not_numbers(name, column, wrong, way_out)
        self._note_missing_limits(name)
        return self._as_column(numbers)

    def _as_column(self, numbers: Floats) -> pa.ChunkedArray:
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
