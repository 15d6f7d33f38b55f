"""From typed columns to what trees split on. A category stays, or is one-hot or target encoded."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.disclosure import period_starts
from heldout.core.outcome import Outcome
from heldout.features.molecules import Ranks
from heldout.features.preprocessing import (
    Categorical,
    Date,
    Inputs,
    Numeric,
    Preprocessing,
    common_levels,
)
from heldout.models.prepared import Prepared
from heldout.storage.records import Record

SMOOTHING = 10
"""Each level is shrunk as if it had this many more rows, at the overall mean."""
FOLDS = 10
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
    pooled: list[str]
    """The categories with one more level, for all that are rare or unseen."""
    periods: dict[int, list[float]]
    """For each number that comes from a date, the cut points of the periods that are ranked."""
    flagged: list[int] | None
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
            values = _in_periods(values, self.periods.get(at))
            numbers[:, at] = (
                np.interp(values, ranks.values, ranks.ranks)
                if ranks
                else np.where(np.isnan(values), np.nan, 0)
            )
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


class Category(Record):
    form: Literal["level", "one-hot", "target"]
    n_levels: int
    effects: list[list[float]] = []

    def inputs(self, levels: Integers) -> np.ndarray:
        is_unseen = levels[:, None] == UNSEEN
        if self.form == "target":
            return np.where(is_unseen, 0, np.array(self.effects)[levels])
        if self.form == "level":
            return np.where(is_unseen, np.nan, levels[:, None])
        # A second input for two levels would only double the column's chance of being drawn.
        return np.equal(levels[:, None], np.arange(1 if self.n_levels == 2 else self.n_levels))


class Categories(Record):
    each: list[Category]

    @classmethod
    def fit(
        cls,
        train: Coded,
        sizes: list[int],
        outcomes: Floats,
        weights: Floats | None,
        most: int | None,
        *,
        is_native: bool,
    ) -> Self:
        """Target encode those of more than `most` levels."""
        return cls(
            each=[
                Category(
                    form="target",
                    n_levels=n,
                    effects=effects_of(own, n, outcomes, weights).tolist(),
                )
                if most is not None and n > most
                else Category(form="level" if is_native else "one-hot", n_levels=n)
                for own, n in zip(train.levels.T, sizes, strict=True)
            ]
        )

    @property
    def native(self) -> list[int]:
        """The positions of the inputs that hold a level's number. They come first."""
        return list(range(sum(category.form == "level" for category in self.each)))

    def inputs(self, rows: Coded) -> Inputs:
        pairs = zip(self.each, rows.levels.T, strict=True)
        return self._joined([category.inputs(levels) for category, levels in pairs], rows)

    def training_inputs(
        self, rows: Coded, outcomes: Floats, folds: Integers, weights: Floats | None
    ) -> Inputs:
        parts = [
            cross_fitted(levels, category.n_levels, outcomes, folds, weights)
            if category.form == "target"
            else category.inputs(levels)
            for category, levels in zip(self.each, rows.levels.T, strict=True)
        ]
        return self._joined(parts, rows)

    def _joined(self, parts: list[np.ndarray], rows: Coded) -> Inputs:
        order = sorted(range(len(parts)), key=lambda at: self.each[at].form != "level")
        return np.hstack([*(parts[at] for at in order), rows.numbers], dtype=np.float32)


def effects_of(
    levels: Integers, n_levels: int, outcomes: Floats, weights: Floats | None = None
) -> Floats:
    """Return a row for each level, and a column for each of `outcomes`. An absent level gets 0."""
    if not len(levels):
        return np.zeros((n_levels, outcomes.shape[1]))
    centred = outcomes - np.average(outcomes, axis=0, weights=weights)
    if weights is not None:
        centred *= weights[:, None]
    sums = np.column_stack([np.bincount(levels, column, n_levels) for column in centred.T])
    return sums / (np.bincount(levels, weights, n_levels)[:, None] + SMOOTHING)


def folds_of(groups: Integers, seed: int) -> Integers:
    distinct, codes = np.unique(groups, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[codes] % FOLDS


def cross_fitted(
    levels: Integers,
    n_levels: int,
    outcomes: Floats,
    folds: Integers,
    weights: Floats | None = None,
) -> Floats:
    """Encode training rows from the other folds, so that no input holds its own row's label."""
    encoded = np.empty(outcomes.shape)
    for fold in np.unique(folds):
        own = folds == fold
        # Scaled anew, since a weight can give its row's label away.
        others = None if weights is None else Outcome(outcomes, None, weights)[~own].fit_weights
        encoded[own] = effects_of(levels[~own], n_levels, outcomes[~own], others)[levels[own]]
    return encoded
