"""Numbers and dates that seem to stand for "no value", such as -999 or a blood pressure of 0."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from heldout.config.data import Dialect
from heldout.core.arrays import Floats, Integers
from heldout.core.disclosure import FEWEST_ROWS
from heldout.core.schema import Finding
from heldout.errors import HeldoutError
from heldout.phrases import counted, only_if, quoted
from heldout.reading.names import names_an_amount
from heldout.reading.numbers import numbers_among
from heldout.reading.text import in_blocks

_CODES_PER_END = 4
_MANY_VALUES = 10
_SHOWN = 5
_MANY_ZEROS = 1 / 3
_FAR = 2.5
"""A gap of so many times the other values' range."""
# 99 and 999.9, their neighbours 997 and 888, and the limits of integers and floats.
_USUAL_CODE = re.compile(
    r"-?(9+[6-9](\.9+)?|77+|88+|3276[78]|65535|214748364[78]|(1|9\.99+)e\+\d+"
    r"|9\.969\d*e\+36|3\.40\d*e\+38|1\.797\d*e\+308)|-[7-9]"
)
_OFF_THE_SCALE = (7, 8, 9)
"""On a scale from 1 to 5."""
_YEAR = 365.2425
# Day zero of spreadsheets, databases, SAS and Unix, and the usual ends of time.
_USUAL_DAYS = np.array(
    [
        *(f"{year}-01-01" for year in (1753, 1800, 1900, 1901, 1904, 1960, 1970, 2099, 2100)),
        *("1899-12-30", "1899-12-31", "2079-06-06", "2099-12-31", "2100-12-31"),
    ],
    "datetime64[D]",
).astype(float)


class Code(NamedTuple):
    value: str
    rows: int
    is_clear: bool
    """If not, it may as well be a cap, the end of a tail or a typing error."""


def missing_codes(
    features: Mapping[str, pa.ChunkedArray], labels: Mapping[str, pa.ChunkedArray], dialect: Dialect
) -> Iterator[Finding]:
    """Give one finding for each value, however many columns have it. A clear code is an error."""
    found: dict[str, dict[str, Code]] = defaultdict(dict)
    columns = {**labels, **features}
    for name in labels:
        with suppress(pa.ArrowInvalid):  # A code can be a class too.
            columns[name] = labels[name].cast(pa.float64())
    for name, column in _suspects(columns):
        for code in _codes_in(name, column):
            if not _is_declared_real(code.value, name, dialect):
                found[code.value][name] = code
    if "0" in found and _are_zeros_usual(columns):
        del found["0"]

    for value, codes in found.items():
        places = [
            f"{counted(code.rows, 'row')} of {'the target ' * (name in labels)}{quoted(name)}"
            for name, code in list(codes.items())[:_SHOWN]
        ]
        if len(codes) > _SHOWN:
            places.append(f"and {counted(len(codes) - _SHOWN, 'more column')}")
        rows = sum(code.rows for code in codes.values())
        is_clear = any(code.is_clear for code in codes.values())
        is_date = pa.types.is_timestamp(columns[min(codes)].type)
        is_own_date = is_date and not is_clear and rows < FEWEST_ROWS
        yield Finding(
            check="missing_code",
            level="error" if is_clear else "warning",
            count=rows,
            columns=list(codes),
            value=value,
            message=f"{'A date' if is_own_date else value} lies apart from the other values "
            f"({', '.join(places)}){only_if(not is_clear, ', and is used as a real one')}. If it "
            "means that there is no value, list it under data.missing, and if it is real, under "
            "data.not_missing.",
            examples=f"Either key takes {_as_a_key(list(codes)[:_SHOWN], value)}.",
        )


def refuse_codes(
    name: str, column: pa.ChunkedArray, low: float, high: float, dialect: Dialect
) -> None:
    """Stop at a code such as -999 among rows to predict, given the training rows' range."""
    values, is_date = _numbers(column), pa.types.is_timestamp(column.type)
    margin = max(_FAR * (high - low), 30 * _YEAR * is_date)
    is_far = (values < low - margin) | (values > high + margin)
    for number in np.unique(values[is_far | (values < 0) & (low >= 0) & (not is_date)]):
        value = _text(number, is_date)
        if is_surely_a_code(value) and not _is_declared_real(value, name, dialect):
            raise HeldoutError(
                f"{quoted(name)} has {value}, far from any value in training. If it means that "
                "there is no value, leave the cell blank or list it under data.missing, and if it "
                f"is real, under data.not_missing. Either key takes {_as_a_key([name], value)}."
            )


def is_surely_a_code(value: str) -> bool:
    """Whether a value that lies apart can hardly mean anything else. 0 and 99 can."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        return _is_usual_day(np.datetime64(value).astype(float))
    return bool(_USUAL_CODE.fullmatch(value)) and not -90 < float(value) < 700


def _is_declared_real(value: str, name: str, dialect: Dialect) -> bool:
    words = dialect.not_missing_in(name)
    return value in (*words, *map(_written, numbers_among(words)))


def _as_a_key(names: list[str], value: str) -> str:
    return "{" + ", ".join(f"{quoted(name)}: [{value}]" for name in names) + "}"


def _are_zeros_usual(columns: Mapping[str, pa.ChunkedArray]) -> bool:
    """Whether many columns of quantities are largely zero, as descriptors or gene counts are."""
    shares: list[float] = []
    for block in in_blocks(columns.items()):
        if pa.types.is_floating(block.columns[0].type):
            values = block.matrix(block.cells)
            shares += (values == 0).mean(axis=1)[(values > 1).any(axis=1)].tolist()
    return sum(share > _MANY_ZEROS for share in shares) >= max(20, len(shares) / 4)


def _suspects(columns: Mapping[str, pa.ChunkedArray]) -> Iterator[tuple[str, pa.ChunkedArray]]:
    """Yield the dates, and the numbers whose lowest or highest value could be a code."""
    for block in in_blocks(columns.items()):
        pairs, kind = zip(block.keys, block.columns, strict=True), block.columns[0].type
        if pa.types.is_timestamp(kind):
            yield from pairs
        elif pa.types.is_floating(kind):
            values, known = block.matrix(block.cells), block.matrix(block.cells.is_valid())
            lows = values.min(axis=1, where=known, initial=np.inf).tolist()
            highs = values.max(axis=1, where=known, initial=-np.inf).tolist()
            ends = zip(lows, highs, strict=True)
            yield from compress(
                pairs, (a == 0 < b - 1 or _could_be_code(a) or _could_be_code(b) for a, b in ends)
            )


def _codes_in(name: str, column: pa.ChunkedArray) -> Iterator[Code]:
    """Look inwards from both ends for a gap that cuts off a few values."""
    is_date = pa.types.is_timestamp(column.type)
    cells = _numbers(column)
    values, counts = np.unique(cells, return_counts=True)
    if not is_date and _is_zero_apart(cells[cells >= 0]):
        yield Code("0", int(np.sum(cells == 0)), is_clear=not names_an_amount(name))
    is_apart = _is_far_date if is_date else _is_far_number
    for ordered, rows in ((values, counts), (values[::-1], counts[::-1])):
        # Codes at the other end must not widen the range by which this one is judged.
        end = len(ordered)
        while end > max(2, len(ordered) - _CODES_PER_END) and _is_extreme(
            ordered[end - 1], is_date
        ):
            end -= 1
        for size in range(min(_CODES_PER_END, end - 1), 0, -1):
            could_be = is_date or all(
                _could_be_code(its) or (its in _OFF_THE_SCALE and ordered[0] == 9)
                for its in ordered[:size]
            )
            # 77 and 99 count together, but the negative tail of a difference does not.
            cut_off = rows[:size].sum() if ordered[size - 1] > 0 else rows[size - 1]
            if could_be and is_apart(ordered[size - 1 : end], np.r_[cut_off, rows[size:end]]):
                for value, count in zip(ordered[:size], rows, strict=False):
                    is_clear = (
                        _is_usual_day(value) if is_date else _is_clear(value, ordered[size:end])
                    )
                    yield Code(_text(value, is_date), int(count), is_clear)
                break


def _is_far_number(values: Floats, counts: Integers) -> bool:
    """Judge the first of the ordered, distinct values against the rest."""
    code, rest, count = float(values[0]), values[1:], int(counts[0])
    nearest, farthest = float(rest[0]), float(rest[-1])
    gap, spread = abs(nearest - code), abs(farthest - nearest)
    is_varied = len(rest) >= _MANY_VALUES
    is_only_negative = code < 0 <= nearest
    if _USUAL_CODE.fullmatch(_written(code)) and (code < 0 or code > nearest):
        if abs(code) > 700:
            return gap > spread * (0.5 if count > 1 else 3) or is_only_negative
        if code < 0 and is_only_negative and gap > 5:
            return count > 1 or code < -90
        if count > 2 and len(rest) > 1 and gap > max(spread, abs(code) / 3):
            return True
    if code in _OFF_THE_SCALE:
        is_common = count >= max(5, 0.01 * int(counts.sum()))
        return is_common and nearest <= 5 and farthest >= 0 and 0 < spread == len(rest) - 1
    if is_only_negative and is_varied and count > 2:
        # -1 beside 0 may be the tail of a difference, unless it is a spike.
        step = abs(rest[_MANY_VALUES - 1] - nearest) / (_MANY_VALUES - 1)
        return bool(gap > 3 * step or count > 2 * counts[1:4].max())
    return code < 0 and is_varied and count > 2 and gap > 2 * spread


def _is_clear(code: float, rest: Floats) -> bool:
    """A cap such as 99999 lies near the other values, as does a difference of -1."""
    gap, spread = abs(rest[0] - code), abs(rest[-1] - rest[0])
    return bool(gap > _FAR * spread or code in _OFF_THE_SCALE or (code < 0 <= rest[0] and gap > 5))


def _is_zero_apart(values: Floats) -> bool:
    """Whether some zeros stand beside measurements that vary around a level far above zero.

    Counts and amounts have many zeros, or other values that come close to zero.
    """
    others = values[values > 0]
    zeros = len(values) - len(others)
    if not 0 < zeros <= _MANY_ZEROS * len(values) or len(np.unique(others)) < _MANY_VALUES:
        return False
    lowest, low, middle, high = np.quantile(others, [0, 0.25, 0.5, 0.75])
    # One or two may be the end of a tail, so they must lie further off.
    return bool(middle > 2 * (high - low) and lowest > middle / (5 if zeros > 2 else 2))


def _is_usual_day(day: float) -> bool:
    return day in _USUAL_DAYS or _text(day, is_date=True).startswith(("9999", "0001", "2999"))


def _is_far_date(days: Floats, counts: Integers) -> bool:
    gap, *steps = np.abs(np.diff(days[:7]))
    spread = abs(days[-1] - days[1])
    if days[0] in _USUAL_DAYS and steps:
        is_repeated = counts[0] > 1 and gap > max(_YEAR, 3 * max(steps))
        return bool(is_repeated or gap > max(spread, 10 * _YEAR))
    return bool(abs(days[0]) > abs(days[1]) and gap > max(3 * spread, 50 * _YEAR))


def _could_be_code(value: float) -> bool:
    """Zero is judged on its own."""
    is_negative_whole = value < 0 and value.is_integer()
    return bool(is_negative_whole or value == 9 or _USUAL_CODE.fullmatch(_written(value)))


def _is_extreme(value: float, is_date: bool) -> bool:
    if is_date:
        return bool(value in _USUAL_DAYS or abs(value) > 250 * _YEAR)
    return bool(abs(value) > 700 and _USUAL_CODE.fullmatch(_written(value)))


def _numbers(column: pa.ChunkedArray) -> Floats:
    """Return the known numbers, or dates as days."""
    cells = np.asarray(column.drop_null())
    return cells.astype("datetime64[D]").astype(float) if cells.dtype.kind == "M" else cells


def _text(value: float, is_date: bool) -> str:
    return str(np.datetime64(int(value), "D")) if is_date else _written(value)


def _written(number: float) -> str:
    return repr(float(number)).removesuffix(".0")
