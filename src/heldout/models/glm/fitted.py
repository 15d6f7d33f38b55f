"""glm.json: a fitted glm, and its predictions."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from heldout.core.arrays import Floats
from heldout.core.predictions import Predictions
from heldout.core.task import AnyTask
from heldout.features.preprocessing import Preprocessing
from heldout.models.glm.design import Block, Design, Imputer
from heldout.models.glm.settings import GlmSettings
from heldout.models.learner import Run
from heldout.storage.records import Provenance, Record, Stored

log = logging.getLogger(__name__)
WEIGHTED = "fitted with the weights"
"""A part of a coefficient's note."""
_BATCH = 16_384
_NEVER = 35.0
"""How far the score of a class without training rows lies below the others."""


class Coefficient(Record):
    term: str
    written: str = ""
    """How an equation has it, if not by its name."""
    column: str = ""
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    proportional_p: float | None = None
    """Of an unpenalised Cox model: the test that the term's hazard ratio is constant in time."""
    has_ratio: bool = False
    is_flag: bool = False
    """Whether it marks the rows that lack a number."""
    reference: str = ""
    outcome: str = ""
    """The class or the target, if there are several."""
    reference_class: str = ""
    note: str = ""


class StoredGlm(Stored):
    task: AnyTask
    blocks: dict[str, Block]
    interactions: list[list[str]] = []
    """The blocks that each one multiplies."""
    has_molecules: bool
    weights: list[list[float] | None]
    """For each output: the intercept, and each input's weight. None for an absent class."""
    strengths: list[float]
    """Of the penalty, for each target."""
    coefficients: list[Coefficient]
    problems: list[str]
    imputer: Imputer | None = None
    if_missing: dict[str, dict[str, float]] = {}
    """The imputer as a reader needs it: each term's equation in the other terms."""
    incomplete: list[str] = []
    """The terms that some training rows lack."""
    is_sparse: bool = False
    """Whether its penalty can set a coefficient to zero."""

    def without_zeros(self) -> Self:
        """Leave those out of the coefficients, for a reader. It predicts as before."""
        kept = [its for its in self.coefficients if its.estimate or not its.column]
        return self.model_copy(update={"coefficients": kept}) if self.is_sparse else self


@dataclass(frozen=True)
class FittedGlm:
    stored: StoredGlm
    preprocessing: Preprocessing
    run: Run | None = None
    """Known until it is stored."""

    def predict(self, rows: pa.Table) -> Predictions:
        parts = [self._outputs(rows.slice(start, _BATCH)) for start in range(0, len(rows), _BATCH)]
        return Predictions.from_outputs(self.stored.task, np.concatenate(parts))

    def save(self, folder: Path, provenance: Provenance) -> None:
        # A fit that only predicts its fold is never saved, so its problems stay in the log.
        for problem in self.stored.problems:
            log.warning("%s", problem)
        self.stored.save(folder / GlmSettings.stored["weights"], provenance)
        if self.run:
            self.run.save(folder / GlmSettings.stored["run"], provenance)

    def _outputs(self, rows: pa.Table) -> Floats:
        stored, molecules = self.stored, self.preprocessing.molecules
        molecular = np.empty((len(rows), 0))
        if molecules and stored.has_molecules:
            molecular = molecules.transform(rows).astype(np.float64)
        design = Design(stored.blocks, stored.interactions, self.preprocessing)
        inputs = design.main_effects(rows, molecular)
        if stored.imputer:
            stored.imputer.fill(inputs)
        weights = np.array([its for its in stored.weights if its]).T
        scores = weights[0] + design.with_products(inputs) @ weights[1:]
        outputs = np.repeat(scores.min(axis=1, keepdims=True) - _NEVER, len(stored.weights), axis=1)
        outputs[:, [bool(its) for its in stored.weights]] = scores
        return np.asarray(outputs)
