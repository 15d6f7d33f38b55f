"""The training loop, and its state after an epoch, from which it can go on exactly."""

import logging
import math
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from heldout.early_stopping import EarlyStopping
from heldout.errors import HeldoutError
from heldout.training.batches import Batch
from heldout.training.optimizers import Updater

log = logging.getLogger(__name__)

Forward = Callable[[Batch], tuple[Tensor, Tensor]]
"""From a batch to its summed loss and the weight to divide that by."""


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


def fit(
    training: Training,
    forward: Forward,
    *,
    batches: Callable[[torch.Generator], Iterable[Batch]],
    validate: Callable[[], tuple[float, float]],
    max_epochs: int,
    after_epoch: Callable[[Training], None] = lambda training: None,
) -> None:
    """Train on from wherever `training` is. `validate` returns the loss and the monitored score."""
    stopper, updater = training.stopper, training.updater
    while not stopper.stopped and (epoch := len(training.history) + 1) <= max_epochs:
        train_loss = train_epoch(training, forward, batches(training.shuffler))
        _require_finite(train_loss, "training loss", epoch)
        validation_loss, score = validate()
        _require_finite(validation_loss, "validation loss", epoch)

        stopper(score, epoch)
        if stopper.best_epoch == epoch:
            training.best_state = copy_of_state(training.model)
        training.history.append(Epoch(epoch, train_loss, validation_loss, score, updater.lr))
        updater.end_epoch(score)
        after_epoch(training)
        log.info(
            "epoch %d/%d  train loss %.5f  validation loss %.5f  monitored %.5f  best epoch %d",
            *(epoch, max_epochs, train_loss, validation_loss, score, stopper.best_epoch),
        )


def repeat(
    training: Training,
    forward: Forward,
    *,
    batches: Callable[[torch.Generator], Iterable[Batch]],
    earlier: Sequence[Epoch],
    average_after: int,
    after_epoch: Callable[[Training], None],
) -> None:
    """Train without validation rows, for the epochs of an earlier run and with its schedule.

    Nothing says which epoch is best, so `best_state` becomes the mean of the later epochs' states.
    """
    for was in earlier[len(training.history) :]:
        train_loss = train_epoch(training, forward, batches(training.shuffler))
        _require_finite(train_loss, "training loss", was.epoch)
        if (count := was.epoch - average_after) > 0:
            state = copy_of_state(training.model)
            for name, mean in training.best_state.items():
                is_averaged = mean.is_floating_point() and mean.layout == torch.strided
                if is_averaged and not mean.equal(state[name]):  # A constant may be infinite.
                    state[name] = mean.lerp(state[name], 1 / count)
            training.best_state = state
        training.history.append(was)
        training.updater.end_epoch(was.score)
        after_epoch(training)
        log.info("epoch %d/%d  train loss %.5f", was.epoch, len(earlier), train_loss)


def train_epoch(training: Training, forward: Forward, batches: Iterable[Batch]) -> float:
    """Update once per batch, and return the mean loss. Only that waits for the device."""
    training.model.train()
    sums, weights = [], []
    for batch in batches:
        summed, weight = forward(batch)
        training.updater.step(summed / weight.clamp(min=1e-12))
        sums.append(summed.detach())
        weights.append(weight)
    return float(torch.stack(sums).sum() / torch.stack(weights).sum())


def copy_of_state(model: nn.Module) -> dict[str, Tensor]:
    """Copy parameters and buffers to the CPU. Without `copy`, a CPU tensor would be shared."""
    return {name: value.to("cpu", copy=True) for name, value in model.state_dict().items()}


def _require_finite(value: float, what: str, epoch: int) -> None:
    if not math.isfinite(value):
        raise HeldoutError(
            f"The {what} of epoch {epoch} is {'NaN' if math.isnan(value) else 'infinite'}: "
            "training has diverged. Lower train.lr."
        )


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if type(value) is dict:
        return {key: _plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return value
