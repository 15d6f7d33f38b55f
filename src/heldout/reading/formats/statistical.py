"""Stata, SPSS and SAS files. What a file declares to be missing is blank."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyreadstat
from numpy.typing import NDArray

from heldout.config.data import Dialect
from heldout.core.arrays import Floats
from heldout.core.schema import Finding
from heldout.errors import HeldoutError
from heldout.phrases import counted, only_if, some, tidy
from heldout.reading.categories import spelling_key
from heldout.reading.formats.header import choose_table, tables_named
from heldout.reading.formats.source import Coding, Source, ValueLabels, check_size
from heldout.reading.formats.spill import Spill
from heldout.reading.names import ColumnFinder
from heldout.reading.text import as_text, trimmed

Dates = NDArray[np.datetime64]

_SECOND, _DAY = 10**6, 86_400 * 10**6


@dataclass(frozen=True)
class Clock:
    """Counts steps from an origin. A step has some microseconds, or some months."""

    origin: str
    microseconds: int = 0
    months: int = 0
    is_weekly: bool = False

    def dates(self, steps: Floats) -> Dates:
        origin = np.datetime64(self.origin)
        if self.is_weekly:  # Stata's year has 52 weeks, and the first starts on 1 January.
            years = origin.astype("M8[Y]") + (steps // 52).astype("m8[Y]")
            dates = years.astype("M8[D]") + (steps % 52 * 7).astype("m8[D]")
        elif self.months:
            dates = origin.astype("M8[M]") + (np.floor(steps) * self.months).astype("m8[M]")
        else:
            # Microseconds since 1582 have more digits than a float holds.
            whole, part = np.floor(steps), np.round(steps % 1 * self.microseconds)
            dates = origin + whole.astype("m8[us]") * self.microseconds + part.astype("m8[us]")
        return np.asarray(dates, "M8[us]")


Clocks = dict[str, Clock]
"""By the pattern that a display format starts with."""

STATA: Clocks = {
    "%-?t[cC]": Clock("1960-01-01", microseconds=1000),
    "%-?t?d": Clock("1960-01-01", microseconds=_DAY),
    "%-?tw": Clock("1960-01-01", is_weekly=True),
    "%-?tm": Clock("1960-01-01", months=1),
    "%-?tq": Clock("1960-01-01", months=3),
    "%-?th": Clock("1960-01-01", months=6),
}
SPSS: Clocks = {"[AEJS]?DATE|YMDHMS|MOYR|QYR|WKYR": Clock("1582-10-14", microseconds=_SECOND)}
SAS: Clocks = {
    "(?i)DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(B|E|IS)8601(D[NTXZ]|LX)"
    "|NLDATM|EURDFDT": Clock("1960-01-01", microseconds=_SECOND),
    "(?i)DATE|DDMMYY|MMDDYY|MMYY|YYMM|YYMON|YYQ|MONYY|JULIAN|WEEKDAT|WORDDAT|(B|E|IS)8601DA"
    "|NLDATE|EURDF(DD|DE|MY|WDX|WKX)": Clock("1960-01-01", microseconds=_DAY),
}


def clock_of(display_format: str, clocks: Clocks) -> Clock | None:
    """Dates are stored as numbers, which only a display format marks as dates.

    pyreadstat converts a few common formats, and would leave months or `%tdDD/NN/CCYY` as numbers.
    """

    return next((clock for start, clock in clocks.items() if re.match(start, display_format)), None)


_FORMATS: dict[str, tuple[str, Callable[..., Any], Clocks]] = {
    ".dta": ("Stata", pyreadstat.read_dta, STATA),
    ".sav": ("SPSS", pyreadstat.read_sav, SPSS),
    ".zsav": ("SPSS", pyreadstat.read_sav, SPSS),
    ".sas7bdat": ("SAS", pyreadstat.read_sas7bdat, SAS),
    ".xpt": ("SAS", pyreadstat.read_xport, SAS),
}
_SAS_QUANTITY = re.compile(
    r"(?i)(BESTD?|COMMAX?|DOLLARX?|EUROX?|PERCENTN?|NUMX|TIME|HHMM|MMSS|TOD|[DEFZ])?[\d.]*"
)
_XPORT_RECORD_BYTES = 80
_ICONV = {
    "utf-8": None,
    "mac-roman": "macintosh",
    "mac-latin2": "mac-centraleurope",
    "iso2022_jp": "iso-2022-jp",
}


def read_statistical(path: Path, dialect: Dialect, expected: str) -> Source:
    program, read, clocks = _FORMATS[path.suffix.lower()]
    frame, meta = _read(path, program, read, dialect, expected)
    table, uncatalogued = Spill(), []
    codings: dict[str, Coding] = {}
    for name in meta.column_names:
        column = _column(frame.pop(name), meta.readstat_variable_types[name])
        shown_as = meta.original_variable_types[name] or ""
        is_number = column.type != pa.string()
        labels = meta.variable_value_labels.get(name, {})
        if is_number and (clock := clock_of(shown_as, clocks)):
            coding = _value_labels(column, labels)
            # Among dates, a few labelled values are codes such as -9 for "Unknown".
            column = _dates(_without(column, [] if coding.is_complete else coding.used), clock)
        elif labels:
            # Once a code is a label, data.missing could no longer name it.
            column = _without(column, dialect.missing_in(name))
            if (coding := _value_labels(column, labels)).labels:
                codings[name] = coding
        elif is_number and program == "SAS" and not _SAS_QUANTITY.fullmatch(shown_as):
            uncatalogued.append(name)
        table.add(name, column)
    columns = zip(table.column_names, table.columns, strict=True)
    described = {name: tidy(its or "") for name, its in meta.column_names_to_labels.items()}
    return Source(
        columns,
        findings=_without_catalog(path, uncatalogued),
        codings=codings,
        has_types=True,
        column_labels={name: its for name, its in described.items() if its not in ("", name)},
    )


def _read(
    path: Path, program: str, read: Callable[..., Any], dialect: Dialect, expected: str
) -> tuple[pd.DataFrame, Any]:
    # Python and iconv name some encodings differently. None is the file's own.
    encoding = _ICONV.get(dialect.encoding, dialect.encoding.replace("_", "-"))
    options = {"encoding": encoding, "disable_datetime_conversion": True}
    try:
        is_xport = path.suffix.lower() == ".xpt"
        member = _member(path, dialect.sheet, expected, encoding) if is_xport else None
        _, meta = read(BytesIO(member) if member else path, metadataonly=True, **options)
        check_size(path, rows=meta.number_rows or 0, columns=meta.number_columns)
        frame, meta = read(BytesIO(member) if member else path, **options)
    except (pyreadstat.ReadstatError, UnicodeError) as error:
        raise HeldoutError(
            f"{path} can't be read as a file from {program}: {error}. Save it again or, if its "
            "text isn't UTF-8, set data.encoding."
        ) from None
    check_size(path, rows=len(frame), columns=meta.number_columns)
    return frame, meta


def _member(path: Path, wanted: str | None, expected: str, encoding: str | None) -> bytes:
    """Return a transport file of one data set. pyreadstat would read the next as rows of it."""
    content = path.read_bytes()
    marks = re.finditer(rb"HEADER RECORD\*{7}MEMB(ER|V8)  HEADER RECORD", content)
    starts = [mark.start() for mark in marks if not mark.start() % _XPORT_RECORD_BYTES]
    # This format records no number of rows, so a part of it would read without an error.
    if len(content) % _XPORT_RECORD_BYTES or not starts:
        raise HeldoutError(f"{path} was cut off, or is no SAS transport file. Export it again.")
    members, fitting = dict[str, bytes](), list[str]()
    for start, end in pairwise([*starts, len(content)]):
        member = content[: starts[0]] + content[start:end]
        _, meta = pyreadstat.read_xport(BytesIO(member), metadataonly=True, encoding=encoding)
        name = meta.table_name or str(len(members) + 1)
        name += only_if(name in members, f" {len(members) + 1}")
        members[name] = member
        fitting += only_if(ColumnFinder(meta.column_names, path).matches(expected), [name])
    names = tables_named(path, list(members), wanted, "data set")
    return members[choose_table(path, [n for n in names if n in fitting] or names, "data set")]


def _column(values: "pd.Series[Any]", stored_as: str) -> pa.ChunkedArray:
    kind = {"string": pa.string(), "float": pa.float32()}.get(stored_as, pa.float64())
    plain = values.to_numpy(object if kind == pa.string() else kind.to_pandas_dtype())
    return trimmed(pa.chunked_array([pa.array(plain, kind, from_pandas=True)]))


def _without(column: pa.ChunkedArray, missing: list[str]) -> pa.ChunkedArray:
    codes = pa.array([spelling_key(word, match_case=True) for word in missing], pa.string())
    return pc.if_else(pc.is_in(as_text(column), codes), None, column)


def _dates(column: pa.ChunkedArray, clock: Clock) -> pa.ChunkedArray:
    dates = clock.dates(np.asarray(column.cast(pa.float64())))
    return pa.chunked_array([pa.array(dates, from_pandas=True)])


def _value_labels(column: pa.ChunkedArray, labels: Mapping[Any, str]) -> ValueLabels:
    # In a column of numbers, a key that is text labels a missing code such as .a.
    is_text = column.type == pa.string()
    words = {k: tidy(v) for k, v in labels.items() if isinstance(k, str) == is_text and tidy(v)}
    codes = as_text(pa.chunked_array([list(words)], column.type)).to_pylist()
    uses = Counter(map(spelling_key, words.values()))
    by_code = {
        code.strip(): word if uses[spelling_key(word)] == 1 else f"{word} ({code})"
        for code, word in zip(codes, words.values(), strict=True)
    }
    values = pc.unique(as_text(column).drop_null())
    used = values.filter(pc.is_in(values, pa.array(list(by_code), pa.string()))).to_pylist()
    return ValueLabels(by_code, sorted(used), len(used) == len(values))


def _without_catalog(path: Path, names: list[str]) -> list[Finding]:
    if not names:
        return []
    message = (
        f"{path} has {counted(len(names), 'column')} of numbers with a SAS format whose labels "
        f"are not in the file: {some(names)}. If the numbers are codes, list the column in "
        "data.categorical."
    )
    return [Finding(check="sas_formats", count=len(names), columns=names, message=message)]
