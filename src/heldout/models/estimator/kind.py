"""The kind `sklearn`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import field_validator

from heldout.config.base import Keyword, Many
from heldout.config.models import Params
from heldout.core.task import Task
from heldout.models.learner import IN_A_FILE, FitContext, Fitted, Learner, Predictor
from heldout.phrases import keywords, quoted
from heldout.user_code import file_of

if TYPE_CHECKING:
    from heldout.features.preprocessing import Preprocessing
    from heldout.models.prepared import Prepared

SEED_KEYS = {"random_state", "random_seed", "seed"}
_CLASS_WEIGHT_KEYS = (
    "class_weight",
    "class_weights",
    "auto_class_weights",
    "scale_pos_weight",
    "is_unbalance",
)


class Sklearn(Learner):
    """An estimator with scikit-learn's interface, XGBoost, LightGBM and CatBoost included."""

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

    @property
    def has_class_weights(self) -> bool:
        return any(self.params.get(key) for key in _CLASS_WEIGHT_KEYS)

    def fit(self, train: "Prepared", validation: "Prepared | None", context: FitContext) -> Fitted:
        from heldout.models.estimator.fitting import fit_estimators

        return fit_estimators(self, train, context.seed, context.threads)

    @classmethod
    def load_predictor(
        cls, weights: Path, preprocessing: "Preprocessing", device: str, threads: int
    ) -> Predictor:
        from heldout.models.estimator.fitted import Estimators

        return Estimators.load(weights, preprocessing, threads)

    def family(self) -> str:
        return self.estimator

    def describe(self, task: Task) -> str:
        return ", ".join([self.estimator, *keywords(self.params)])
