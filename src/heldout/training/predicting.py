"""The predict stage: one member's predictions for some samples."""

import pyarrow as pa
import torch

from heldout.data.preprocessing import Preprocessing
from heldout.predictions import Predictions
from heldout.training.checkpoints import Checkpoint
from heldout.training.evaluation import evaluating


def predict(
    checkpoint: Checkpoint, preprocessing: Preprocessing, table: pa.Table, device: torch.device
) -> Predictions:
    # In float32, rounding depends on a row's place in its batch, so equal rows would not tie.
    network = checkpoint.network(device).double()
    with evaluating(network):
        outputs = [
            network(torch.from_numpy(inputs).to(device, torch.float64)).float()
            for inputs in preprocessing.batches(table)
        ]
    return checkpoint.blueprint.predictions(outputs)
