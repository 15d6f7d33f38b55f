"""best.pt: a member's best weights, and what it takes to use them."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import torch
from pydantic import BeforeValidator, SerializeAsAny
from torch import Tensor, nn

from heldout.config.kinds import of_its_kind
from heldout.data.preprocessing import TargetScaling
from heldout.data.spec import Spec
from heldout.learners.network.embeddings import Bins
from heldout.learners.network.kinds import Network
from heldout.learners.user_code import seed_everything
from heldout.predictions.values import Predictions
from heldout.storage.files import FORMAT, check_format, replacing
from heldout.storage.provenance import Provenance
from heldout.storage.records import Record
from heldout.tasks.task import AnyTask


class Blueprint(Record):
    """How to build a network, and what its outputs mean."""

    model: Annotated[SerializeAsAny[Network], BeforeValidator(of_its_kind)]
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
        content = torch.load(path, map_location="cpu", weights_only=True)
        check_format(content, path)
        blueprint = Blueprint.model_validate(content["blueprint"])
        return cls(blueprint, content["state_dict"], content["epoch"])
