"""A member's stored weights, of whichever kind, and their predictions."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.data.ids import SAMPLE_ID
from heldout.data.preprocessing import Preprocessing
from heldout.predictions.values import Identified, Predictions


def predict_member(
    weights: Path, preprocessing: Preprocessing, table: pa.Table, device: str, threads: int
) -> Predictions:
    """Each kind imports its own libraries, so that neither pays for or depends on the other's."""
    if weights.suffix == ".skops":
        from heldout.learners.estimator.fitted import Fitted

        fitted = Fitted.load(weights)
        batches = preprocessing.batches(table)
        parts = [fitted.predict(rows.astype(np.float64), threads) for rows in batches]
        predictions = Predictions(fitted.task, np.concatenate([part.values for part in parts]))
    else:
        from heldout.learners.network.predicting import predict_network

        predictions = predict_network(weights, preprocessing, table, device, threads)
    Identified(table[SAMPLE_ID], predictions, f"What {weights} predicts").check_values()
    return predictions
