"""All that training has become after an epoch, so that it can go on from exactly there."""

import random
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from heldout.learners.network.optimizers import Updater
from heldout.learners.network.stopping import EarlyStopping


@dataclass(frozen=True)
class Epoch:
    epoch: int
    train_loss: float
    validation_loss: float
    score: float
    """The monitored value on the validation rows."""
    lr: float


@dataclass
class Training:
    model: nn.Module
    updater: Updater
    stopper: EarlyStopping
    shuffler: torch.Generator
    """The order of rows has a stream of its own, apart from those of the weights and dropout."""
    best_state: dict[str, Tensor] = field(default_factory=dict)
    history: list[Epoch] = field(default_factory=list)

    def state_dict(self) -> dict[str, Any]:
        """Return tensors and plain values only, which is what `weights_only` loads."""
        scheduler = self.updater.scheduler
        state = {
            "model": self.model.state_dict(),
            "optimizer": self.updater.optimizer.state_dict(),
            "scheduler": scheduler and scheduler.state_dict(),
            "stopper": vars(self.stopper),
            "best_state": self.best_state,
            "history": [asdict(epoch) for epoch in self.history],
            "shuffler": self.shuffler.get_state(),
            "torch": torch.get_rng_state(),
            "cuda": torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None,
            "numpy": np.random.get_state(legacy=False),  # noqa: NPY002
            "python": random.getstate(),
        }
        return {key: value if key == "model" else _plain(value) for key, value in state.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["model"])
        self.updater.optimizer.load_state_dict(state["optimizer"])
        if self.updater.scheduler:
            self.updater.scheduler.load_state_dict(state["scheduler"])
        vars(self.stopper).update(state["stopper"])
        self.best_state = state["best_state"]
        self.history = [Epoch(**epoch) for epoch in state["history"]]
        self.shuffler.set_state(state["shuffler"])
        torch.set_rng_state(state["torch"])
        if state["cuda"] is not None and torch.cuda.is_initialized():
            torch.cuda.set_rng_state(state["cuda"])
        np.random.set_state(state["numpy"])  # noqa: NPY002
        random.setstate(state["python"])


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if type(value) is dict:
        return {key: _plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return value
