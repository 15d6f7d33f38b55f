"""An equation's keys in the config, and the words for them."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from heldout.config.base import Keyword, Nullable, Number, Share, Text
from heldout.config.data import Data
from heldout.config.models import Columns
from heldout.core.task import Task
from heldout.models.formulas.syntax import columns_of, equation_term
from heldout.models.learner import Learner
from heldout.phrases import counted, quoted


class EquationSettings(Learner):
    kind: Literal["equation"]
    ensemble: bool = True
    """Default: with `update: none`, it is in the ensemble only if no other model is."""
    terms: Annotated[dict[Text, Number], Field(min_length=1)]
    """Each term's coefficient, such as `{age: 0.04, "sex=male": 0.5, "log(psa)": 0.7}`."""
    intercept: Nullable[Number] = None
    """For a binary or a regression task."""
    baseline_survival: Share | dict[Annotated[float, Field(gt=0)], Share] | None = None
    """For survival: that at the horizon where every term is 0, or a mapping from times to it."""
    update: Keyword[Literal["none", "intercept", "slope"]] = "none"
    """What is refitted on training rows. `slope` refits the intercept too."""

    tasks = ("binary", "regression", "survival")
    noun = "a published equation"
    stored = {"weights": "equation.json"}
    is_seeded = False

    @field_validator("terms")
    @classmethod
    def _are_terms(cls, terms: dict[str, float]) -> dict[str, float]:
        seen: dict[str, str] = {}
        for text in terms:
            parts = sorted(str(factor.expression) for factor in equation_term(text))
            if (first := seen.setdefault(str(parts), text)) != text:
                raise ValueError(f"{quoted(first)} and {quoted(text)} are one term. Keep one")
        return terms

    @model_validator(mode="after")
    def _terms_name_the_columns(self) -> Self:
        for key in ("features", "exclude", "screen", "text", "images"):
            if getattr(self, key):
                raise ValueError(f"an equation's terms name its columns. Remove `{key}`")
        return self

    def check_task(self, task: Task) -> None:
        keys = ["intercept", "baseline_survival"]
        needed, other = reversed(keys) if task.has_events else keys
        if getattr(self, needed) is None or getattr(self, other) is not None:
            raise ValueError(f"an equation for a {task.kind} task needs `{needed}`, not `{other}`")

    def check_data(self, data: Data) -> None:
        if len(data.targets) > 1:
            raise ValueError("an equation predicts one target, and the study has several")
        by_time = self.baseline_survival if isinstance(self.baseline_survival, dict) else {}
        earlier = data.more_horizons if self.update == "none" else []
        for time in [*earlier, data.horizon] if by_time or earlier else []:
            if time not in by_time:
                raise ValueError(
                    f"baseline_survival has no entry for the horizon {time:g}. Give one for each "
                    "horizon, as in {1: 0.97, 5: 0.80}"
                )
        if (in_order := [by_time[time] for time in sorted(by_time)]) != sorted(in_order)[::-1]:
            raise ValueError("baseline_survival rises with time. Give survival, and not risk")

    @property
    def given_hazards(self) -> dict[float, float]:
        if self.update != "none" or not isinstance(self.baseline_survival, dict):
            return {}
        return {time: -math.log(its) for time, its in self.baseline_survival.items()}

    def constant(self, task: Task) -> float:
        """Return the output where every term is 0: for survival, a log cumulative hazard."""
        if (survival := self.baseline_survival) is None:
            return self.intercept or 0.0
        at_horizon = (
            survival[task.settings()["horizon"]] if isinstance(survival, dict) else survival
        )
        return math.log(-math.log(at_horizon))

    @property
    def learns(self) -> bool:
        return self.update != "none" or bool(self.grid or self.search)

    @property
    def is_a_benchmark(self) -> bool:
        return not self.learns

    @property
    def columns(self) -> Columns:
        factors = (factor for text in self.terms for factor in equation_term(text))
        return Columns(features=columns_of(*(factor.expression for factor in factors)))

    @property
    def uses_preprocessing(self) -> bool:
        return False

    @property
    def missing_categories(self) -> str:
        return ""  # It takes none.

    def describe(self, task: Task) -> str:
        level = "baseline hazard" if task.has_events else "intercept"
        how = {
            "none": "applied as it was published",
            "intercept": f"with its {level} refitted on the training rows",
            "slope": f"with its {level} and one slope for its linear predictor refitted on the "
            "training rows",
        }
        return f"{self.noun} of {counted(len(self.terms), 'term')}, {how[self.update]}"
