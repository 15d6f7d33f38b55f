"""How a network's weights are updated: the optimizer, its schedule and gradient clipping."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from torch import Tensor, nn, optim
from torch.optim.lr_scheduler import (
    CosineAnnealingLR,
    LambdaLR,
    LRScheduler,
    OneCycleLR,
    ReduceLROnPlateau,
)

from heldout.config.train import Train
from heldout.errors import HeldoutError


@dataclass(frozen=True)
class Updater:
    optimizer: optim.Optimizer
    scheduler: LRScheduler | None = None
    max_norm: float | None = None
    is_per_batch: bool = False
    """Whether the scheduler steps after each batch, and not after each epoch."""

    @property
    def lr(self) -> float:
        return float(self.optimizer.param_groups[0]["lr"])

    def step(self, loss: Tensor) -> None:
        self.optimizer.zero_grad()
        loss.backward()
        if self.max_norm is not None:
            groups = self.optimizer.param_groups
            nn.utils.clip_grad_norm_(
                [p for group in groups for p in group["params"]], self.max_norm
            )
        self.optimizer.step()
        if self.scheduler and self.is_per_batch:
            self.scheduler.step()

    def end_epoch(self, score: float) -> None:
        if isinstance(self.scheduler, ReduceLROnPlateau):
            self.scheduler.step(score)
        elif self.scheduler and not self.is_per_batch:
            self.scheduler.step()


class TrainWithSteps(Train):
    """What a user's functions get as `train`."""

    steps_per_epoch: int

    @property
    def total_steps(self) -> int:
        return self.steps_per_epoch * self.max_epochs


def updater_for(
    network: nn.Module,
    settings: Train,
    steps_per_epoch: int,
    hook: Callable[[str], Any],
    groups: Any = None,
) -> Updater:
    """`hook` returns the user's function of a name, if there is one. `groups` are for AdamW."""
    train = TrainWithSteps.model_construct(**dict(settings), steps_per_epoch=steps_per_epoch)
    optimizer = (hook("build_optimizer") or partial(_adamw, groups=groups))(network, train)
    if not isinstance(optimizer, optim.Optimizer):
        raise HeldoutError(f"build_optimizer returned {optimizer!r}. Return a torch optimizer.")
    own_scheduler = hook("build_scheduler")
    if own_scheduler and train.schedule != "constant":
        raise HeldoutError(
            f"train.schedule is {train.schedule}, and the model's file has build_scheduler. "
            "Remove one."
        )
    if not own_scheduler:
        is_per_batch = train.schedule == "warmup"
        return Updater(optimizer, _scheduler(optimizer, train), train.clip_grad_norm, is_per_batch)
    scheduler, is_per_batch = _with_interval(own_scheduler(optimizer, train), train)
    return Updater(optimizer, scheduler, train.clip_grad_norm, is_per_batch)


def _with_interval(returned: Any, train: TrainWithSteps) -> tuple[Any, bool]:
    """Return the user's scheduler, and whether it steps after each batch."""
    match returned:
        case (scheduler, "epoch") if hasattr(scheduler, "step"):
            return scheduler, False
        case (scheduler, "step") if hasattr(scheduler, "step"):
            if isinstance(scheduler, ReduceLROnPlateau):
                raise HeldoutError("ReduceLROnPlateau needs each epoch's score. Return it alone.")
        case scheduler if scheduler is None or hasattr(scheduler, "step"):
            # OneCycleLR and CyclicLR have a length. One that outlasts the epochs counts batches.
            length = getattr(scheduler, "total_steps", getattr(scheduler, "total_size", 0))
            if length <= train.max_epochs + 1:
                return scheduler, False
        case _:
            raise HeldoutError(
                f"build_scheduler returned {returned!r}. Return a scheduler or, to step it after "
                'each batch, (scheduler, "step").'
            )
    if isinstance(scheduler, OneCycleLR) and scheduler.total_steps < train.total_steps:
        raise HeldoutError(
            f"OneCycleLR has {scheduler.total_steps:,} steps, and this fit can take "
            f"{train.total_steps:,}. Give it total_steps=train.total_steps."
        )
    return scheduler, True


def _adamw(network: nn.Module, train: Train, groups: Any) -> optim.Optimizer:
    weights = [parameter for parameter in network.parameters() if parameter.requires_grad]
    if not weights:
        raise HeldoutError(
            "The network has no parameter to train. Keep its layers in attributes or in an "
            "nn.ModuleList, and leave some unfrozen."
        )
    can_fuse = not any(weight.is_complex() for weight in weights)
    return optim.AdamW(
        groups or weights, lr=train.lr, weight_decay=train.weight_decay, fused=can_fuse
    )


def _scheduler(optimizer: optim.Optimizer, train: TrainWithSteps) -> LRScheduler | None:
    match train.schedule:
        case "constant":
            return None
        case "cosine":
            return CosineAnnealingLR(optimizer, train.max_epochs)
        case "warmup":
            steps, rise = train.total_steps, math.ceil(train.total_steps / 10)
            return LambdaLR(
                optimizer, lambda n: min((n + 1) / rise, (steps - n) / (steps - rise + 1))
            )
        case "plateau":
            return ReduceLROnPlateau(optimizer, train.mode, factor=0.5, patience=3, threshold=0)
