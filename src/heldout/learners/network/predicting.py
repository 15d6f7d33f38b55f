"""A trained network's predictions for some samples."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import torch
from torch import Tensor, nn

from heldout.data.preprocessing import Preprocessing
from heldout.learners.network.checkpoints import Checkpoint
from heldout.learners.network.datasets import DatasetRows
from heldout.learners.network.devices import set_up_device
from heldout.learners.network.evaluation import evaluating
from heldout.learners.network.kinds import has_dataset
from heldout.learners.network.memory import explaining_memory, in_batches_that_fit, is_out_of_memory
from heldout.predictions.values import Predictions

log = logging.getLogger(__name__)
_ROUNDING = 1e-4


@dataclass(frozen=True)
class NetworkPredictor:
    checkpoint: Checkpoint
    preprocessing: Preprocessing
    device: torch.device

    def predict(self, rows: pa.Table) -> Predictions:
        model = self.checkpoint.blueprint.model
        in_batches = partial(_predict, self.checkpoint, self.preprocessing, rows, self.device)
        with explaining_memory(model.train.batch_size):
            return in_batches_that_fit(model, in_batches)


def load_network(
    weights: Path, preprocessing: Preprocessing, device: str, threads: int
) -> NetworkPredictor:
    where = set_up_device(device, threads)
    return NetworkPredictor(Checkpoint.load(weights), preprocessing, where)


def _predict(
    checkpoint: Checkpoint,
    preprocessing: Preprocessing,
    table: pa.Table,
    device: torch.device,
    size: int,
) -> Predictions:
    blueprint = checkpoint.blueprint
    model = blueprint.model
    if has_dataset(model):
        network = checkpoint.network(device)
        no_labels = torch.zeros(len(table), device=device)
        rows = DatasetRows(model, preprocessing.raw(table), blueprint.spec, no_labels)
        with evaluating(network):
            return blueprint.predictions([network(inputs) for inputs, _ in rows.in_order(size)])

    def outputs_of(network: nn.Module, dtype: torch.dtype) -> list[Tensor]:
        with evaluating(network):
            batches = map(torch.from_numpy, preprocessing.batches(table, size))
            return [network(inputs.to(device, dtype)).float() for inputs in batches]

    # In float32, rounding depends on a row's place in its batch, so equal rows would not tie.
    if model.is_built_in:
        return blueprint.predictions(outputs_of(checkpoint.network(device).double(), torch.float64))

    # A user's network may fail in float64, or be another function there, as RMSNorm is.
    outputs = outputs_of(checkpoint.network(device), torch.float32)
    try:
        precise = outputs_of(checkpoint.network(device).double(), torch.float64)
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise  # Or the predictions would depend on what else the device holds.
        log.info("Predicting in float32, which the network needs: %s", error)
    else:
        outputs = [
            fine.where(fine.isclose(trained, _ROUNDING, _ROUNDING), trained)
            for fine, trained in zip(precise, outputs, strict=True)
        ]
    return blueprint.predictions(outputs)
