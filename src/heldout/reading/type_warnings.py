"""Warnings about columns that got their type only for want of a better reading."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.core.arrays import Floats
from heldout.core.schema import Finding
from heldout.phrases import quoted
from heldout.reading.dates import NAMED_MONTH, could_be_times
from heldout.reading.names import names_a_date

_FEW_VALUES = 5
_VALUES_SEEN = 500
_NUMBER = re.compile(r"\d+([.,]\d+)*")
_QUANTITY = re.compile(
    r"[-+(<>≤≥=~ ]*([A-Z]{0,2}[$€£¥₹] ?|[A-Z]{3} |PT?(?=[\d.]+[DHMS])|Q(?=[1-4][- ]\d)"
    rf"|(?i:{NAMED_MONTH})[- ])?-?\d"
)
# Bands, ranks and codes such as 12B are honest categories.
_BAND = re.compile(
    r"\D?[\d.,]+\D?( ?[-\u2013] ?| to )\D?[\d.,]+\D*$|\(.+,.+\]$|\d+(st|nd|rd|th)\b|\d+[A-Eabc]$"
)
_EXCEL_DAY_ZERO = np.datetime64("1899-12-30")


def feature_warnings(name: str, column: pa.ChunkedArray) -> Iterator[Finding]:
    """Check a feature whose type was inferred."""
    if column.type == pa.string():
        yield from _as_categories(name, pc.unique(column.drop_null()))
    elif pa.types.is_floating(column.type) and names_a_date(name):
        yield from _as_numbers(name, np.asarray(column.drop_null()))


def class_warnings(name: str, labels: pa.ChunkedArray) -> Iterator[Finding]:
    values = pc.unique(labels.drop_null())
    if are_quantities(values):
        yield Finding(
            check="quantities_as_classes",
            count=len(values),
            columns=[name],
            message=f"The target {quoted(name)} is read as {len(values):,} classes, but its values "
            "look like quantities. If they are, write plain numbers and set data.task to "
            "regression.",
            examples=f"One is {quoted(_example(values))}.",
        )


def are_quantities(values: pa.Array) -> bool:
    """Whether distinct words are numbers in a few frames, such as 17h 15m, $86 or 120/80."""
    words = values[:_VALUES_SEEN].to_pylist()
    if len(words) <= _FEW_VALUES:
        return False
    plain = [word for word in words if _NUMBER.fullmatch(word.lstrip("-"))]
    fitting = [word for word in words if _QUANTITY.match(word) and not _BAND.match(word)]
    frames = Counter(re.sub(f"(?i){NAMED_MONTH}", "", _NUMBER.sub("0", word)) for word in fitting)
    is_framed = sum(size for _, size in frames.most_common(5) if size > 1) >= 0.8 * len(words)
    return is_framed and len(plain) < len(words)


def _as_categories(name: str, values: pa.Array) -> Iterator[Finding]:
    # The first values spare a column of words the search.
    if len(values) < 2 or not any(_QUANTITY.match(word) for word in values[:20].to_pylist()):
        return
    if not (could_be_times(values) or are_quantities(values)):
        return
    advice = "Write durations and other quantities as plain numbers, and dates as 2021-03-15."
    if ":" in _example(values):
        advice += " If they are times of day, list the column in data.time_of_day."
    yield Finding(
        check="quantities_as_categories",
        count=len(values),
        columns=[name],
        message=f"{quoted(name)} is read as {len(values):,} categories, so models can't use the "
        f"order of its values. {advice} If they are categories, list the column in "
        "data.categorical.",
        examples=f"One value is {quoted(_example(values))}.",
    )


def _as_numbers(name: str, numbers: Floats) -> Iterator[Finding]:
    if not len(numbers):
        return
    low, middle, high = np.quantile(numbers, [0.25, 0.5, 0.75], method="lower")
    if low >= 5_000 and high <= 60_000:  # From 1913 to 2064.
        day = _EXCEL_DAY_ZERO + np.timedelta64(int(middle), "D")
        like, example = "Excel's serial numbers", f"{int(middle)} is {day}"
    elif low >= 1900_01_01 and high <= 2100_12_31:
        like, example = "a year, a month and a day in one", f"one is {int(middle)}"
    else:
        return
    yield Finding(
        check="dates_as_numbers",
        count=len(numbers),
        columns=[name],
        message=f"{quoted(name)} is named like a date, but is read as numbers, which look like "
        f"{like}. Models will see no weekday or season. Save the column as dates, such as "
        "2021-03-15.",
        examples=f"Of its values, {example}.",
    )


def _example(values: pa.Array) -> str:
    """Pick a typical value, whatever the order of the rows."""
    words: list[str] = values.sort()[len(values) // 2 :][:_VALUES_SEEN].to_pylist()
    fitting = (word for word in words if _QUANTITY.match(word) and not _NUMBER.fullmatch(word))
    return next(fitting, words[0])
