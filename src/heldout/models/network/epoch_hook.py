"""`on_epoch_end` in a user's model file. It can watch training, but not steer it."""

import copy
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from heldout.errors import HeldoutError
from heldout.models import Spec
from heldout.training.loop import Epoch, Training, copy_of_state


@dataclass(frozen=True)
class EpochEnd(Epoch):
    run: str
    """Such as "split-0/mine/seed-0/fold-1"."""
    best_epoch: int
    history: tuple[Epoch, ...]
    """Every epoch so far, with those before a resume."""
    model: nn.Module
    """A copy in eval mode, with the last batch's gradients."""
    spec: Spec


def call_hook(hook: Callable[[EpochEnd], object], training: Training, run: str, spec: Spec) -> None:
    assert training.stopper.best_epoch is not None
    with _keeping_random_states(), _refusing_changes(training):
        end = EpochEnd(
            **vars(training.history[-1]),
            run=run,
            best_epoch=training.stopper.best_epoch,
            history=tuple(training.history),
            model=_copy_with_gradients(training.model).eval(),
            spec=copy.deepcopy(spec),
        )
        hook(end)


def _copy_with_gradients(model: nn.Module) -> nn.Module:
    try:
        twin = copy.deepcopy(model)
    except (RuntimeError, TypeError) as error:
        raise HeldoutError(
            f"on_epoch_end gets a copy of the network, and copy.deepcopy fails on it: {error}"
        ) from None
    for ours, theirs in zip(model.parameters(), twin.parameters(), strict=True):
        theirs.grad = None if ours.grad is None else ours.grad.clone()
    return twin


@contextmanager
def _keeping_random_states() -> Iterator[None]:
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    with torch.random.fork_rng(
        [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    ):
        yield
    random.setstate(python)
    np.random.set_state(numpy)  # noqa: NPY002


@contextmanager
def _refusing_changes(training: Training) -> Iterator[None]:
    """The user's file made the real model and optimizer, and may have kept them in a global."""
    weights, settings = copy_of_state(training.model), _settings(training)
    yield
    now = training.model.state_dict()
    if settings != _settings(training) or not all(
        torch.allclose(was, now[name].cpu(), rtol=0, atol=0, equal_nan=True)
        for name, was in weights.items()
        if was.layout == torch.strided  # Sparse tensors can't be compared this way.
    ):
        raise HeldoutError(
            "on_epoch_end changed the network that is training, its optimizer or torch's threads. "
            "It may only watch: use the copy that it is given, and build_scheduler for the rate."
        )


def _settings(training: Training) -> object:
    groups = training.updater.optimizer.param_groups
    return (
        [{key: repr(value) for key, value in its.items() if key != "params"} for its in groups],
        [weight.requires_grad for weight in training.model.parameters()],
        repr(training.model),  # It shows the layers, with settings such as a dropout rate.
        torch.get_num_threads(),
    )
