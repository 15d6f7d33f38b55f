"""The kind `sklearn`, which binds its settings to the code that fits and loads it."""

from pathlib import Path
from typing import TYPE_CHECKING

from heldout.models.estimator.settings import SklearnSettings
from heldout.models.learner import FitContext, Fitted, Predictor

if TYPE_CHECKING:
    from heldout.features.preprocessing import Preprocessing
    from heldout.models.prepared import Prepared


class Sklearn(SklearnSettings):
    """An estimator with scikit-learn's interface, XGBoost, LightGBM and CatBoost included."""

    def fit(self, train: "Prepared", validation: "Prepared | None", context: FitContext) -> Fitted:
        from heldout.models.estimator.fitting import fit_estimators

        return fit_estimators(self, train, context.seed, context.threads)

    @classmethod
    def load_predictor(
        cls, weights: Path, preprocessing: "Preprocessing", device: str, threads: int
    ) -> Predictor:
        from heldout.models.estimator.fitted import Estimators

        return Estimators.load(weights, preprocessing, threads)
