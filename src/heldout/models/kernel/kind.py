"""The kind `kernel`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from heldout.config.base import Whole
from heldout.core.task import Task
from heldout.models.learner import FitContext, Fitted, Learner, Predictor
from heldout.phrases import only_if

if TYPE_CHECKING:
    from heldout.features.preprocessing import Preprocessing
    from heldout.models.prepared import Prepared


class Kernel(Learner):
    """[Kernel ridge regression](models.md#kernel-ridge-regression), for small tables."""

    kind: Literal["kernel"]
    frequencies: Annotated[Whole, Field(ge=1, le=2000)] = 500
    """How many random waves approximate the kernel. Each gives a sine and a cosine."""

    tasks = ("binary", "multiclass", "regression")
    noun = "kernel ridge regression"
    stored: ClassVar = {"weights": "kernel.json"}

    def describe(self, task: Task) -> str:
        return (
            f"{self.noun} with a Matérn kernel on {2 * self.frequencies:,} random Fourier "
            "features, whose input scales and penalty were fitted within the training rows"
            f"{only_if(task.has_classes, ', with a logistic link to probabilities')}"
        )

    def fit(self, train: "Prepared", validation: "Prepared | None", context: FitContext) -> Fitted:
        from heldout.models.kernel.fitting import fit_kernel

        return fit_kernel(train, self.frequencies, context.seed)

    @classmethod
    def load_predictor(
        cls, weights: Path, preprocessing: "Preprocessing", device: str, threads: int
    ) -> Predictor:
        from heldout.models.kernel.fitting import FittedKernel, StoredKernel

        return FittedKernel(StoredKernel.load(weights), preprocessing)
