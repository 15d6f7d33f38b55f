"""An estimator's keys in the config, and the words for them."""

import re
from typing import Any, Literal

from pydantic import field_validator

from heldout.config.base import Keyword, Many
from heldout.config.models import Params
from heldout.core.task import Task
from heldout.models.learner import IN_A_FILE, Learner
from heldout.phrases import keywords, quoted
from heldout.user_code import file_of

SEED_KEYS = {"random_state", "random_seed", "seed"}
_CLASS_WEIGHT_KEYS = (
    "class_weight",
    "class_weights",
    "auto_class_weights",
    "scale_pos_weight",
    "is_unbalance",
)


class SklearnSettings(Learner):
    kind: Literal["sklearn"]
    estimator: str
    """Its class, as `package.module.Class`, or a `"file.py:function"` that returns one."""
    params: Params = {}
    """Keyword arguments of that class or function."""
    inputs: Keyword[Literal["preprocessed", "table"]] = "preprocessed"
    """`table` hands it a DataFrame with your columns, in place of heldout's matrix."""
    watch: Many[str] = []
    """Other files and folders whose change retrains it."""

    tasks = ("binary", "multiclass", "regression")
    noun = "an estimator"
    stored = {"weights": "estimator.skops", "run": "run.json"}

    @field_validator("estimator")
    @classmethod
    def _importable(cls, given: str) -> str:
        if not re.fullmatch(rf"{IN_A_FILE}|\w+(\.\w+)+", given):
            raise ValueError(f"found {quoted(given)}. Give a path like sklearn.svm.SVR")
        return given

    @field_validator("params")
    @classmethod
    def _unseeded(cls, params: dict[str, Any]) -> dict[str, Any]:
        if fixed := SEED_KEYS & params.keys():
            raise ValueError(f"{min(fixed)} is set for each member, from `seeds`. Remove it")
        return params

    @property
    def package(self) -> str | None:
        return None if ":" in self.estimator else self.estimator.partition(".")[0]

    @property
    def files(self) -> list[str]:
        return sorted({*self.watch, *([] if self.package else [file_of(self.estimator)])})

    @property
    def libraries(self) -> list[str]:
        return [self.package] if self.package else []

    @property
    def uses_preprocessing(self) -> bool:
        return self.inputs == "preprocessed"

    def reads(self, role: str) -> bool:
        return self.inputs == "table" or super().reads(role)

    @property
    def has_class_weights(self) -> bool:
        return any(self.params.get(key) for key in _CLASS_WEIGHT_KEYS)

    def family(self) -> str:
        return self.estimator

    def describe(self, task: Task) -> str:
        return ", ".join([self.estimator, *keywords(self.params)])
