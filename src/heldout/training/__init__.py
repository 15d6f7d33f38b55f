"""The torch core, which knows no kind of model. Here: running a model without changing it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from heldout.arguments import is_iterable, require
from heldout.errors import HeldoutError
from heldout.training.batches import Batch
from heldout.training.devices import without_tf32
from heldout.training.losses import LossFn, SummedLoss


def evaluate(
    model: nn.Module,
    loader: Iterable[Sequence[Tensor]],
    loss_fn: LossFn,
    device: torch.device | str = "cpu",
) -> float:
    """Return the mean loss over batches of (inputs, targets), whatever their size.

    `model` is already on `device`, and is left in the mode that it had. `loss_fn` is a torch
    loss module or a function that returns unreduced values. NaN targets are masked.
    """
    require("model", model, lambda given: hasattr(given, "modules"), "a torch module")
    require("loader", loader, is_iterable, "a DataLoader, or a list of batches")
    require("loss_fn", loss_fn, callable, "a torch loss module or a function")
    require("device", device, torch.device, "a torch device, such as 'cpu' or 'cuda'")
    device = torch.device(device)
    batches = (_pair_on(device, batch) for batch in loader)
    return mean_loss(model, batches, SummedLoss(loss_fn, device), device)


def _pair_on(device: torch.device, batch: Sequence[Tensor]) -> Batch:
    pair = list(batch) if is_iterable(batch) else batch
    require(
        "A batch",
        pair,
        lambda parts: len(parts) == 2 and all(hasattr(part, "to") for part in parts),
        "pairs of tensors: (inputs, targets)",
    )
    return pair[0].to(device), pair[1].to(device)


def mean_loss(
    model: nn.Module,
    batches: Iterable[Batch],
    loss: SummedLoss,
    device: torch.device,
    on_outputs: Callable[[Tensor], None] = lambda outputs: None,
) -> float:
    """Make one pass. `on_outputs` sees each batch's outputs, so metrics need no second one."""
    with evaluating(model):
        total, total_weight = torch.zeros(2, dtype=torch.float64, device=device)
        for inputs, *labels in batches:
            outputs = model(inputs)
            summed, weight = loss(outputs, *labels)
            total += summed
            total_weight += weight
            on_outputs(outputs)
    if not total_weight:
        raise HeldoutError("The batches hold no labelled sample, so they have no loss.")
    return float(total / total_weight)


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    # Restored per module, because users freeze single layers such as BatchNorm.
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        with torch.inference_mode(), without_tf32():
            yield
    finally:
        for module, mode in modes.items():
            module.training = mode
