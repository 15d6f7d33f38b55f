"""The predict stage: a stored member of any kind, applied to some rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from heldout.config.kinds import class_of
from heldout.data.ids import SAMPLE_ID
from heldout.data.preprocessing import Preprocessing
from heldout.predictions.averaging import average
from heldout.predictions.values import Identified, Predictions


@dataclass(frozen=True)
class StoredMember:
    """A predictor that averages its fits. It has one in memory at a time."""

    kind: str
    weights: Sequence[Path]
    preprocessing: Sequence[Path]
    device: str
    threads: int

    def predict(self, rows: pa.Table) -> Predictions:
        fits = zip(self.weights, self.preprocessing, strict=True)
        return average([self._of_one_fit(*files, rows) for files in fits])

    def _of_one_fit(self, weights: Path, preprocessing: Path, rows: pa.Table) -> Predictions:
        predictor = class_of(self.kind).load_predictor(
            weights, Preprocessing.load(preprocessing), self.device, self.threads
        )
        predictions: Predictions = predictor.predict(rows)
        Identified(rows[SAMPLE_ID], predictions, f"What {weights} predicts").check_values()
        return predictions
