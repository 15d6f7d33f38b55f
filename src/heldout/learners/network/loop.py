"""The training loop."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor, nn

from heldout.errors import HeldoutError
from heldout.learners.network.batches import Batch
from heldout.learners.network.state import Epoch, Training

log = logging.getLogger(__name__)

Forward = Callable[[Batch], tuple[Tensor, Tensor]]
"""From a batch to its summed loss and its total weight."""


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
