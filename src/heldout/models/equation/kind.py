"""The kind `equation`, which binds its settings to the code that fits and loads it."""

from pathlib import Path
from typing import TYPE_CHECKING

from heldout.models.equation.settings import EquationSettings
from heldout.models.learner import FitContext, Fitted, Predictor

if TYPE_CHECKING:
    from heldout.features.preprocessing import Preprocessing
    from heldout.models.prepared import Prepared


class Equation(EquationSettings):
    """A published regression model, [typed in](published-models.md#an-equation)."""

    def fit(self, train: "Prepared", validation: "Prepared | None", context: FitContext) -> Fitted:
        from heldout.models.equation.fitting import fit_equation

        return fit_equation(self, train)

    @classmethod
    def load_predictor(
        cls, weights: Path, preprocessing: "Preprocessing", device: str, threads: int
    ) -> Predictor:
        from heldout.models.equation.fitted import FittedEquation, StoredEquation

        return FittedEquation(StoredEquation.load(weights))
