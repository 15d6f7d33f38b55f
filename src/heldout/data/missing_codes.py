"""Warnings about numbers and dates that seem to stand for "no value", such as -999."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import compress

import numpy as np
import pyarrow as pa

from heldout.arrays import Floats, Integers
from heldout.data.blocks import in_blocks
from heldout.data.disclosure import FEWEST_ROWS
from heldout.data.findings import Finding
from heldout.phrases import counted, only_if, quoted

_CODES_PER_END = 4
_MANY_VALUES = 10
_SHOWN = 5
# 99 and 999.9, their neighbours 997 and 888, and the limits of integers and floats.
_USUAL_CODE = re.compile(
    r"-?(9+[6-9](\.9+)?|77+|88+|3276[78]|65535|214748364[78]|(1|9\.99+)e\+\d+"
    r"|9\.969\d*e\+36|3\.40\d*e\+38|1\.797\d*e\+308)|-[7-9]"
)
_YEAR = 365.2425
_ENDS_OF_A_YEAR = ("01-01", "12-30", "12-31")
# Day zero of spreadsheets, databases, SAS and Unix, and the usual ends of time.
_USUAL_DAYS = np.array(
    [
        *(f"{year}-01-01" for year in (1753, 1800, 1900, 1901, 1904, 1960, 1970, 2099, 2100)),
        *("1899-12-30", "1899-12-31", "2079-06-06", "2099-12-31", "2100-12-31"),
    ],
    "datetime64[D]",
).astype(float)


def missing_codes(
    features: Mapping[str, pa.ChunkedArray], labels: Mapping[str, pa.ChunkedArray]
) -> Iterator[Finding]:
    """Give one warning for each value, however many columns have it."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    columns = {**labels, **features}
    for name in labels:
        with suppress(pa.ArrowInvalid):  # A code can be a class too.
            columns[name] = columns[name].cast(pa.float64())
    for name, column in _suspects(columns):
        for value, count in _codes_in(column):
            found[value][name] = count

    for value, counts in found.items():
        places = [
            f"{counted(count, 'row')} of {'the target ' * (name in labels)}{quoted(name)}"
            for name, count in list(counts.items())[:_SHOWN]
        ]
        if len(counts) > _SHOWN:
            places.append(f"and {counted(len(counts) - _SHOWN, 'more column')}")
        rows = sum(counts.values())
        is_date = pa.types.is_timestamp(columns[min(counts)].type)
        is_own_date = is_date and rows < FEWEST_ROWS and not value.endswith(_ENDS_OF_A_YEAR)
        yield Finding(
            check="missing_code",
            count=rows,
            columns=list(counts),
            message=f"{'A date' if is_own_date else value} lies apart from the other values "
            f"({', '.join(places)}), and is used as a real one. If it means that there is no "
            "value, add it to data.missing.",
            examples=only_if(is_own_date, f"The date is {value}."),
        )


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
            yield from compress(pairs, (_could_be_code(a) or _could_be_code(b) for a, b in ends))


def _codes_in(column: pa.ChunkedArray) -> Iterator[tuple[str, int]]:
    """Look inwards from both ends for a gap that cuts off a few values."""
    is_date = pa.types.is_timestamp(column.type)
    cells = np.asarray(column.drop_null())
    if is_date:
        cells = cells.astype("datetime64[D]").astype(float)
    values, counts = np.unique(cells, return_counts=True)
    is_apart = _is_far_date if is_date else _is_far_number
    for ordered, rows in ((values, counts), (values[::-1], counts[::-1])):
        # Codes at the other end must not widen the range by which this one is judged.
        end = len(ordered)
        while end > max(2, len(ordered) - _CODES_PER_END) and _is_extreme(
            ordered[end - 1], is_date
        ):
            end -= 1
        for size in range(min(_CODES_PER_END, end - 1), 0, -1):
            could_be = is_date or all(map(_could_be_code, ordered[:size]))
            if could_be and is_apart(ordered[size - 1 : end], rows[size - 1 : end]):
                for value, count in zip(ordered[:size], rows, strict=False):
                    text = str(np.datetime64(int(value), "D")) if is_date else _written(value)
                    yield text, int(count)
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
    if code == 9:  # As on a scale from 1 to 5.
        is_common = count >= max(5, 0.01 * int(counts.sum()))
        return is_common and nearest <= 5 and farthest >= 0 and 0 < spread == len(rest) - 1
    if is_only_negative and is_varied and count > 2:
        # -1 beside 0 may be the tail of a difference, unless it is a spike.
        step = abs(rest[_MANY_VALUES - 1] - nearest) / (_MANY_VALUES - 1)
        return bool(gap > 3 * step or count > 2 * counts[1:4].max())
    return code < 0 and is_varied and count > 2 and gap > 2 * spread


def _is_far_date(days: Floats, counts: Integers) -> bool:
    gap, *steps = np.abs(np.diff(days[:7]))
    spread = abs(days[-1] - days[1])
    if days[0] in _USUAL_DAYS and steps:
        is_repeated = counts[0] > 1 and gap > max(_YEAR, 3 * max(steps))
        return bool(is_repeated or gap > max(spread, 10 * _YEAR))
    return bool(abs(days[0]) > abs(days[1]) and gap > max(3 * spread, 50 * _YEAR))


def _could_be_code(value: float) -> bool:
    """Zero never counts: many honest columns are mostly zero."""
    is_negative_whole = value < 0 and value.is_integer()
    return bool(is_negative_whole or value == 9 or _USUAL_CODE.fullmatch(_written(value)))


def _is_extreme(value: float, is_date: bool) -> bool:
    if is_date:
        return bool(value in _USUAL_DAYS or abs(value) > 250 * _YEAR)
    return bool(abs(value) > 700 and _USUAL_CODE.fullmatch(_written(value)))


def _written(number: float) -> str:
    return repr(float(number)).removesuffix(".0")
