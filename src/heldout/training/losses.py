"""Losses as a sum and a total weight, so that batches add up to the loss of the whole set."""

import copy
from collections.abc import Callable
from inspect import isfunction

import torch
from torch import Tensor, nn

from heldout.errors import HeldoutError, is_from_user_code
from heldout.training.devices import is_out_of_memory

LossFn = Callable[[Tensor, Tensor], Tensor]
"""A torch loss module with any reduction, or a function that returns unreduced values."""
_LARGEST_LOG = 8.0


class SummedLoss:
    """Returns a batch's summed loss and its total weight.

    A NaN target, or a negative or ignored class, is masked: it adds to neither. `by_label`, of
    shape (classes, targets), weights each label of any loss, and multiplies with `by_row`.
    """

    def __init__(
        self, loss_fn: LossFn, device: torch.device, by_label: Tensor | None = None
    ) -> None:
        self._by_label = None if by_label is None else by_label.to(device)
        if isinstance(loss_fn, type):
            raise HeldoutError(f"The loss is a class. Call it, as in {loss_fn.__name__}().")
        if isinstance(loss_fn, nn.Module):
            loss_fn = _unreduced_on(device, loss_fn)
        self._loss_fn = loss_fn
        self.name: str = loss_fn.__name__ if isfunction(loss_fn) else type(loss_fn).__name__
        self.settings = vars(loss_fn) if isinstance(loss_fn, nn.Module) else {}
        by_class = loss_fn if isinstance(loss_fn, nn.CrossEntropyLoss | nn.NLLLoss) else None
        self._takes_classes = by_class is not None
        self._class_weights = None if by_class is None else by_class.weight
        self._ignored_class = -1 if by_class is None else by_class.ignore_index

    def __call__(
        self, outputs: Tensor, targets: Tensor, by_row: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        are_classes = not targets.is_floating_point() and (
            self._takes_classes or outputs.numel() > targets.numel()
        )
        values, weights = (self._of_classes if are_classes else self._of_values)(outputs, targets)
        if self._by_label is not None:
            labels = targets.nan_to_num().long().reshape(len(targets), -1)
            by_label = self._by_label.gather(0, labels).reshape(values.shape)
            values, weights = values * by_label, weights * by_label
        if by_row is not None:
            by_row = by_row.reshape(-1, *[1] * (values.ndim - 1))
            values, weights = values * by_row, weights * by_row
        return torch.where(weights > 0, values, 0).sum(dtype=torch.float64), weights.sum()

    def of_each_head(self, outputs: Tensor, *labels: Tensor) -> tuple[Tensor, Tensor]:
        """Take outputs of shape (rows, heads, n_outputs), where each head predicts alone."""
        repeated = (part.repeat_interleave(outputs.shape[1], dim=0) for part in labels)
        return self(outputs.flatten(0, 1), *repeated)

    def _values(self, outputs: Tensor, targets: Tensor) -> Tensor:
        try:
            return self._loss_fn(outputs, targets)
        except (RuntimeError, TypeError, ValueError) as error:
            if is_from_user_code(error) or is_out_of_memory(error):
                raise
            raise HeldoutError(
                f"The loss {self.name} failed on outputs of shape {tuple(outputs.shape)} and "
                f"targets of shape {tuple(targets.shape)}: {error}. Choose one that suits the task."
            ) from error

    def _of_classes(self, outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        targets = _in_shape(targets, outputs.shape[:1] + outputs.shape[2:], outputs).long()
        labelled = (targets >= 0) & (targets != self._ignored_class)
        targets = targets * labelled
        values = self._values(outputs, targets)
        _require_unreduced(values, targets, targets.shape)
        if self._class_weights is None:
            return values, labelled
        return values, self._class_weights[targets].double() * labelled

    def _of_values(self, outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        targets = _in_shape(targets, outputs.shape, outputs).to(outputs.dtype)
        labelled = ~targets.isnan()
        # A NaN must not reach the loss at all: masking it afterwards leaves NaN gradients.
        values = self._values(outputs, torch.where(labelled, targets, 0))
        _require_unreduced(values, targets, targets.shape, targets.shape[:1] + targets.shape[2:])
        return values, labelled if values.shape == targets.shape else labelled.all(dim=1)


def _unreduced_on(device: torch.device, loss: nn.Module) -> nn.Module:
    """Any change is made to a copy, so the caller's module stays as it was."""
    tensors = [*loss.parameters(), *loss.buffers(), *(t for *_, t in _plain_tensors(loss))]
    if not hasattr(loss, "reduction") and all(tensor.device == device for tensor in tensors):
        return loss
    loss = copy.deepcopy(loss).to(device)
    for module, name, tensor in _plain_tensors(loss):
        setattr(module, name, tensor.to(device))
    if hasattr(loss, "reduction"):
        loss.reduction = "none"  # type: ignore[assignment]
    return loss


def _plain_tensors(loss: nn.Module) -> list[tuple[nn.Module, str, Tensor]]:
    """Return the tensors that are neither parameters nor buffers, which `to` leaves behind."""
    return [
        (module, name, value)
        for module in loss.modules()
        for name, value in vars(module).items()
        if isinstance(value, Tensor)
    ]


def _in_shape(targets: Tensor, shape: torch.Size, outputs: Tensor) -> Tensor:
    """Treat (N,) and (N, 1) as one shape, and refuse whatever else would broadcast."""
    if targets.shape != shape and (*targets.shape, 1) != shape and targets.shape != (*shape, 1):
        raise HeldoutError(
            f"The outputs have shape {tuple(outputs.shape)} and the targets "
            f"{tuple(targets.shape)}. Give them one shape, or give classes as integers."
        )
    return targets.reshape(shape)


def _require_unreduced(values: Tensor, targets: Tensor, *shapes: torch.Size) -> None:
    is_tensor = isinstance(values, Tensor)
    if not is_tensor or values.shape not in shapes:
        found = f"shape {tuple(values.shape)}" if is_tensor else f"a {type(values).__name__}"
        raise HeldoutError(
            f"The loss returned {found} for targets of shape "
            f"{tuple(targets.shape)}. Return one value per target, as reduction='none' does, "
            "or pass a torch loss module."
        )


class HazardLoss(nn.Module):
    """Outputs are log cumulative hazards at the horizon, and targets are signed exposures."""

    def forward(self, outputs: Tensor, targets: Tensor) -> Tensor:
        # Past any real hazard, go on in a straight line, so that nothing overflows.
        hazards = outputs.clamp(max=_LARGEST_LOG).exp() * (1 + (outputs - _LARGEST_LOG).relu())
        return targets.abs() * hazards - (targets > 0) * outputs
