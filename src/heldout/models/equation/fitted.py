"""equation.json: a published equation with its update, and its predictions."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from heldout.core.arrays import Floats
from heldout.core.predictions import Predictions
from heldout.core.task import AnyTask, Task
from heldout.errors import HeldoutError
from heldout.models.equation.settings import EquationSettings
from heldout.models.formulas.syntax import Expression, columns_of, equation_term
from heldout.models.formulas.values import bound, some_rows, values_of
from heldout.phrases import quoted
from heldout.storage.records import Provenance, Record, Stored


class Summand(Record):
    name: str
    """Such as `age × [sex=male]`."""
    coefficient: float
    factors: list[Expression]


class StoredEquation(Stored):
    """Its output is `shift` + `slope` × (`intercept` + the sum of the terms)."""

    task: AnyTask
    terms: list[Summand]
    intercept: float
    """As published. For survival, it is the log of the cumulative hazard at the horizon."""
    baseline_survival: dict[float, float] = {}
    """As published, if the config has it by time."""
    shift: float = 0.0
    slope: float = 1.0

    @classmethod
    def of(cls, model: EquationSettings, task: Task, kinds: Mapping[str, str], key: str) -> Self:
        terms = [
            Summand(
                name=" × ".join(factor.name for factor in factors),
                coefficient=coefficient,
                factors=[bound(factor.expression, kinds, key) for factor in factors],
            )
            for text, coefficient in model.terms.items()
            for factors in [equation_term(text)]
        ]
        by_time = model.baseline_survival if isinstance(model.baseline_survival, dict) else {}
        return cls(
            task=task, terms=terms, intercept=model.constant(task), baseline_survival=by_time
        )

    @property
    def columns(self) -> list[str]:
        return columns_of(*(factor for term in self.terms for factor in term.factors))

    def outputs(self, rows: pa.Table) -> Floats:
        for name in (name for name in self.columns if rows[name].null_count):
            raise HeldoutError(
                f"An equation needs {quoted(name)}, which is blank in "
                f"{some_rows(rows, np.asarray(rows[name].is_null()))}. A published equation has "
                "no rule for that, so fill those cells in or remove the rows."
            )
        total = np.full(len(rows), self.intercept)
        for term in self.terms:
            factors = [values_of(factor, rows, term.name) for factor in term.factors]
            total += term.coefficient * np.prod(factors, axis=0)
        return np.asarray(self.shift + self.slope * total)


@dataclass(frozen=True)
class FittedEquation:
    stored: StoredEquation

    def predict(self, rows: pa.Table) -> Predictions:
        return Predictions.from_outputs(self.stored.task, self.stored.outputs(rows)[:, None])

    def save(self, folder: Path, provenance: Provenance) -> None:
        self.stored.save(folder / EquationSettings.stored["weights"], provenance)
