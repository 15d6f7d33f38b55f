"""The kind `glm`, which binds its settings to the code that fits and loads it."""

from pathlib import Path
from typing import TYPE_CHECKING

from heldout.models.glm.settings import GlmSettings
from heldout.models.learner import FitContext, Fitted, Predictor

if TYPE_CHECKING:
    from heldout.features.preprocessing import Preprocessing
    from heldout.models.prepared import Prepared


class Glm(GlmSettings):
    """[Logistic, multinomial, least-squares or Cox regression](models.md#regression-models)."""

    def fit(self, train: "Prepared", validation: "Prepared | None", context: FitContext) -> Fitted:
        from heldout.models.glm.fitting import fit_glm

        return fit_glm(self, train, context)

    @classmethod
    def load_predictor(
        cls, weights: Path, preprocessing: "Preprocessing", device: str, threads: int
    ) -> Predictor:
        from heldout.models.glm.fitted import FittedGlm, StoredGlm

        return FittedGlm(StoredGlm.load(weights), preprocessing)
