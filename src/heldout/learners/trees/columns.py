"""From typed columns to the numbers and the levels that trees split on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Floats, Integers, Mask
from heldout.data.disclosure import period_starts
from heldout.data.molecules.preprocessing import Ranks
from heldout.data.prepared import Prepared
from heldout.data.preprocessing import (
    Categorical,
    Date,
    Inputs,
    Numeric,
    Preprocessing,
    common_levels,
)
from heldout.storage.records import Record

UNSEEN = -1
_DAY = 86_400 * 10**6


@dataclass(frozen=True)
class Coded:
    numbers: Inputs
    levels: Integers
    """A column per category, with the number of each row's level."""

    def where(self, rows: Mask) -> "Coded":
        return self if rows.all() else Coded(self.numbers[rows], self.levels[rows])


class Coding(Record):
    ranks: list[Ranks | None]
    """Ranks keep a column's order, which its values may lose in the libraries' 32-bit floats."""
    levels: dict[str, list[str | None]]
    """Those of the training rows. None is the level of missing values."""
    pooled: list[str] = []
    """The categories with one more level, for all that are rare or unseen."""
    periods: dict[int, list[float]] = {}
    """For each number that comes from a date, the cut points of the periods that are ranked."""
    flagged: list[int] | None = None
    """The numbers that some training rows lack. With None, blanks are left to the library."""

    @classmethod
    def fit(cls, train: Prepared) -> Self:
        rows, preprocessing = train.rows, train.preprocessing
        ranks, periods, flagged = [], {}, []
        for at, (values, is_of_a_date) in enumerate(_numbers(rows, preprocessing)):
            if is_of_a_date:
                periods[at] = period_starts(values).tolist()
            ranks.append(Ranks.fit(_in_periods(values, periods.get(at))))
            flagged += [at] if np.isnan(values).any() else []
        levels = {
            name: common_levels(rows[name])
            for name, encoder in preprocessing.features.items()
            if isinstance(encoder, Categorical)
        }
        pooled = [name for name, kept in levels.items() if len(kept) < len(pc.unique(rows[name]))]
        return cls(ranks=ranks, levels=levels, pooled=pooled, periods=periods, flagged=flagged)

    @property
    def sizes(self) -> list[int]:
        """The number of levels of each category."""
        return [len(kept) + (name in self.pooled) for name, kept in self.levels.items()]

    def of_rows(self, rows: pa.Table, preprocessing: Preprocessing) -> Coded:
        molecules = preprocessing.molecules
        return self._coded(rows, preprocessing, [molecules.transform(rows)] if molecules else [])

    def of_prepared(self, prepared: Prepared) -> Coded:
        """Its rows lack the fingerprints and descriptors, which are among its inputs."""
        kinds = [column.kind for column in prepared.spec.columns]
        is_molecular = np.isin(kinds, ["fingerprint", "descriptor"])
        molecular = [prepared.inputs.only(is_molecular).unpack()] if is_molecular.any() else []
        return self._coded(prepared.rows, prepared.preprocessing, molecular)

    def _coded(self, rows: pa.Table, preprocessing: Preprocessing, more: list[Inputs]) -> Coded:
        numbers = np.empty((len(rows), len(self.ranks)), np.float32)
        pairs = zip(self.ranks, _numbers(rows, preprocessing), strict=True)
        for at, (ranks, (values, _)) in enumerate(pairs):
            ranked = ranks.apply(_in_periods(values, self.periods.get(at))) if ranks else 0
            numbers[:, at] = np.where(np.isnan(values), np.nan, ranked)
        flags = np.isnan(numbers[:, self.flagged or []])
        if self.flagged is not None:
            # The middle rank. Having seen few blanks, the libraries would take one for an extreme.
            np.nan_to_num(numbers, copy=False)
        levels = np.empty((len(rows), len(self.levels)), np.intp)
        for at, (name, known) in enumerate(self.levels.items()):
            found = pc.index_in(rows[name], pa.array(known, pa.string()), skip_nulls=False)
            levels[:, at] = found.fill_null(len(known) if name in self.pooled else UNSEEN)
        return Coded(np.hstack([numbers, *more, flags]), levels)


def _numbers(rows: pa.Table, preprocessing: Preprocessing) -> Iterator[tuple[Floats, bool]]:
    """Yield each number, and whether it comes from a date."""
    for name, encoder in preprocessing.features.items():
        if isinstance(encoder, Numeric):
            yield np.asarray(rows[name], np.float64), False
        elif not isinstance(encoder, Categorical):
            time = np.asarray(rows[name].cast(pa.int64()).cast(pa.float64(), safe=False))
            yield time, isinstance(encoder, Date)
            for cycle in encoder.cycles if isinstance(encoder, Date) else ():
                yield _place_in(cycle, rows[name], time), True


def _in_periods(values: Floats, starts: list[float] | None) -> Floats:
    if starts is None:
        return values
    return np.where(np.isnan(values), np.nan, np.searchsorted(starts, values, side="right"))


def _place_in(cycle: str, dates: pa.ChunkedArray, time: Floats) -> Floats:
    if cycle == "day":
        return time % _DAY
    place = pc.day_of_year(dates) if cycle == "year" else pc.day_of_week(dates)
    return np.asarray(place, np.float64)
