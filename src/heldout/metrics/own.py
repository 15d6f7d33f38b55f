"""The user's own metrics: functions of a DataFrame of rows, and of their weights."""

import math
import traceback
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from heldout.arguments import brief
from heldout.core.arrays import Floats, Integers
from heldout.core.ids import SAMPLE_ID, first_ids
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.scoring import Scorer, Trace, Values
from heldout.errors import HeldoutError
from heldout.metrics.intervals import Basis, basis_of
from heldout.phrases import counted
from heldout.user_code import file_of, function_at

if TYPE_CHECKING:
    import pandas as pd

_PROBES = 10


@dataclass(frozen=True)
class WithOwnMetrics(Scorer):
    """A function that fails on a resample or a subgroup is undefined there."""

    built_in: Scorer
    outcome: Outcome
    predictions: Predictions
    threshold: float | Floats | None
    factor: float | Floats = 1

    def measure(self, counts: Floats, names: Collection[str]) -> Values:
        own = self.predictions.task.added.own
        values = self.built_in.measure(counts, [name for name in names if name not in own])
        for name in own.keys() & names:
            found = (self.attempt(name, weights) for weights in (counts.T * self.factor).T)
            values.metrics[name] = np.array(
                [it if isinstance(it, float) else np.nan for it in found]
            )
        return replace(values, metrics={n: values.metrics[n] for n in names if n in values.metrics})

    def attempt(self, name: str, weights: Floats) -> float | str:
        """Return the function's value, or else what it did instead."""
        path = self.predictions.task.added.own[name].function
        function, rows = function_at(path), self._rows[name].copy()
        try:
            with warnings.catch_warnings(action="ignore"):  # One would come for each resample.
                value = function(rows, weights.copy())
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [
                f" at line {it.lineno}" for it in frames if it.filename.endswith(file_of(path))
            ]
            return f"raised {type(error).__name__}{''.join(lines[-1:])} ({error})"
        if isinstance(value, Real) and math.isfinite(value):
            return float(value)
        return f"returned {brief(value)}, which is not one finite number,"

    def require(self, name: str, rows: str) -> float:
        """Return the value for all rows. `rows` is what a message calls them."""
        if isinstance(value := self.attempt(name, self.outcome.weights), float):
            return value
        ids = pa.chunked_array([self.outcome.details[SAMPLE_ID]])
        raise HeldoutError(
            f"evaluate.metrics.{name}: {self.predictions.task.added.own[name].function} {value} "
            f"for {counted(len(ids), f'{rows} row')} ({first_ids(ids)}). It is called with "
            f"(rows, weights), and rows has the columns {', '.join(self._rows[name].columns)}. "
            "List any other under the metric's `columns`."
        )

    def warnings(self, name: str, rows: str) -> Iterator[str]:
        """Say what the function ignores. A label that is spelled wrongly raises no error."""
        value, weights = self.require(name, rows), self.outcome.weights
        function, random = self.predictions.task.added.own[name].function, np.random.default_rng(0)
        if len(set(self._rows[name].get("decision", self.predictions.values[:, 0]))) < 2:
            return  # Nothing could show.
        orders = (random.permutation(len(weights)) for _ in range(_PROBES))
        shuffled = [replace(self, predictions=its) for its in map(self.predictions.take, orders)]
        values = [its.attempt(name, weights) for its in shuffled]
        if all(its == value for its in values):
            labels = " and ".join(map(repr, self.predictions.task.added.labels[:5]))
            yield (
                f"{function} gives the same value when the predictions are shuffled, so it may not "
                "measure them." + bool(labels) * f" The target and `decision` hold {labels}."
            )
        # With all the weight on one row, even a median or a maximum moves.
        elif all(
            its.attempt(name, 1.0 * (np.arange(len(weights)) == random.integers(len(weights))))
            == was
            for its, was in zip(shuffled, values, strict=True)
        ):
            ignored = f"{function} gives the same value whatever its `weights` are"
            if self.outcome.is_weighted:
                raise HeldoutError(
                    f"evaluate.metrics.{name}: {ignored}, so it would ignore data.weight. Use "
                    "them, as np.average(values, weights=weights) does."
                )
            yield f"{ignored}, so it has no interval. Use them, as np.average does."

    def scaled(self, factor: float | Floats) -> Scorer:
        return replace(self, factor=self.factor * factor)

    def basis(self, units: Integers) -> Basis:
        return basis_of(self.built_in, units)

    def confusion(self) -> dict[str, Any] | None:
        return self.built_in.confusion()

    def curves(self) -> dict[str, Any]:
        return self.built_in.curves()

    def traces(self) -> dict[str, Trace]:
        return self.built_in.traces()

    @cached_property
    def _rows(self) -> dict[str, "pd.DataFrame"]:
        """Each function sees only the columns that it lists, so that no other can change it."""
        details, added = self.outcome.details, self.predictions.task.added
        rows = self.predictions.to_table(pa.chunked_array([details[SAMPLE_ID]])).to_pandas()
        if (decided := self.predictions.decisions(self.threshold)) is not None:
            rows["decision"] = np.array(added.labels)[decided]
        if clash := set(rows).intersection(details) - {SAMPLE_ID}:
            raise HeldoutError(
                f"evaluate.metrics: your column {min(clash)!r} has the name of one that heldout "
                "gives the function. Rename it in your table."
            )
        return {
            name: rows.assign(
                **{column: details[column] for column in [*added.always, *own.columns]}
            )
            for name, own in added.own.items()
        }
