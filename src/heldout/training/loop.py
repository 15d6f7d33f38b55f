"""The training loop."""

import logging
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from heldout.early_stopping import EarlyStopping
from heldout.errors import HeldoutError
from heldout.training.batches import Batch
from heldout.training.optimizers import Updater

log = logging.getLogger(__name__)

Loss = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""From outputs and targets to the summed loss and its total weight."""


@dataclass(frozen=True)
class Epoch:
    epoch: int
    train_loss: float
    validation_loss: float
    score: float
    """The monitored value on the validation rows."""
    lr: float


@dataclass(frozen=True)
class Fit:
    best_state: dict[str, Tensor]
    history: list[Epoch]


def fit(
    model: nn.Module,
    updater: Updater,
    loss: Loss,
    *,
    batches: Callable[[], Iterable[Batch]],
    validate: Callable[[], tuple[float, float]],
    stopper: EarlyStopping,
    max_epochs: int,
) -> Fit:
    """Train until `stopper` says stop. `validate` returns the loss and the monitored score."""
    best_state: dict[str, Tensor] = {}
    history: list[Epoch] = []
    for epoch in range(1, max_epochs + 1):
        train_loss = train_epoch(model, updater, loss, batches())
        _require_finite(train_loss, "training loss", epoch)
        validation_loss, score = validate()
        _require_finite(validation_loss, "validation loss", epoch)

        stop = stopper(score, epoch)
        if stopper.best_epoch == epoch:
            best_state = copy_of_state(model)
        history.append(Epoch(epoch, train_loss, validation_loss, score, updater.lr))
        updater.end_epoch(score)
        log.info(
            "epoch %d/%d  train loss %.5f  validation loss %.5f  monitored %.5f  best epoch %d",
            *(epoch, max_epochs, train_loss, validation_loss, score, stopper.best_epoch),
        )
        if stop:
            break
    return Fit(best_state, history)


def train_epoch(model: nn.Module, updater: Updater, loss: Loss, batches: Iterable[Batch]) -> float:
    """Update once per batch, and return the mean loss. Only that waits for the device."""
    model.train()
    sums, weights = [], []
    for inputs, targets in batches:
        summed, weight = loss(model(inputs), targets)
        updater.step(summed / weight.clamp(min=1e-12))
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
