"""Giving each column a type: numeric, date, time of day or categorical."""

import re
from collections.abc import Iterable, Mapping
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.config.data import MISSING, Dialect
from heldout.core.arrays import Floats, Mask
from heldout.core.schema import ColumnType, Finding, Form
from heldout.errors import HeldoutError
from heldout.phrases import counted, quoted, some
from heldout.reading.categories import TRUTHS, rows_by_word, spelling_key, unify
from heldout.reading.dates import (
    CLOCK_LIKE,
    DATE_LIKE,
    are_among,
    are_dotted_times,
    are_likely_times,
    could_be_times,
    read_dates,
    read_times,
)
from heldout.reading.formats.source import ValueLabels
from heldout.reading.lists import Lists
from heldout.reading.numbers import (
    DETECTION_LIMIT,
    DRESSED_NUMBER,
    NUMBERED_ANSWER,
    WITH_A_UNIT,
    NumberReader,
    are_numbers,
    numbers_among,
    without_units,
)
from heldout.reading.tables import Cells, as_text
from heldout.reading.text import in_blocks, is_short

_MANY_VALUES = 10
_ZERO = r"^0([.,]0+)?$"
"""It is the same in any unit."""
_AS_CODES = "If the column holds codes, list it in data.categorical."
_A_LIMIT = (
    "is a detection limit or another bound. Write a number in its place, such as the limit or, "
    "for a lower one, half of it."
)
_A_UNIT = "has a unit or a sign that the other numbers lack. Write them all alike."


class ColumnReader:
    """Types the columns of one file, as float64, timestamps or strings with nulls.

    Given a study's `forms`, it reads as that study was read. Otherwise it learns them.
    """

    def __init__(
        self, cells: Cells, dialect: Dialect, forms: Mapping[str, Form] | None = None
    ) -> None:
        self.cells = cells
        self.dialect = dialect
        self.findings: list[Finding] = []
        self.learned: dict[str, Form] = {}
        self._numbers = NumberReader(cells, dialect)
        self._follows = forms is not None
        self._forms = {
            found: form
            for name, form in (forms or {}).items()
            for found in cells.finder.matches(name)
        }

    def form(self, name: str) -> Form | None:
        """Return how the study has a column, unless this is the study's own table."""
        return self._forms.get(name, Form()) if self._follows else None

    def infer(self, name: str) -> pa.ChunkedArray:
        """Read a column as what most of its cells are. A cell that doesn't fit is an error."""
        column = self.present(name)
        if pa.types.is_nested(column.type):
            raise HeldoutError(
                f"Column {quoted(name)} of {self.cells.path} holds vectors or records. "
                "Give each value its own column, or list it in data.exclude."
            )
        if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
            return self.dates(name)
        if column.type == pa.string() and self._are_dates(name, column):
            return self._dates_or_times(name, column)

        numbers = self._numbers.read(name, column)
        is_plain = ~np.isnan(numbers)
        if is_plain.sum() == len(column) - column.null_count:
            return self._checked(name, column, numbers, _AS_CODES)
        column = as_text(column)
        if _as_flags(column) is not None:
            return self.categories(name)
        if _prevail(is_plain, column) or _are_amounts(column):
            return self.numbers(name, _AS_CODES)
        return self.times(name) if _are_times(name, column) else self.categories(name)

    def lists(self, name: str, *, must: bool = False) -> dict[str, pa.ChunkedArray]:
        """Return a 0/1 column for each item, or none unless the column holds lists or `must`."""
        column, form, match_case = self.present(name), self.form(name), self.dialect.match_case
        if not (must or column.type == pa.string() or pa.types.is_list(column.type)):
            return {}
        text = as_text(column)
        if not must and (not Lists.could_be(text) or self._are_single_values(name, text)):
            return {}
        lists = Lists.of(text, match_case, form) if must else Lists.find(text, match_case)
        if lists is None:
            return {}
        if form and (unknown := lists.unknown(form)):
            self.findings.append(
                Finding(
                    check="unseen_categories",
                    count=len(unknown),
                    columns=[name],
                    message=f"The lists in {quoted(name)} have {counted(len(unknown), 'item')} "
                    "that the study had too seldom to learn, or never.",
                    examples=f"They are {some(unknown, 3)}.",
                )
            )
        self.learned[name] = form = form or lists.form()
        return lists.columns(name, form)

    def plain_numbers(self, names: Iterable[str]) -> dict[str, pa.ChunkedArray]:
        """Read at once those columns that hold only numbers such as -1.5, and missing values.

        `infer` and `numbers` give the same, one column at a time. They take what is left out here.
        """
        table, plain = self.cells.table, dict[str, pa.ChunkedArray]()
        words = self.dialect.missing_in(None)
        if not is_short(len(table)) or self.dialect.date_format or _limits_among(words):
            return plain
        names = [
            name
            for name in names
            if self.dialect.missing_in(name) == words
            and not ((form := self.form(name)) and (form.unit or form.decimal == ","))
        ]
        codes = numbers_among(words)
        for block in in_blocks((name, table[name]) for name in names):
            if len(block.keys) == 1 or pa.types.is_temporal(block.columns[0].type):
                continue
            cells = _without_missing(block.cells, words)
            numbers = self._numbers.read_plain(cells)
            fits = block.matrix(np.isfinite(numbers) | np.asarray(cells.is_null())).all(axis=1)
            column = _as_column(numbers, codes)
            typed = zip(block.keys, block.split(column), block.matrix(column), strict=True)
            for name, its_column, values in compress(typed, np.asarray(fits)):
                plain[name], self.learned[name] = its_column, self._numbers.form_of(None, values)
        return plain

    def as_type(self, name: str, kind: ColumnType, known: Iterable[str] = ()) -> pa.ChunkedArray:
        """Read a column as a given type, whatever its cells look like."""
        if kind == "categorical":
            return self.categories(name, known)
        if kind == "date":
            return self.dates(name)
        return self.numbers(name) if kind == "numeric" else self.times(name)

    def numbers(self, name: str, way_out: str = "") -> pa.ChunkedArray:
        """Read numbers. A unit that stands beside all of them is dropped."""
        column, form, unit = self.present(name), self.form(name), ""
        if pa.types.is_temporal(column.type) or pa.types.is_nested(column.type):
            column = as_text(column)
        numbers, bare = self._numbers.read(name, column, form), column
        if column.type == pa.string() and (np.isnan(numbers).sum() > column.null_count):
            if form and form.is_flag and (flags := _as_flags(column)) is not None:
                return flags
            bare, unit = self._without_unit(name, column, way_out)
            numbers = self._numbers.read(name, bare, form, unit)
        elif form and form.unit == "%" and 0 < np.abs(np.nan_to_num(numbers)).max(initial=0) <= 1:
            raise self.cells.error(
                name,
                np.nan_to_num(numbers) != 0,
                "could be a share or a percentage, and the study has percentages there. Write "
                "them with their sign, as in 12.5%.",
            )
        return self._checked(name, column, numbers, way_out, bare, unit)

    def dates(self, name: str, *, in_utc: bool = False) -> pa.ChunkedArray:
        """Read times as the clock showed them, whatever their offsets, unless they are `in_utc`."""
        column, form = self.present(name), self.form(name)
        order = form.date_order if form else ""
        written = read_dates(self.cells, name, column, self.dialect.date_format, order)
        if (wrong := np.isnat(written.local) & np.asarray(column.is_valid())).any():
            raise self.cells.error(
                name,
                wrong,
                "is not a date like the others. Correct it, add it to data.missing, or set "
                f"data.date_format. {_AS_CODES}",
            )
        absent = np.isnat(written.local) | are_among(written.local, self.dialect.missing_in(name))
        offsets = np.where(absent, np.nan, written.offsets)
        if form is None:
            seen = np.unique(offsets[~np.isnan(offsets)]).astype(int).tolist()
            form = Form(date_order=written.order, offsets=None if in_utc else seen)
            self.learned[name] = form
        if form.offsets is not None:
            self._require_the_same_clock(name, offsets, form.offsets)
        dates = written.in_utc if form.offsets is None else written.local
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
        missing = set(self.dialect.missing_in(name)) - set(known)
        coding = self.cells.codings.get(name)
        if isinstance(coding, ValueLabels) and not (self._follows or coding.are_quantities):
            # The file says itself which values are missing, so a label such as NA is a word.
            missing -= {*MISSING} & {*coding.labels.values()} - {
                *self.dialect.missing_only_in(name)
            }
        return _without_missing(self.cells.table[name], sorted(missing))

    def _are_single_values(self, name: str, text: pa.ChunkedArray) -> bool:
        """Numbers and dates have commas too."""
        if self._are_dates(name, text):
            return True
        bare = pc.unique(without_units(pa.chunked_array([pc.unique(text.drop_null())]))[0])
        return bool(are_numbers(pa.chunked_array([bare])).mean() > 0.9)

    def _without_unit(
        self, name: str, column: pa.ChunkedArray, way_out: str
    ) -> tuple[pa.ChunkedArray, str]:
        """Return the bare numbers and their one unit. Cells without a number become null."""
        bare, units = without_units(column)
        counts = rows_by_word(units)
        usual = max(sorted(counts), key=counts.__getitem__, default="")
        form = self.form(name)
        unit = form.unit if form else usual
        is_zero = pc.match_substring_regex(column, _ZERO)
        differs = np.asarray(pc.and_not(pc.not_equal(units, unit), is_zero).fill_null(False))
        if differs.any() and (unit or form):
            whose = "the study's numbers have" if form else "the column's other numbers have"
            raise self.cells.error(
                name,
                differs,
                f"is in another unit: {whose} {quoted(unit) if unit else 'none'}. Write all in "
                f"one unit. {way_out}".rstrip(),
            )
        return (bare, unit) if unit else (column, "")

    def _require_the_same_clock(self, name: str, offsets: Floats, known: list[int]) -> None:
        """A time in UTC has lost its local hour, so it can't stand in for one, nor the reverse."""
        is_utc = known == [0]
        wrong = np.nan_to_num(offsets) != 0 if is_utc else (offsets == 0) & (0 not in known)
        if wrong.any():
            ours, theirs = ("a local time", "UTC") if is_utc else ("in UTC", "local time")
            raise self.cells.error(
                name,
                wrong,
                f"is {ours}, and the study's times are in {theirs}. Convert them or, if they are "
                "already on the study's clock, remove the offset.",
            )

    def _are_dates(self, name: str, column: pa.ChunkedArray) -> bool:
        # The first cells spare a numeric column the search.
        first = column.drop_null()[:1000]
        if _matches(first, DATE_LIKE).any() and _prevail(_matches(column, DATE_LIKE), column):
            return True
        if self.dialect.date_format is None or not len(first):
            return False
        dates = read_dates(self.cells, name, first, self.dialect.date_format).local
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
        for word in _limits_among(self.dialect.missing_in(name)):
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
        self,
        name: str,
        column: pa.ChunkedArray,
        numbers: Floats,
        way_out: str,
        bare: pa.ChunkedArray | None = None,
        unit: str = "",
    ) -> pa.ChunkedArray:
        if (wrong := ~np.isfinite(numbers) & np.asarray(column.is_valid())).any():
            raise self._not_numbers(name, column, wrong, way_out)
        self._note_missing_limits(name)
        form = self._numbers.form_of(column if bare is None else bare, numbers)
        self.learned[name] = form.model_copy(update={"unit": unit})
        return _as_column(numbers, numbers_among(self.dialect.missing_in(name)))


def _without_missing(column: pa.ChunkedArray, missing: list[str]) -> pa.ChunkedArray:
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
        floats = [f"{word}.0" for word in missing if word.lstrip("-").isdecimal()]
        absent = pc.is_in(column, pa.array(missing + floats, pa.string()))
    return pc.if_else(absent, None, column) if pc.any(absent).as_py() else column


def _limits_among(words: list[str]) -> list[str]:
    return [word for word in words if re.match(DETECTION_LIMIT, word)]


def _as_column(numbers: Floats, missing: Floats) -> pa.ChunkedArray:
    numbers = np.where(np.isin(numbers, missing), np.nan, numbers)
    # Adding zero turns -0.0 into 0.0, so that equal numbers have equal bytes.
    return pa.chunked_array([pa.array(numbers + 0.0, from_pandas=True)])


def _as_flags(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Return 1 for true or yes and 0 for false or no, if the column has no other words."""
    words = pc.unique(text.drop_null())
    if len(words) > _MANY_VALUES * 2:
        return None
    truths = [TRUTHS.get(spelling_key(word)) for word in words.to_pylist()]
    return (
        None
        if None in truths
        else pc.take(pa.array(truths, pa.float64()), pc.index_in(text, words))
    )


def _are_times(name: str, text: pa.ChunkedArray) -> bool:
    """Whether most cells are times of day. With 25:10 among them, they are durations."""
    is_time = _matches(text, CLOCK_LIKE)
    return (
        _prevail(is_time, text)
        and are_likely_times(name, pc.unique(text.filter(is_time)))
        and not _matches(text.filter(~is_time), r"^\d+:").any()
    )


def _are_amounts(text: pa.ChunkedArray) -> bool:
    """Whether the cells are numbers with units. A few values such as 9th or 12B are categories."""
    text = text.filter(pc.invert(pc.match_substring_regex(text, _ZERO)))
    filled = len(text)
    is_dressed = _matches(text, DRESSED_NUMBER) | _matches(text, WITH_A_UNIT)
    is_dressed &= ~_matches(text, NUMBERED_ANSWER)
    if is_dressed.sum() < 0.9 * filled:
        return False
    values = pa.chunked_array([pc.unique(text.filter(is_dressed))])
    has_one_unit = len(pc.unique(without_units(values)[1])) == 1 and is_dressed.sum() == filled
    is_plain_unit = not _matches(values, r"(?i)\d(st|nd|rd|th|\pL| ?[ap]\.?m\.?)$").any()
    are_times = _matches(values, CLOCK_LIKE).all()
    return (has_one_unit and is_plain_unit) or (
        len(values) > np.clip(filled / 2, 5, 20) and not are_times
    )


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
