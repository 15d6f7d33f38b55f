"""best.pt: a network's best weights, and its predictions."""

import io
import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Self

import pyarrow as pa
import torch
from pydantic import BeforeValidator, SerializeAsAny
from torch import Tensor, nn

from heldout.config.kinds import of_its_kind
from heldout.core.predictions import Predictions
from heldout.core.task import AnyTask
from heldout.features.preprocessing import Preprocessing, TargetScaling
from heldout.models import Spec
from heldout.models.network.architectures import Bins
from heldout.models.network.datasets import DatasetRows
from heldout.models.network.settings import NetworkSettings
from heldout.storage.files import replacing
from heldout.storage.migrate import FORMAT, upgraded
from heldout.storage.records import Provenance, Record
from heldout.training import evaluating
from heldout.training.devices import (
    explaining_memory,
    in_batches_that_fit,
    is_out_of_memory,
    set_up_device,
)
from heldout.user_code import seed_everything

log = logging.getLogger(__name__)
_ROUNDING = 1e-4


class Blueprint(Record):
    """How to build a network, and what its outputs mean."""

    model: Annotated[SerializeAsAny[NetworkSettings], BeforeValidator(of_its_kind)]
    seed: int
    spec: Spec
    task: AnyTask
    target_scaling: TargetScaling
    bins: Bins

    def build(self) -> nn.Module:
        # Seeded, so that what a builder draws and keeps outside the state comes out the same.
        seed_everything(self.seed)
        torch.manual_seed(self.seed)
        return self.model.module(self.spec, self.bins)

    def predictions(self, outputs: list[Tensor]) -> Predictions:
        joined = torch.cat(outputs).double().numpy(force=True)
        return Predictions.from_outputs(self.task, self.target_scaling.invert(joined))


@dataclass(frozen=True)
class Checkpoint:
    blueprint: Blueprint
    state: dict[str, Tensor]
    epoch: int

    def network(self, device: torch.device) -> nn.Module:
        network = self.blueprint.build()
        network.load_state_dict(self.state)
        return network.to(device)

    def save(self, path: Path, provenance: Provenance) -> None:
        """Store only tensors and plain values, so that loading runs no code."""
        content = {
            "format": FORMAT,
            "blueprint": self.blueprint.model_dump(mode="json"),
            "state_dict": self.state,
            "epoch": self.epoch,
            "provenance": provenance,
        }
        # Given a path, torch would store the scratch file's name, and hide a full disk's error.
        torch.save(content, buffer := io.BytesIO())
        with replacing(path) as scratch:
            scratch.write_bytes(buffer.getbuffer())

    @classmethod
    def load(cls, path: Path) -> Self:
        content = upgraded(torch.load(path, map_location="cpu", weights_only=True), path)
        blueprint = Blueprint.model_validate(content["blueprint"])
        return cls(blueprint, content["state_dict"], content["epoch"])


@dataclass(frozen=True)
class NetworkPredictor:
    checkpoint: Checkpoint
    preprocessing: Preprocessing
    device: torch.device

    def predict(self, rows: pa.Table) -> Predictions:
        model = self.checkpoint.blueprint.model
        in_batches = partial(_predict, self.checkpoint, self.preprocessing, rows, self.device)
        with explaining_memory(model.train.batch_size):
            return in_batches_that_fit(in_batches, model.evaluation_rows)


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
    if source := model.dataset_source(preprocessing):
        network = checkpoint.network(device)
        no_labels = torch.zeros(len(table), device=device)
        rows = DatasetRows(source, preprocessing.raw(table), blueprint.spec, [no_labels])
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
