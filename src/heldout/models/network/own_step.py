"""`training_step` in a user's model file: their own loss for each batch."""

import inspect
import re
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from heldout.errors import HeldoutError
from heldout.models.network.settings import NetworkSettings
from heldout.phrases import only_if
from heldout.training.batches import Batch
from heldout.training.loop import Forward
from heldout.user_code import file_of, hook_beside

_HOOKS = ("build_loss", "build_optimizer", "build_scheduler", "training_step", "on_epoch_end")
_IN_THE_FILE = {
    "training_step": "training_step(model, batch), which returns the loss",
    "configure_optimizers": "build_optimizer(model, train), which returns the optimizer alone",
}
_OF_A_SCHEDULER = (
    " If configure_optimizers also returns a scheduler, define build_scheduler(optimizer, train), "
    'which makes that scheduler for this optimizer. Return it alone for "interval": "epoch", or '
    '(scheduler, "step") for "interval": "step".'
)


def refuse_unused_logic(network: nn.Module, model: NetworkSettings) -> None:
    """A LightningModule's methods expect its own batches and trainer, so heldout calls none."""
    classes = [its for its in type(network).__mro__ if "lightning." not in its.__module__]
    unmet = {
        method: wanted
        for method, wanted in _IN_THE_FILE.items()
        if any(method in vars(its) for its in classes) and not model.hook(wanted.partition("(")[0])
    }
    if unmet:
        methods = f"the method{'s' * (len(unmet) > 1)}"
        raise HeldoutError(
            f"{type(network).__name__} has {methods} {' and '.join(unmet)}, which heldout's own "
            f"loop would not call. In the model's file, define {', and '.join(unmet.values())}."
            f"{only_if('configure_optimizers' in unmet, _OF_A_SCHEDULER)} Or remove {methods}, to "
            "train in heldout's usual way."
        )
    if model.hook("training_step") and model.has_class_weights:
        raise HeldoutError(
            "train.class_weight is set, and would not reach the loss of your training_step. "
            "Weight the classes there, and remove the key."
        )


def refuse_misspelt_hooks(build: str) -> None:
    """Refuse a function that nothing uses and that is named nearly as a hook that is absent."""
    file = file_of(build)
    source = Path(file).read_text(encoding="utf-8", errors="replace")
    for name in re.findall(r"(?m)^def (\w+)", source):
        near = get_close_matches(name, _HOOKS, n=1, cutoff=0.85)
        if near and not hook_beside(build, near[0]) and f"{source} {build}".count(name) == 1:
            raise HeldoutError(
                f"{file} defines {name}, which nothing calls. If you meant {near[0]}, rename it. "
                "If not, remove it."
            )


def predicting_with_the_first(network: nn.Module) -> nn.Module:
    """Outside training, take the first part of a tuple. The others are for `training_step`."""

    def first(module: nn.Module, inputs: Any, outputs: Any) -> Any:
        return outputs[0] if isinstance(outputs, tuple) and not module.training else outputs

    network.register_forward_hook(first)
    return network


def own_forward(step: Callable[..., Any], network: nn.Module, *, is_weighted: bool) -> Forward:
    """Give a batch's summed loss and its weight, from the mean that the user's step returns."""
    takes_weights = "sample_weight" in inspect.signature(step).parameters
    if is_weighted and not takes_weights:
        raise HeldoutError(
            "data.weight is set, and would not reach the loss of your training_step. Define it as "
            "training_step(model, batch, sample_weight), and return "
            "(sample_weight * losses).mean(), where losses has the shape of the targets."
        )

    def forward(batch: Batch) -> tuple[Tensor, Tensor]:
        inputs, targets, *weights = batch
        more = {}
        if takes_weights:
            by_row = (
                weights[0].float() if weights else torch.ones(len(targets), device=targets.device)
            )
            # Beside a column of losses, a flat tensor would broadcast and weight nothing.
            more["sample_weight"] = by_row if targets.ndim == 1 else by_row[:, None]
        loss = step(network, (inputs, targets), **more)
        if not isinstance(loss, Tensor) or loss.ndim or not loss.requires_grad:
            raise HeldoutError(
                "training_step must return the batch's mean loss, as one number in a tensor that "
                f"is not detached. It returned {loss!r:.80}."
            )
        rows = loss.new_tensor(len(targets), dtype=torch.float64)
        return loss * rows, rows

    return forward
