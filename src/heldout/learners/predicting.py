"""The predict stage: a stored member of any kind, applied to some rows."""

from pathlib import Path

import pyarrow as pa

from heldout.config.kinds import class_of
from heldout.data.ids import SAMPLE_ID
from heldout.data.preprocessing import Preprocessing
from heldout.predictions.values import Identified, Predictions


def predict_checked(
    kind: str, weights: Path, preprocessing: Path, rows: pa.Table, device: str, threads: int
) -> Predictions:
    predictor = class_of(kind).load_predictor(
        weights, Preprocessing.load(preprocessing), device, threads
    )
    predictions: Predictions = predictor.predict(rows)
    Identified(rows[SAMPLE_ID], predictions, f"What {weights} predicts").check_values()
    return predictions
