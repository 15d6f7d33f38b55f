"""What the reader of each file format returns, with any coded values, and how large it may be."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.core.schema import Finding
from heldout.errors import HeldoutError
from heldout.reading.categories import spelling_key

LIMITS = {
    "bytes": 32 * 2**30,
    "rows": 50_000_000,
    "columns": 50_000,
    "cells": 2_000_000_000,
    "classes": 1_000,
}
_NUMBER = re.compile(r"(?i)[-+\u2212]?[.,]?\d[\d.,:'\u2019 ]*(e[-+]?\d+)?")


def check_size(path: Path, *, rows: int = 0, columns: int = 0) -> None:
    found = {
        "bytes": path.stat().st_size,
        "columns": columns,
        "rows": rows,
        "cells": rows * columns,
    }
    for what, count in found.items():
        if count > LIMITS[what]:
            raise HeldoutError(
                f"{path} has more than {LIMITS[what]:,} {what}, which is heldout's limit. "
                "Use a part of the table."
            )


@dataclass(frozen=True)
class Periods:
    """The codes count months, days or the like from 1970."""

    frequency: str
    is_complete = True

    def decode(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Return when each period starts."""
        ordinals = np.asarray(column.fill_null(0))
        periods = pd.PeriodIndex.from_ordinals(ordinals, freq=self.frequency)
        starts = np.asarray(periods.asfreq("us", how="START").astype("int64"))
        blank = np.asarray(column.is_null())
        return pa.chunked_array([pa.array(starts, pa.timestamp("us"), mask=blank)])


@dataclass(frozen=True)
class ValueLabels:
    """The labels of a column's values, as Stata and SPSS keep them."""

    labels: dict[str, str]
    """By the code as text. No two codes have the same label."""
    used: list[str]
    """The labelled codes that the column has."""
    is_complete: bool
    """Whether every value in the column has a label."""

    def decode(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Take codes as text. One without a label stays as it is."""
        positions = pc.index_in(column, pa.array(list(self.labels), pa.string()))
        return pc.coalesce(pa.array(self.labels.values(), pa.string()).take(positions), column)

    def are_among(self, words: Iterable[str]) -> bool:
        """Whether another file or a study knows this column by its labels."""
        keys = {spelling_key(label) for code, label in self.labels.items() if label != code}
        return any(spelling_key(word) in keys for word in words)

    @property
    def are_quantities(self) -> bool:
        """Whether the labels are the numbers, as after Stata's `encode` of "10" and "20"."""
        return any(
            _NUMBER.fullmatch(label) and spelling_key(label) != code
            for code, label in self.labels.items()
        )


Coding = Periods | ValueLabels


@dataclass(frozen=True)
class Source:
    columns: Iterable[tuple[str, pa.ChunkedArray]]
    """A column without a name has an empty one."""
    separator: str | None = None
    findings: list[Finding] = field(default_factory=list)
    codings: dict[str, Coding] = field(default_factory=dict)
    index: tuple[str, range] | None = None
    """A named RangeIndex, which pandas describes in a Parquet file and doesn't store."""
    has_types: bool = False
    """Whether the format tells text from numbers."""
    column_labels: dict[str, str] = field(default_factory=dict)
