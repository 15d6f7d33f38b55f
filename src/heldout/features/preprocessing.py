"""From typed columns to a model's inputs. All of it is fitted on training rows alone."""

import math
from collections.abc import Collection, Iterator
from typing import Annotated, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import ConfigDict, Field

from heldout.config.models import Columns
from heldout.core.arrays import Floats
from heldout.core.disclosure import FEWEST_ROWS, MAX_LEVELS, RARE, nameable_levels
from heldout.core.ids import SAMPLE_ID
from heldout.core.links import Link
from heldout.core.samples import Samples
from heldout.core.schema import file_column
from heldout.core.task import AnyTask
from heldout.features import Input
from heldout.features.molecules import Molecular
from heldout.phrases import fold_name, only_if
from heldout.reading.categories import spelling_key
from heldout.reading.names import chosen_columns
from heldout.storage.records import Record, Stored

Inputs = NDArray[np.float32]

_LINEAR_RANGE = 4.0
_BOUND = 10.0
_TRIM = 0.005
_DAY = 86_400 * 10**6
_YEAR = 365.2425
CYCLE_DAYS = {"year": _YEAR, "week": 7.0, "day": 1.0}
_WAVES = ("sine", "cosine")


class Scaling(Record):
    center: float = 0.0
    scale: float = 1.0

    @classmethod
    def fit(cls, values: Floats, trim: float = 0.0, weights: Floats | None = None) -> Self:
        """Fit a mean and a standard deviation, with a `trim` share of each tail pulled in."""
        if not len(values):
            return cls()
        # On each of many short columns, NumPy's quantile, mean and std would be mostly checks.
        last, ordered = len(values) - 1, np.sort(values)
        low, high = ordered[math.floor(last * trim)], ordered[math.ceil(last * (1 - trim))]
        if _differ(low, high):
            values = np.minimum(np.maximum(values, low), high)
        elif _differ(ordered[0], ordered[-1]):
            low, high = ordered[0], ordered[-1]
        else:  # Rounding gives a constant column a tiny spread, which must not become its scale.
            return cls(center=low, scale=max(abs(low), 1.0))
        unit = max(abs(low), abs(high))  # Keeps the squares from overflowing.
        values = values / unit
        if weights is None:
            mean = values.sum() / len(values)
            variance = np.square(values - mean).sum() / len(values)
            return cls(center=unit * mean, scale=unit * math.sqrt(variance))
        mean = np.average(values, weights=weights)
        variance = np.average((values - mean) ** 2, weights=weights)
        return cls(center=unit * mean, scale=unit * np.sqrt(variance))

    @classmethod
    def of_days(cls, days: Floats, trim: float = 0.0) -> Self:
        """The mean and the spread of only a few dates would give them away."""
        if 0 < len(days) < FEWEST_ROWS:
            return cls(center=days.mean() // _YEAR * _YEAR, scale=_YEAR)
        return cls.fit(days, trim)

    def apply(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return (values - self.center) / self.scale

    def invert(self, scaled: Floats) -> Floats:
        return scaled * self.scale + self.center


class TargetScaling(Record):
    """Networks learn a target standardised, if their outputs are its predictions."""

    columns: list[Scaling] = []

    @classmethod
    def fit(cls, train: Samples) -> Self:
        if type(train.schema.task.link) is not Link:
            return cls()
        each = (its for _, its in train.outcome.targets())
        return cls(columns=[Scaling.fit(its.values, weights=its.fit_weights) for its in each])

    def apply(self, labels: Floats) -> Floats:
        scaled = [scaling.apply(labels[:, at]) for at, scaling in enumerate(self.columns)]
        return np.column_stack(scaled) if scaled else labels

    def invert(self, outputs: Floats) -> Floats:
        values = [scaling.invert(outputs[:, at]) for at, scaling in enumerate(self.columns)]
        return np.column_stack(values) if values else outputs


class Numeric(Record):
    """A scaled number. A missing one is the center, and is flagged if training rows had any."""

    type: Literal["numeric"] = "numeric"
    scaling: Scaling
    flags_missing: bool

    @classmethod
    def fit(cls, column: pa.ChunkedArray) -> Self:
        values = np.asarray(
            column
        )  # On a short column, `drop_null` would take longer than the fit.
        scaling = Scaling.fit(values[~np.isnan(values)], _TRIM)
        return cls(scaling=scaling, flags_missing=column.null_count > 0)

    @property
    def width(self) -> int:
        return 1 + self.flags_missing

    def columns(self, name: str) -> list[Input]:
        kinds = ["numeric", "missing"][: self.width]
        return [Input(column=name, kind=kind) for kind in kinds]

    def write(self, column: pa.ChunkedArray, out: Inputs) -> None:
        scaled = self.scaling.apply(np.asarray(column))
        # Far values keep their order but grow slowly, so that a wild one can't swamp a network.
        beyond = np.maximum(np.abs(scaled) - _LINEAR_RANGE, 0)
        bounded = scaled.clip(-_LINEAR_RANGE, _LINEAR_RANGE) + np.sign(scaled) * np.log1p(beyond)
        out[:, 0] = np.where(np.isnan(scaled), 0, bounded.clip(-_BOUND, _BOUND))
        if self.flags_missing:
            out[:, 1] = np.isnan(scaled)


class Categorical(Record):
    """A 0/1 input per level, and one for all rare levels if they have enough rows together.

    None is the level of missing values. An unseen level counts as rare or, without that
    input, as all zeros.
    """

    type: Literal["categorical"] = "categorical"
    levels: list[str | None]
    pooled_levels: int

    @classmethod
    def fit(cls, column: pa.ChunkedArray, named: Collection[str] = ()) -> Self:
        """Pool each level of only a few rows, unless the config has `named` it."""
        levels = common_levels(column, MAX_LEVELS, named)
        pooled = column.filter(pc.invert(pc.is_in(column, pa.array(levels, pa.string()))))
        # One or two rows would otherwise decide the prediction for every unseen level.
        has_input = len(pooled) >= FEWEST_ROWS or not levels
        return cls(levels=levels, pooled_levels=len(pc.unique(pooled)) * has_input)

    @property
    def width(self) -> int:
        return len(self.levels) + (self.pooled_levels > 0)

    def columns(self, name: str) -> list[Input]:
        return [
            Input(column=name, kind="missing" if level is None else "category", name=level)
            for level in [*self.levels, RARE][: self.width]
        ]

    def write(self, column: pa.ChunkedArray, out: Inputs) -> None:
        positions = pc.index_in(column, pa.array(self.levels, pa.string()), skip_nulls=False)
        codes = np.asarray(positions.fill_null(len(self.levels)))
        rows = np.flatnonzero(codes < self.width)
        out[rows, codes[rows]] = 1


class Date(Record):
    """A trend, and a sine and cosine for each cycle that the training rows cover."""

    type: Literal["date"] = "date"
    trend: Numeric
    cycles: list[str]

    @classmethod
    def fit(cls, column: pa.ChunkedArray) -> Self:
        days = _days(column)
        known = np.asarray(days.drop_null())
        span = np.ptp(known) if len(known) else 0.0
        cycles = [
            name
            for name, period in CYCLE_DAYS.items()
            if span >= 0.9 * period and np.ptp(known % period) > 0
        ]
        scaling = Scaling.of_days(known, _TRIM)
        return cls(trend=Numeric(scaling=scaling, flags_missing=days.null_count > 0), cycles=cycles)

    @property
    def width(self) -> int:
        return self.trend.width + 2 * len(self.cycles)

    def columns(self, name: str) -> list[Input]:
        waves = [f"{cycle} {wave}" for cycle in self.cycles for wave in _WAVES]
        cycles = [Input(column=name, kind="cycle", name=wave) for wave in waves]
        return [*self.trend.columns(name), *cycles]

    def write(self, column: pa.ChunkedArray, out: Inputs) -> None:
        days = _days(column)
        self.trend.write(days, out)
        for position, name in enumerate(self.cycles):
            at = self.trend.width + 2 * position
            out[:, at : at + 2] = _waves(np.asarray(days) / CYCLE_DAYS[name])


class TimeOfDay(Record):
    """A sine and a cosine, so that 23:59 is next to 00:00. A missing time is zero in both."""

    type: Literal["time-of-day"] = "time-of-day"
    flags_missing: bool

    @classmethod
    def fit(cls, column: pa.ChunkedArray) -> Self:
        return cls(flags_missing=column.null_count > 0)

    @property
    def width(self) -> int:
        return 2 + self.flags_missing

    def columns(self, name: str) -> list[Input]:
        waves = [Input(column=name, kind="cycle", name=f"day {w}") for w in _WAVES]
        return [*waves, Input(column=name, kind="missing")][: self.width]

    def write(self, column: pa.ChunkedArray, out: Inputs) -> None:
        days = np.asarray(_days(column))
        out[:, :2] = _waves(days)
        if self.flags_missing:
            out[:, 2] = np.isnan(days)


Encoder = Annotated[Numeric | Categorical | Date | TimeOfDay, Field(discriminator="type")]
_ENCODERS: dict[str, type[Encoder]] = {
    "numeric": Numeric,
    "date": Date,
    "time-of-day": TimeOfDay,
}


class Ngrams(Record):
    """A linear model on a text's n-grams. `heldout.features.ngrams` fits and applies it."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    words: str
    pieces: str
    """These two have a term on each line."""
    idf: bytes
    weights: bytes
    """These two are arrays of float32, which would take ten times the room as lists."""


class Derived(Record):
    """The numbers into which one model turns a column of text or images."""

    by: Ngrams | str
    """Its n-grams, or the name of a frozen encoder."""
    features: dict[str, Numeric]
    """From here on they are columns like any other."""


class Timing(Record):
    """When each cause's hazard accrues. `heldout.models.hazards` fits and applies it."""

    task: AnyTask
    shares: dict[float, list[list[float]]]
    """For each horizon, in even steps up to it: each cause's share of its hazard by the last."""


class Preprocessing(Stored):
    features: dict[str, Encoder]
    molecules: Molecular | None
    text: list[str]
    images: list[str] = []
    derived: dict[str, Derived] = {}
    screened_out: dict[str, str] = {}
    """The type of each column that a model's `screen` dropped in this fit."""
    target: TargetScaling
    timing: Timing | None = None

    @classmethod
    def fit(cls, train: Samples, named: Collection[tuple[str, str]] = ()) -> Self:
        """`named` has the columns and levels that the config names, which are never pooled."""
        schema = train.schema

        def encoder(name: str, kind: str) -> Encoder:
            if kind != "categorical":
                return _ENCODERS[kind].fit(train.table[name])
            levels = [level for column, level in named if fold_name(column) == fold_name(name)]
            return Categorical.fit(train.table[name], levels)

        return cls(
            features={name: encoder(name, kind) for name, kind in schema.features.items()},
            molecules=Molecular.fit(train) if schema.smiles else None,
            text=schema.text,
            images=schema.images,
            target=TargetScaling.fit(train),
        )

    @property
    def sources(self) -> list[str]:
        """The table's columns that it takes."""
        numbers = {name for its in self.derived.values() for name in its.features}
        return [*(name for name in self.given if name not in numbers), *self.derived]

    @property
    def given(self) -> list[str]:
        """The columns that a model gets, with the derived numbers in place of their sources."""
        molecules = [self.molecules.column] if self.molecules else []
        names = [*self.features, *self.text, *self.images, *molecules]
        return [name for name in names if name not in self.derived]

    def for_model(self, columns: Columns) -> Self:
        """Return what a model with its own `features`, `exclude` or `screen` takes of it."""
        chosen = chosen_columns(columns, self.sources, "A model's ")
        own = self.only(chosen - self.screened_out.keys())
        numbers = {
            name: each for its in self.derived.values() for name, each in its.features.items()
        }
        return own.model_copy(update={"features": own.features | numbers})

    def only(self, names: Collection[str]) -> Self:
        """Leave the other columns out. Each was fitted on its own, so these stay as they are."""
        return self.model_copy(
            update={
                "features": {name: its for name, its in self.features.items() if name in names},
                "text": [name for name in self.text if name in names],
                "images": [name for name in self.images if name in names],
                "molecules": self.molecules
                if self.molecules and self.molecules.column in names
                else None,
            }
        )

    def columns(self) -> list[Input]:
        """Say what each input is."""
        columns = [c for name, encoder in self.features.items() for c in encoder.columns(name)]
        return columns + (self.molecules.columns() if self.molecules else [])

    def transform(self, table: pa.Table) -> Inputs:
        """Return the inputs, of shape (rows, columns). A row's inputs depend on that row alone."""
        width = sum(encoder.width for encoder in self.features.values())
        inputs, start = np.zeros((len(table), width), np.float32), 0
        for name, encoder in self.features.items():
            encoder.write(table[name], inputs[:, start : start + encoder.width])
            start += encoder.width
        return np.hstack([inputs, self.molecules.transform(table)]) if self.molecules else inputs

    def raw(self, table: pa.Table) -> pa.Table:
        """Return what a `dataset` gets: the IDs and the columns to learn from, but no label."""
        names = list(dict.fromkeys([SAMPLE_ID, *self.given]))
        paths = {name: file_column(name) for name in self.images}
        return table.select([paths.get(name, name) for name in names]).rename_columns(names)

    def batches(self, table: pa.Table, rows: int = 16_384) -> Iterator[Inputs]:
        for start in range(0, len(table), rows):
            yield self.transform(table.slice(start, rows))


def common_levels(
    column: pa.ChunkedArray, most: int | None = None, named: Collection[str] = ()
) -> list[str | None]:
    """Return the levels that a model may store by name, in alphabetical order.

    A level of only a few rows could identify them. A blank, which is None, identifies no one.
    """
    kept = {*nameable_levels(column)[:most].to_pylist(), *only_if(column.null_count, [None])}
    if wanted := set(map(spelling_key, named)):
        kept |= {its for its in pc.unique(column).to_pylist() if spelling_key(its or "") in wanted}
    return sorted(kept, key=lambda level: (spelling_key(level or ""), level or ""))


def _differ(low: float, high: float) -> bool:
    return bool(high / 2 - low / 2 > 1e-15 * max(abs(low), abs(high)))


def _waves(turns: Floats) -> Floats:
    angle = 2 * np.pi * (turns % 1)
    return np.asarray(np.nan_to_num(np.column_stack([np.sin(angle), np.cos(angle)])))


def _days(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), _DAY)
