"""The predict stage: a stored member of any kind, applied to some rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from heldout.config.kinds import class_of
from heldout.config.models import Columns
from heldout.core.ids import SAMPLE_ID
from heldout.core.predictions import Identified, Predictions, average
from heldout.features.preprocessing import Preprocessing
from heldout.models.learner import Predictor
from heldout.reading.names import chosen_columns


@dataclass(frozen=True)
class StoredFit:
    weights: Path
    preprocessing: Path
    columns: Columns
    share: float = 1.0


@dataclass(frozen=True)
class StoredMember:
    """A predictor that averages its fits. It has one in memory at a time."""

    kind: str
    fits: Sequence[StoredFit]
    device: str
    threads: int

    def predict(self, rows: pa.Table) -> Predictions:
        each = [self._of_one_fit(fit, rows) for fit in self.fits]
        return average(each, [fit.share for fit in self.fits])

    def load(self, fit: StoredFit) -> tuple[Predictor, list[str]]:
        """Return one fit, and the table's columns that it uses."""
        whole = Preprocessing.load(fit.preprocessing)
        own = whole.only(chosen_columns(fit.columns, whole.sources, "A model's "))
        predictor = class_of(self.kind).load_predictor(fit.weights, own, self.device, self.threads)
        return predictor, own.sources

    def _of_one_fit(self, fit: StoredFit, rows: pa.Table) -> Predictions:
        predictor, _ = self.load(fit)
        predictions = predictor.predict(rows)
        Identified(rows[SAMPLE_ID], predictions, f"What {fit.weights} predicts").check_values()
        return predictions
