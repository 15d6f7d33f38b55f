"""From typed columns to a model's inputs. All of it is fitted on training rows alone."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import Field

from heldout.arrays import Floats
from heldout.data.categories import spelling_key
from heldout.data.samples import Samples
from heldout.records import Record, Stored

Inputs = NDArray[np.float32]

MAX_LEVELS = 100
MIN_LEVEL_ROWS = 5
_ALWAYS_KEPT_LEVELS = 20
_LINEAR_RANGE = 4.0
_BOUND = 10.0
_DAY = 86_400 * 10**6
_CYCLE_DAYS = {"year": 365.2425, "week": 7.0, "day": 1.0}


class Scaling(Record):
    center: float = 0.0
    scale: float = 1.0

    @classmethod
    def fit(cls, values: Floats, trim: float = 0.0) -> Self:
        """Fit a mean and a standard deviation, with a `trim` share of each tail pulled in."""
        if not len(values):
            return cls()
        low = np.quantile(values, trim, method="lower")
        high = np.quantile(values, 1 - trim, method="higher")
        if _differ(low, high):
            values = values.clip(low, high)
        elif not _differ(values.min(), values.max()):
            # Rounding gives a constant column a tiny spread, which must not become its scale.
            return cls(center=low, scale=max(abs(low), 1.0))
        unit = np.abs(values).max()  # Keeps the squares from overflowing.
        return cls(center=unit * (values / unit).mean(), scale=unit * (values / unit).std())

    def apply(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return (values - self.center) / self.scale

    def invert(self, scaled: Floats) -> Floats:
        return scaled * self.scale + self.center


class Numeric(Record):
    """A scaled number. A missing one is the center, and is flagged if training rows had any."""

    type: Literal["numeric"] = "numeric"
    scaling: Scaling
    flags_missing: bool

    @classmethod
    def fit(cls, column: pa.ChunkedArray) -> Self:
        scaling = Scaling.fit(np.asarray(column.drop_null()), trim=0.005)
        return cls(scaling=scaling, flags_missing=column.null_count > 0)

    @property
    def width(self) -> int:
        return 1 + self.flags_missing

    def write(self, column: pa.ChunkedArray, out: Inputs) -> None:
        scaled = self.scaling.apply(np.asarray(column))
        # Far values keep their order but grow slowly, so that a wild one can't swamp a network.
        beyond = np.maximum(np.abs(scaled) - _LINEAR_RANGE, 0)
        bounded = scaled.clip(-_LINEAR_RANGE, _LINEAR_RANGE) + np.sign(scaled) * np.log1p(beyond)
        out[:, 0] = np.nan_to_num(bounded.clip(-_BOUND, _BOUND))
        if self.flags_missing:
            out[:, 1] = np.isnan(scaled)


class Categorical(Record):
    """A 0/1 input per level, and one for all rare levels if there are any.

    None is the level of missing values. An unseen level counts as rare or, where there are no
    rare levels, as all zeros.
    """

    type: Literal["categorical"] = "categorical"
    levels: list[str | None]
    pooled_levels: int

    @classmethod
    def fit(cls, column: pa.ChunkedArray) -> Self:
        counts = pc.value_counts(column)
        seen = len(counts)
        if seen > _ALWAYS_KEPT_LEVELS:
            counts = counts.filter(pc.greater_equal(counts.field("counts"), MIN_LEVEL_ROWS))
        rows = {item["values"]: item["counts"] for item in counts.to_pylist()}
        ordered = sorted(rows, key=lambda level: (spelling_key(level or ""), level or ""))
        kept = set(sorted(ordered, key=lambda level: -rows[level])[:MAX_LEVELS])
        levels = [level for level in ordered if level in kept]
        return cls(levels=levels, pooled_levels=seen - len(levels))

    @property
    def width(self) -> int:
        return len(self.levels) + (self.pooled_levels > 0)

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
            for name, period in _CYCLE_DAYS.items()
            if span >= 0.9 * period and np.ptp(known % period) > 0
        ]
        return cls(trend=Numeric.fit(days), cycles=cycles)

    @property
    def width(self) -> int:
        return self.trend.width + 2 * len(self.cycles)

    def write(self, column: pa.ChunkedArray, out: Inputs) -> None:
        days = _days(column)
        self.trend.write(days, out)
        for position, name in enumerate(self.cycles):
            angle = 2 * np.pi * (np.asarray(days) / _CYCLE_DAYS[name] % 1)
            at = self.trend.width + 2 * position
            out[:, at : at + 2] = np.nan_to_num(np.column_stack([np.sin(angle), np.cos(angle)]))


Encoder = Annotated[Numeric | Categorical | Date, Field(discriminator="type")]
_ENCODERS: dict[str, type[Encoder]] = {"numeric": Numeric, "categorical": Categorical, "date": Date}


class Preprocessing(Stored):
    features: dict[str, Encoder]
    target: Scaling
    """Regression is trained on standardised targets. For classes this changes nothing."""

    @classmethod
    def fit(cls, train: Samples) -> Self:
        features = {
            name: _ENCODERS[kind].fit(train.table[name])
            for name, kind in train.schema.features.items()
        }
        is_regression = train.schema.task.kind == "regression"
        target = Scaling.fit(train.labels) if is_regression else Scaling()
        return cls(features=features, target=target)

    @property
    def width(self) -> int:
        return sum(encoder.width for encoder in self.features.values())

    def transform(self, table: pa.Table) -> Inputs:
        """Return the inputs, of shape (rows, width). A row's inputs depend on that row alone."""
        inputs = np.zeros((len(table), self.width), np.float32)
        start = 0
        for name, encoder in self.features.items():
            encoder.write(table[name], inputs[:, start : start + encoder.width])
            start += encoder.width
        return inputs

    def batches(self, table: pa.Table, rows: int = 16_384) -> Iterator[Inputs]:
        for start in range(0, len(table), rows):
            yield self.transform(table.slice(start, rows))


def _differ(low: float, high: float) -> bool:
    return bool(high / 2 - low / 2 > 1e-15 * max(abs(low), abs(high)))


def _days(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), _DAY)
