"""How a network's weights are updated: the optimizer, its schedule and gradient clipping."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn, optim
from torch.optim.lr_scheduler import CosineAnnealingLR, LRScheduler, ReduceLROnPlateau

from heldout.config.train import Train
from heldout.errors import HeldoutError


@dataclass(frozen=True)
class Updater:
    optimizer: optim.Optimizer
    scheduler: LRScheduler | None = None
    max_norm: float | None = None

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

    def end_epoch(self, score: float) -> None:
        if isinstance(self.scheduler, ReduceLROnPlateau):
            self.scheduler.step(score)
        elif self.scheduler is not None:
            self.scheduler.step()


def updater_for(network: nn.Module, train: Train, hook: Callable[[str], Any]) -> Updater:
    """`hook` returns the user's function of a name, if there is one."""
    optimizer = (hook("build_optimizer") or _adamw)(network, train)
    if not isinstance(optimizer, optim.Optimizer):
        raise HeldoutError(f"build_optimizer returned {optimizer!r}. Return a torch optimizer.")
    own_scheduler = hook("build_scheduler")
    if own_scheduler and train.schedule != "constant":
        raise HeldoutError(
            f"train.schedule is {train.schedule}, and the model's file has build_scheduler. "
            "Remove one."
        )
    scheduler = (own_scheduler or _scheduler)(optimizer, train)
    return Updater(optimizer, scheduler, train.clip_grad_norm)


def _adamw(network: nn.Module, train: Train) -> optim.Optimizer:
    weights = [parameter for parameter in network.parameters() if parameter.requires_grad]
    if not weights:
        raise HeldoutError(
            "The network has no parameter to train. Keep its layers in attributes or in an "
            "nn.ModuleList, and leave some unfrozen."
        )
    can_fuse = not any(weight.is_complex() for weight in weights)
    return optim.AdamW(weights, lr=train.lr, weight_decay=train.weight_decay, fused=can_fuse)


def _scheduler(optimizer: optim.Optimizer, train: Train) -> LRScheduler | None:
    match train.schedule:
        case "constant":
            return None
        case "cosine":
            return CosineAnnealingLR(optimizer, train.max_epochs)
        case "plateau":
            return ReduceLROnPlateau(optimizer, train.mode, factor=0.5, patience=3, threshold=0)
