"""From typed columns to the numbers and the levels that trees split on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Floats, Integers, Mask
from heldout.data.molecules.preprocessing import Ranks
from heldout.data.prepared import Prepared
from heldout.data.preprocessing import Categorical, Date, Inputs, Numeric, Preprocessing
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
    """Every level of the training rows. None is the level of missing values."""

    @classmethod
    def fit(cls, train: Prepared) -> Self:
        rows, preprocessing = train.rows, train.preprocessing
        return cls(
            ranks=[Ranks.fit(values) for values in _numbers(rows, preprocessing)],
            levels={
                name: pc.unique(rows[name]).sort().to_pylist()
                for name, encoder in preprocessing.features.items()
                if isinstance(encoder, Categorical)
            },
        )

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
        for at, (ranks, values) in enumerate(pairs):
            numbers[:, at] = np.where(np.isnan(values), np.nan, ranks.apply(values) if ranks else 0)
        levels = np.empty((len(rows), len(self.levels)), np.intp)
        for at, (name, known) in enumerate(self.levels.items()):
            found = pc.index_in(rows[name], pa.array(known, pa.string()), skip_nulls=False)
            levels[:, at] = found.fill_null(UNSEEN)
        return Coded(np.hstack([numbers, *more]), levels)


def _numbers(rows: pa.Table, preprocessing: Preprocessing) -> Iterator[Floats]:
    for name, encoder in preprocessing.features.items():
        if isinstance(encoder, Numeric):
            yield np.asarray(rows[name], np.float64)
        elif not isinstance(encoder, Categorical):
            time = np.asarray(rows[name].cast(pa.int64()).cast(pa.float64(), safe=False))
            yield time
            for cycle in encoder.cycles if isinstance(encoder, Date) else ():
                yield _place_in(cycle, rows[name], time)


def _place_in(cycle: str, dates: pa.ChunkedArray, time: Floats) -> Floats:
    if cycle == "day":
        return time % _DAY
    place = pc.day_of_year(dates) if cycle == "year" else pc.day_of_week(dates)
    return np.asarray(place, np.float64)
