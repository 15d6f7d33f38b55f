"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5 and 1 234,5."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.data import Dialect
from heldout.core.arrays import Floats, Mask
from heldout.core.schema import Form
from heldout.reading.tables import Cells
from heldout.reading.text import in_blocks

_SPACES = " \u00a0\u202f'\u2019"
# A number with a unit, a currency or an accountant's minus. Such a column is no category.
DRESSED_NUMBER = r"^[-+(<>~$€£¥ ]*\d[\d., \x{a0}\x{202f}]*[-)%$€£°/²³µ\pL]{0,8}$"
# One of a questionnaire's answers, such as "1. Yes". It is no number with a unit.
NUMBERED_ANSWER = r"^\d+[.)] ?\pL"
# A laboratory's word for a value that is too low or too high to measure.
DETECTION_LIMIT = (
    r"(?i)^([<>≤≥]=? ?[-+]?[.,]?\d|([<>] ?|below |above )(l?lo[dq]|uloq|m?dl|detection)"
    r"|(l?lo[dq]|bloq|blq|bql|bdl|not detected|undetectable)$)"
)
_UNIT = r"(?:[x\x{d7}]10\^\d+|[\pL%‰$€£¥₹°]+)(?:/[\d.]*\pL+)*[23²³]?\.?"
_CURRENCY = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|KRW|SGD|HKD"
WITH_A_UNIT = (
    r"^(?P<open>\(?)(?P<sign>[-+\x{2212}]?)"
    rf"(?P<before>[A-Z]{{0,2}}[$€£¥₹]|(?:{_CURRENCY}) )? ?"
    rf"(?P<number>[-+\x{{2212}}]?[\d.,{_SPACES}]*\d)[{_SPACES[:3]}]?(?P<after>{_UNIT})?(?P<close>\)?)$"
)


def without_units(text: pa.ChunkedArray) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """Return each cell's number as text, and its unit. Both are null if it is no such thing."""
    opening, sign, before, number, after, closing = pc.extract_regex(text, WITH_A_UNIT).flatten()
    is_owed = pc.and_(pc.equal(opening, "("), pc.equal(closing, ")"))  # An accountant's minus.
    is_sound = pc.or_(is_owed, pc.equal(pc.binary_join_element_wise(opening, closing, ""), ""))
    number = pc.binary_join_element_wise(pc.if_else(is_owed, "-", sign), number, "")
    unit = pc.binary_join_element_wise(pc.utf8_rtrim_whitespace(before), after, "")
    unit = pc.replace_substring_regex(unit, r"^(\pL{3,})s$", r"\1")  # 1 year, 2 years.
    return pc.if_else(is_sound, number, None), pc.if_else(is_sound, unit, None)


class NumberReader:
    """Reads the numbers of one file, whose columns share a decimal mark."""

    def __init__(self, cells: Cells, dialect: Dialect) -> None:
        self._cells = cells
        self._decimal = dialect.decimal

    def read(
        self, name: str, column: pa.ChunkedArray, form: Form | None = None, unit: str = ""
    ) -> Floats:
        """Return a column's numbers, with NaN where a cell is null or is not a number.

        The study's `form` of the column settles what this file leaves open.
        """
        if column.type != pa.string():
            return _floats(column)
        if self._decimal:
            return _parse(column, self._decimal)

        with_point = _parse(column, ".")
        has_comma, separator = _has(column, ","), self._cells.separator
        is_like_the_study = form and form.decimal == "," and separator not in (",", None)
        if not (
            has_comma or self._commas_are_plausible or is_like_the_study or unit in ("€", "EUR")
        ):
            return with_point

        with_comma = _parse(column, ",")
        gain = int(np.isnan(with_point).sum() - np.isnan(with_comma).sum())
        if gain or np.array_equal(with_point, with_comma, equal_nan=True):
            return with_comma if gain > 0 else with_point
        if has_comma and unit in ("$", "£"):  # $1,234 is never a dollar and a bit.
            return with_point
        # A workbook's own numbers have a point, whatever its cells of text show.
        if self._marks_shown == {","} and (has_comma or self._cells.separator):
            return with_comma
        if self._marks_shown == {"."}:
            return with_point
        if form:
            mark = "," if has_comma else "."
            as_decimal, as_thousands = (
                (with_comma, with_point) if has_comma else (with_point, with_comma)
            )
            if mark in form.thousands:
                return as_thousands
            if mark == (form.decimal or ("," if separator == ";" else ".")):
                return as_decimal
        if np.isnan(with_point).sum() - column.null_count > np.isfinite(with_point).sum():
            return with_point  # Mostly words, so the doubtful cells decide nothing.
        raise self._cells.error(
            name,
            (with_point != with_comma) & ~np.isnan(with_point),
            'could have a decimal mark or a thousands mark. Set data.decimal to "." or ",".',
        )

    def form_of(self, cells: pa.ChunkedArray | None, numbers: Floats) -> Form:
        """Say how numbers were written. Without their `cells`, they had no thousands marks."""
        known = numbers[~np.isnan(numbers)]
        decimal, thousands = self._settled_mark or ".", ""
        if cells is not None and cells.type == pa.string() and _has(cells, ","):
            decimal = "." if np.array_equal(_parse(cells, "."), numbers, equal_nan=True) else ","
        if np.abs(known).max(initial=0) >= 1000:
            other = "," if decimal == "." else "."
            is_marked = cells is not None and cells.type == pa.string() and _has(cells, other)
            thousands = ".," if (known % 1 == 0).all() else other * is_marked
        is_flag = bool(len(known)) and bool(((known == 0) | (known == 1)).all())
        if decimal == "." and not (self._cells.separator == ";" and self._settled_mark):
            decimal = ""
        return Form(decimal=decimal, thousands=thousands, is_flag=is_flag)

    def read_plain(self, cells: pa.ChunkedArray) -> Floats:
        """Return the numbers that `read` gives whatever else their column holds, and else NaN."""
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            return _floats(cells)
        if cells.type != pa.string():
            return np.full(len(cells), np.nan)
        if self._settled_mark == ".":
            with suppress(pa.ArrowInvalid):
                return _floats(cells)
        fraction = rf"([{self._settled_mark}]\d+)?" if self._settled_mark else ""
        is_plain = pc.match_substring_regex(cells, rf"^-?\d+{fraction}([eE][-+]?\d+)?$")
        return _floats(pc.replace_substring(pc.if_else(is_plain, cells, None), ",", "."))

    @cached_property
    def _settled_mark(self) -> str | None:
        if self._decimal or not self._commas_are_plausible:
            return self._decimal or "."
        return min(self._marks_shown) if len(self._marks_shown) == 1 else None

    @cached_property
    def _commas_are_plausible(self) -> bool:
        return self._cells.separator == ";" or "," in self._marks_shown_by(",")

    @cached_property
    def _marks_shown(self) -> set[str]:
        return self._marks_shown_by(",") | self._marks_shown_by(".")

    def _marks_shown_by(self, character: str) -> set[str]:
        """Return the decimal marks proved by the cells that hold `character`."""
        shown = set()
        for block in in_blocks(enumerate(self._cells.table.columns)):
            column = block.cells
            if column.type == pa.string() and _has(column, character):
                values = pc.unique(column.filter(pc.match_substring(column, character)))
                point, comma = (pc.match_substring_regex(values, _pattern(m)) for m in ".,")
                if pc.any(pc.and_not(point, comma)).as_py():
                    shown.add(".")
                if pc.any(pc.and_not(comma, point)).as_py():
                    shown.add(",")
        return shown


def numbers_among(words: Iterable[str]) -> Floats:
    """Return those of a config's words that are numbers."""
    numbers = _parse(pa.chunked_array([list(words)], pa.string()), ".")
    return numbers[~np.isnan(numbers)]


def are_numbers(text: pa.ChunkedArray) -> Mask:
    """Mark the cells that are numbers under either decimal mark."""
    return np.asarray(~(np.isnan(_parse(text, ".")) & np.isnan(_parse(text, ","))))


def _pattern(decimal: str) -> str:
    thousands = ("," if decimal == "." else ".") + _SPACES
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}]\d{{3}})+)"
    mark = re.escape(decimal)
    return rf"(?i)^[-+\x{{2212}}]?(({whole}({mark}\d*)?|{mark}\d+)(e[-+]?\d+)?|inf(inity)?)$"


def _parse(column: pa.ChunkedArray, decimal: str) -> Floats:
    if decimal == ".":
        try:
            return _floats(column)
        except pa.ArrowInvalid:
            pass  # Some cell is not a plain number.
    text = pc.if_else(pc.match_substring_regex(column, _pattern(decimal)), column, None)
    text = pc.replace_substring_regex(text, f"[{',' if decimal == '.' else '.'}+{_SPACES}]", "")
    text = pc.replace_substring(text, "\u2212", "-")
    return _floats(pc.replace_substring(text, ",", "."))


def _floats(column: pa.ChunkedArray) -> Floats:
    return np.asarray(column.cast(pa.float64(), safe=False))


def _has(column: pa.ChunkedArray, character: str) -> bool:
    return bool(pc.any(pc.match_substring(column, character)).as_py())
